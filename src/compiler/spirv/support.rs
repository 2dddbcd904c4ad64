//! What a module may declare. The device's queries and the front end's checks both derive from
//! these tables, whose rows hold as long as the device has the OpenCL extension or feature named.

use crate::compiler::extensions::{has_extension, has_feature};
use spirv::Capability::{self, *};
use std::ffi::CStr;

/// The one extended instruction set whose instructions do something.
pub const STANDARD_SET: &CStr = c"OpenCL.std";
pub const INSTRUCTION_SETS: &[&CStr] = &[STANDARD_SET, c"OpenCL.DebugInfo.100"];

const ALWAYS: &str = "cl_khr_il_program";
const FLOAT_ATOMICS: &str = "cl_ext_float_atomics";
const COLLECTIVES: &str = "__opencl_c_work_group_collective_functions";

const EXTENSIONS: &[(&str, &[&CStr])] = &[
    (ALWAYS, &[c"SPV_EXT_optnone", c"SPV_INTEL_optnone", c"SPV_KHR_non_semantic_info"]),
    (COLLECTIVES, &[c"SPV_KHR_uniform_group_instructions"]),
    (FLOAT_ATOMICS, &[c"SPV_EXT_shader_atomic_float_add", c"SPV_EXT_shader_atomic_float_min_max"]),
    ("cl_khr_expect_assume", &[c"SPV_KHR_expect_assume"]),
    ("cl_khr_extended_bit_ops", &[c"SPV_KHR_bit_instructions"]),
    ("cl_khr_integer_dot_product", &[c"SPV_KHR_integer_dot_product"]),
    ("cl_khr_spirv_linkonce_odr", &[c"SPV_KHR_linkonce_odr"]),
    ("cl_khr_spirv_no_integer_wrap_decoration", &[c"SPV_KHR_no_integer_wrap_decoration"]),
    ("cl_khr_subgroup_rotate", &[c"SPV_KHR_subgroup_rotate"]),
];

const CAPABILITIES: &[(&str, &[Capability])] = &[
    (ALWAYS, &[Addresses, Float16Buffer, Int8, Int16, Kernel, Linkage, OptNoneEXT, Vector16]),
    ("__opencl_c_generic_address_space", &[GenericPointer]),
    ("__opencl_c_images", &[ImageBasic, LiteralSampler]),
    ("__opencl_c_images", &[Image1D, ImageBuffer, Sampled1D, SampledBuffer]),
    ("__opencl_c_int64", &[Int64]),
    ("__opencl_c_pipes", &[Pipes]),
    ("__opencl_c_read_write_images", &[ImageReadWrite]),
    ("__opencl_c_subgroups", &[Groups, SubgroupDispatch]),
    (COLLECTIVES, &[GroupUniformArithmeticKHR]),
    (FLOAT_ATOMICS, &[AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT]),
    (FLOAT_ATOMICS, &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT]),
    ("cl_khr_expect_assume", &[ExpectAssumeKHR]),
    ("cl_khr_extended_bit_ops", &[BitInstructions]),
    ("cl_khr_fp16", &[Float16]),
    ("cl_khr_fp64", &[Float64]),
    ("cl_khr_int64_base_atomics", &[Int64Atomics]),
    ("cl_khr_integer_dot_product", &[DotProduct]),
    ("cl_khr_integer_dot_product", &[DotProductInput4x8Bit, DotProductInput4x8BitPacked]),
    ("cl_khr_subgroup_ballot", &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", &[GroupNonUniform, GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", &[GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", &[GroupNonUniformShuffleRelative]),
];

fn supported<T: Copy>(table: &'static [(&str, &[T])]) -> impl Iterator<Item = T> {
    let rows = table.iter().filter(|(needed, _)| has_extension(needed) || has_feature(needed));
    rows.flat_map(|(_, members)| members.iter().copied())
}

pub fn extensions() -> impl Iterator<Item = &'static CStr> {
    supported(EXTENSIONS)
}

pub fn capabilities() -> impl Iterator<Item = Capability> {
    supported(CAPABILITIES)
}
