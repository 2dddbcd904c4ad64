//! The device's properties that follow from its extensions and optional features.
//!
//! Each is derived from the compiler's tables, so the queries and the language cannot disagree.

use super::prelude::*;
use super::queue::QUEUE_PROPERTIES;
use super::reply::unknown;
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::extensions::{INTERMEDIATE_LANGUAGES, has_extension, has_feature};
use crate::compiler::spirv::support as spirv;
use crate::runtime::device::max_allocation_bytes;
use crate::runtime::launch::MAX_GROUP_SIZE;

pub const MAX_PIPE_PACKET_BYTES: cl_uint = 1 << 20;

// `opencl_sys` lacks cl_ext_float_atomics.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;

/// The bits of a property, each with the feature that sets it.
type Bits = [(&'static str, cl_bitfield)];

const ATOMIC_BITS: &Bits = &[
    ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
    ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
    ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
    ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
];
const DOT_PRODUCT_BITS: &Bits = &[
    ("__opencl_c_integer_dot_product_input_4x8bit", CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT),
    (
        "__opencl_c_integer_dot_product_input_4x8bit_packed",
        CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
    ),
];
/// The ends of the features' names, which start with `__opencl_c_ext_fp` and the width.
const FLOAT_ATOMIC_BITS: &Bits = &[
    ("global_atomic_load_store", 1 << 0),
    ("global_atomic_add", 1 << 1),
    ("global_atomic_min_max", 1 << 2),
    ("local_atomic_load_store", 1 << 16),
    ("local_atomic_add", 1 << 17),
    ("local_atomic_min_max", 1 << 18),
];

fn bits(table: &Bits, is_set: impl Fn(&str) -> bool) -> cl_bitfield {
    table.iter().filter(|(name, _)| is_set(name)).map(|(_, bit)| bit).sum()
}

fn atomic_capabilities() -> cl_device_atomic_capabilities {
    CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | bits(ATOMIC_BITS, has_feature)
}

fn float_atomic_capabilities(width: u32) -> cl_bitfield {
    // Loads and stores of `float` and `double` are part of the core language.
    let is_core = |name: &str| width > 16 && name.ends_with("load_store");
    bits(FLOAT_ATOMIC_BITS, |name| {
        is_core(name) || has_feature(&format!("__opencl_c_ext_fp{width}_{name}"))
    })
}

pub fn svm_capabilities() -> cl_device_svm_capabilities {
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
        | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
        | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
        | with_feature("__opencl_c_atomic_scope_all_devices", CL_DEVICE_SVM_ATOMICS)
}

/// The most sub-groups in a work-group; 0 without sub-groups.
pub fn max_sub_groups() -> usize {
    with_feature("__opencl_c_subgroups", MAX_GROUP_SIZE / usize::from(SUB_GROUP_SIZE))
}

fn with_feature<T: Default>(feature: &str, value: T) -> T {
    if has_feature(feature) { value } else { T::default() }
}

fn intermediate_languages() -> String {
    let names = INTERMEDIATE_LANGUAGES.iter().map(|language| {
        let (major, minor, _) = language.version;
        format!("{}_{major}.{minor}", language.name)
    });
    names.collect::<Vec<_>>().join(" ")
}

pub(super) fn answer(query: cl_device_info, reply: Reply) -> Result {
    let has_half = has_extension("cl_khr_fp16");
    let has_float_atomics = has_extension("cl_ext_float_atomics");
    let pipes = |value| with_feature("__opencl_c_pipes", value);
    let variables = |value| with_feature("__opencl_c_program_scope_global_variables", value);
    match query {
        CL_DEVICE_IL_VERSION => reply.text(intermediate_languages()),
        CL_DEVICE_ILS_WITH_VERSION => reply.names_with_versions(INTERMEDIATE_LANGUAGES),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => reply
            .list(&spirv::INSTRUCTION_SETS.iter().map(|name| name.as_ptr()).collect::<Vec<_>>()),
        CL_DEVICE_SPIRV_EXTENSIONS => {
            reply.list(&spirv::extensions().map(|name| name.as_ptr()).collect::<Vec<_>>())
        }
        CL_DEVICE_SPIRV_CAPABILITIES => {
            reply.list(&spirv::capabilities().map(|it| it as cl_uint).collect::<Vec<_>>())
        }

        CL_DEVICE_HALF_FP_CONFIG if has_half => {
            reply.ulong(CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST)
        }
        CL_DEVICE_HALF_FP_CONFIG => reply.ulong(0),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            reply.uint(has_half.into())
        }

        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => reply.ulong(atomic_capabilities()),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => reply.ulong(
            atomic_capabilities()
                | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | with_feature("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        ),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            reply.ulong(float_atomic_capabilities(16))
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            reply.ulong(float_atomic_capabilities(32))
        }
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            reply.ulong(float_atomic_capabilities(64))
        }
        CL_DEVICE_SVM_CAPABILITIES => reply.ulong(svm_capabilities()),

        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            reply.flag(has_feature("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            reply.size(variables(max_allocation_bytes().min(64 << 20) as usize))
        }

        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            reply.flag(has_feature("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => reply.uint(max_sub_groups() as cl_uint),
        // One thread runs all of a group's sub-groups, so one that spins holds up the others.
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => reply.flag(false),

        CL_DEVICE_PIPE_SUPPORT => reply.flag(has_feature("__opencl_c_pipes")),
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => reply.uint(pipes(16)),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => reply.uint(pipes(MAX_PIPE_PACKET_BYTES)),

        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => {
            reply.ulong(bits(DOT_PRODUCT_BITS, has_feature))
        }
        // No form is faster than the arithmetic that it stands for.
        self::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | self::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            reply.list(&[CL_FALSE; 6])
        }

        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            reply.ulong(CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR)
        }
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => reply.ulong(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => reply.ulong(0),

        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => reply.ulong(
            CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
        ),

        // What the device lacks.
        CL_DEVICE_BUILT_IN_KERNELS => reply.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => reply.names_with_versions(&[]),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            reply.ulong(0)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => reply.uint(0),

        _ => Err(unknown(query)),
    }
}
