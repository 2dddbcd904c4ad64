//! What the device advertises. The preprocessor's macros and the runtime's queries both derive
//! from these tables, so they cannot disagree.

/// Major, minor and patch.
pub type Version = (u32, u32, u32);

/// An extension or an optional feature of OpenCL C.
#[derive(Clone, Copy, Debug)]
pub struct Capability {
    pub name: &'static str,
    pub version: Version,
}

const fn extension(name: &'static str) -> Capability {
    Capability { name, version: (1, 0, 0) }
}

const fn feature(name: &'static str) -> Capability {
    Capability { name, version: (3, 0, 0) }
}

const fn spirv(minor: u32) -> Capability {
    Capability { name: "SPIR-V", version: (1, minor, 0) }
}

/// `CL_DEVICE_EXTENSIONS`. Each is also a macro, and may be named in an extension pragma.
pub const EXTENSIONS: &[Capability] = &[
    extension("cl_ext_float_atomics"),
    Capability { name: "cl_intel_unified_shared_memory", version: (1, 1, 0) },
    extension("cl_khr_3d_image_writes"),
    extension("cl_khr_byte_addressable_store"),
    extension("cl_khr_command_buffer"),
    extension("cl_khr_device_uuid"),
    extension("cl_khr_expect_assume"),
    extension("cl_khr_extended_bit_ops"),
    extension("cl_khr_extended_versioning"),
    extension("cl_khr_fp16"),
    extension("cl_khr_fp64"),
    extension("cl_khr_global_int32_base_atomics"),
    extension("cl_khr_global_int32_extended_atomics"),
    extension("cl_khr_icd"),
    extension("cl_khr_il_program"),
    extension("cl_khr_image2d_from_buffer"),
    extension("cl_khr_int64_base_atomics"),
    extension("cl_khr_int64_extended_atomics"),
    Capability { name: "cl_khr_integer_dot_product", version: (2, 0, 0) },
    extension("cl_khr_local_int32_base_atomics"),
    extension("cl_khr_local_int32_extended_atomics"),
    extension("cl_khr_spirv_linkonce_odr"),
    extension("cl_khr_spirv_no_integer_wrap_decoration"),
    extension("cl_khr_spirv_queries"),
    extension("cl_khr_subgroup_ballot"),
    extension("cl_khr_subgroup_clustered_reduce"),
    extension("cl_khr_subgroup_extended_types"),
    extension("cl_khr_subgroup_non_uniform_arithmetic"),
    extension("cl_khr_subgroup_non_uniform_vote"),
    extension("cl_khr_subgroup_rotate"),
    extension("cl_khr_subgroup_shuffle"),
    extension("cl_khr_subgroup_shuffle_relative"),
    extension("cl_khr_suggested_local_work_size"),
];

/// `CL_DEVICE_OPENCL_C_FEATURES`. Each is also a macro from OpenCL C 2.0 on.
pub const FEATURES: &[Capability] = &[
    feature("__opencl_c_3d_image_writes"),
    feature("__opencl_c_atomic_order_acq_rel"),
    feature("__opencl_c_atomic_order_seq_cst"),
    feature("__opencl_c_atomic_scope_all_devices"),
    feature("__opencl_c_atomic_scope_device"),
    feature("__opencl_c_ext_fp32_global_atomic_add"),
    feature("__opencl_c_ext_fp32_global_atomic_min_max"),
    feature("__opencl_c_ext_fp32_local_atomic_add"),
    feature("__opencl_c_ext_fp32_local_atomic_min_max"),
    feature("__opencl_c_ext_fp64_global_atomic_add"),
    feature("__opencl_c_ext_fp64_global_atomic_min_max"),
    feature("__opencl_c_ext_fp64_local_atomic_add"),
    feature("__opencl_c_ext_fp64_local_atomic_min_max"),
    feature("__opencl_c_fp64"),
    feature("__opencl_c_generic_address_space"),
    feature("__opencl_c_images"),
    feature("__opencl_c_int64"),
    feature("__opencl_c_integer_dot_product_input_4x8bit"),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    feature("__opencl_c_pipes"),
    feature("__opencl_c_program_scope_global_variables"),
    feature("__opencl_c_read_write_images"),
    feature("__opencl_c_subgroups"),
    feature("__opencl_c_work_group_collective_functions"),
];

/// `CL_DEVICE_OPENCL_C_ALL_VERSIONS`. 2.0 is left out, since it includes device-side enqueue.
pub const LANGUAGE_VERSIONS: &[Version] = &[(1, 0, 0), (1, 1, 0), (1, 2, 0), (3, 0, 0), (3, 1, 0)];

/// `CL_DEVICE_ILS_WITH_VERSION`.
pub const INTERMEDIATE_LANGUAGES: &[Capability] =
    &[spirv(0), spirv(1), spirv(2), spirv(3), spirv(4)];

/// The version of OpenCL that the device supports.
pub const DEVICE_VERSION: Version = (3, 1, 0);

pub fn has_extension(name: &str) -> bool {
    EXTENSIONS.iter().any(|extension| extension.name == name)
}

pub fn has_feature(name: &str) -> bool {
    FEATURES.iter().any(|feature| feature.name == name)
}
