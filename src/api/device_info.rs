//! The device's properties, one row each. Those of optional features are in `optional_info`.

use super::device::{affinity_domains, partition_schemes};
use super::platform::{PROFILE, version};
use super::prelude::*;
use super::queue::QUEUE_PROPERTIES;
use crate::compiler::extensions::{
    Capability, DEVICE_VERSION, EXTENSIONS, FEATURES, LANGUAGE_VERSIONS,
};
use crate::runtime::device::{
    BASE_ALIGNMENT, LOCAL_MEMORY_BYTES, global_memory_bytes, max_allocation_bytes,
};
use crate::runtime::host;
use crate::runtime::image::{MAX_2D_SIDE, MAX_3D_SIDE, MAX_BUFFER_PIXELS, MAX_LAYERS};
use crate::runtime::launch::{MAX_GROUP_SIZE, PREFERRED_GROUP_MULTIPLE};
use crate::runtime::platform::{DRIVER_VERSION, NAME, Platform, VENDOR};

const FLOAT_CONFIG: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

fn name() -> String {
    format!("{NAME} CPU ({})", host::cpu_model().as_deref().unwrap_or(std::env::consts::ARCH))
}

/// A UUID of version 8, made from a hash of `name`.
fn uuid(name: &str) -> [u8; CL_UUID_SIZE as usize] {
    let hash = blake3::hash(name.as_bytes());
    let mut uuid = std::array::from_fn(|at| hash.as_bytes()[at]);
    uuid[6] = uuid[6] & 0x0f | 0x80;
    uuid[8] = uuid[8] & 0x3f | 0x80;
    uuid
}

/// A sub-device is told from its siblings by its compute units.
fn device_uuid(device: &Device) -> [u8; CL_UUID_SIZE as usize] {
    let units = device.parent.as_ref().map(|_| &device.cores.units);
    uuid(&format!("{} {units:?}", name()))
}

fn language_versions() -> Vec<Capability> {
    LANGUAGE_VERSIONS.iter().map(|&version| Capability { name: "OpenCL C", version }).collect()
}

pub fn clGetDeviceInfo(
    device: Handle<Device>,
    query: cl_device_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let device = device.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        // Identity.
        CL_DEVICE_TYPE => reply.ulong(CL_DEVICE_TYPE_CPU),
        CL_DEVICE_NAME => reply.text(name()),
        CL_DEVICE_VENDOR => reply.text(VENDOR),
        CL_DEVICE_VENDOR_ID => reply.uint(0),
        CL_DEVICE_PLATFORM => reply.handle(Platform::get()),
        CL_DEVICE_PROFILE => reply.text(PROFILE),
        CL_DEVICE_VERSION => reply.text(version()),
        CL_DEVICE_NUMERIC_VERSION => reply.version(DEVICE_VERSION),
        CL_DRIVER_VERSION => reply.text(DRIVER_VERSION),
        CL_DEVICE_UUID => reply.list(&device_uuid(&device)),
        CL_DRIVER_UUID => reply.list(&uuid(&version())),
        CL_DEVICE_LUID_VALID => reply.flag(false),
        CL_DEVICE_LUID => reply.list(&[0u8; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK => reply.uint(0),
        // The form that the specification asks for, with a date that claims no certification.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => reply.text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            reply.flag(true)
        }
        CL_DEVICE_EXTENSIONS => reply.names(EXTENSIONS),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => reply.names_with_versions(EXTENSIONS),

        // The language.
        CL_DEVICE_OPENCL_C_VERSION => reply.text(format!("OpenCL C 1.2 {NAME}")),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => reply.version((1, 2, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => reply.names_with_versions(&language_versions()),
        CL_DEVICE_OPENCL_C_FEATURES => reply.names_with_versions(FEATURES),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            reply.ulong(FLOAT_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => reply.ulong(FLOAT_CONFIG),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => reply.uint(0),
        CL_DEVICE_PRINTF_BUFFER_SIZE => reply.size(16 << 20),

        // Kernels are vectorised across work-items, so they need no vectors of their own.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => reply.uint(1),

        // Execution.
        CL_DEVICE_MAX_COMPUTE_UNITS => reply.uint(device.units() as cl_uint),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => reply.uint(host::clock_megahertz()),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply.uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZES => reply.list(&[MAX_GROUP_SIZE; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => reply.size(MAX_GROUP_SIZE),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => reply.size(PREFERRED_GROUP_MULTIPLE),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => reply.flag(true),
        CL_DEVICE_MAX_PARAMETER_SIZE => reply.size(4096),
        CL_DEVICE_EXECUTION_CAPABILITIES => reply.ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => reply.ulong(QUEUE_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => reply.size(1),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => reply.flag(true),

        // Memory.
        CL_DEVICE_ADDRESS_BITS => reply.uint(usize::BITS),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY => reply.flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => reply.flag(false),
        CL_DEVICE_GLOBAL_MEM_SIZE => reply.ulong(global_memory_bytes()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => reply.ulong(max_allocation_bytes()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => reply.uint(8 * BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => reply.uint(BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => reply.uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => reply.uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => reply.ulong(host::cache_bytes()),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => reply.ulong(4 << 20),
        CL_DEVICE_MAX_CONSTANT_ARGS => reply.uint(64),
        CL_DEVICE_LOCAL_MEM_TYPE => reply.uint(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => reply.ulong(LOCAL_MEMORY_BYTES),

        // Images.
        CL_DEVICE_IMAGE_SUPPORT => reply.flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => reply.uint(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => reply.uint(64),
        CL_DEVICE_MAX_SAMPLERS => reply.uint(32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => reply.size(MAX_2D_SIDE),
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH => reply.size(MAX_3D_SIDE),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => reply.size(MAX_BUFFER_PIXELS),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => reply.size(MAX_LAYERS),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => reply.uint(1),

        // Partitions.
        CL_DEVICE_PARENT_DEVICE => reply.optional_handle(device.parent.as_ref()),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES if device.units() == 1 => reply.uint(0),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => reply.uint(device.units() as cl_uint),
        CL_DEVICE_PARTITION_PROPERTIES => reply.list(&partition_schemes(&device)),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => reply.ulong(affinity_domains(&device)),
        CL_DEVICE_PARTITION_TYPE => reply.list(&device.partition),
        CL_DEVICE_REFERENCE_COUNT if device.parent.is_none() => reply.uint(1),
        CL_DEVICE_REFERENCE_COUNT => reply.references(&device),

        _ => super::optional_info::answer(query, reply),
    }
}
