//! The types and constants that a program may use without declaring them, found by name.

use super::types::Type;
use crate::compiler::builtins::{Element, Number};
use crate::compiler::image::{self, Addressing};
use crate::compiler::options::Options;
use crate::compiler::pipe::NO_RESERVATION;
use crate::compiler::program::{ImageAccess, ImageKind};

const ELEMENTS: [Element; 11] = {
    use Element::*;
    [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
};

pub const IMAGES: [(&str, ImageKind); 6] = [
    ("image1d_t", ImageKind::D1),
    ("image1d_buffer_t", ImageKind::D1Buffer),
    ("image1d_array_t", ImageKind::D1Array),
    ("image2d_t", ImageKind::D2),
    ("image2d_array_t", ImageKind::D2Array),
    ("image3d_t", ImageKind::D3),
];

/// The channel orders and types, which count up from their first as they do in the API.
const CHANNEL_ORDERS: (u64, &[&str]) = (
    0x10B0,
    &[
        "R",
        "A",
        "RG",
        "RA",
        "RGB",
        "RGBA",
        "BGRA",
        "ARGB",
        "INTENSITY",
        "LUMINANCE",
        "Rx",
        "RGx",
        "RGBx",
        "DEPTH",
        "DEPTH_STENCIL",
        "sRGB",
        "sRGBx",
        "sRGBA",
        "sBGRA",
        "ABGR",
    ],
);
const CHANNEL_TYPES: (u64, &[&str]) = (
    0x10D0,
    &[
        "SNORM_INT8",
        "SNORM_INT16",
        "UNORM_INT8",
        "UNORM_INT16",
        "UNORM_SHORT_565",
        "UNORM_SHORT_555",
        "UNORM_INT_101010",
        "SIGNED_INT8",
        "SIGNED_INT16",
        "SIGNED_INT32",
        "UNSIGNED_INT8",
        "UNSIGNED_INT16",
        "UNSIGNED_INT32",
        "HALF_FLOAT",
        "FLOAT",
        "UNORM_INT24",
        "UNORM_INT_101010_2",
    ],
);

/// The name belongs to device-side enqueue, which the device lacks.
pub fn needs_device_enqueue(name: &str) -> bool {
    const NAMES: [&str; 8] = [
        "queue_t",
        "clk_event_t",
        "ndrange_t",
        "kernel_enqueue_flags_t",
        "enqueue_kernel",
        "enqueue_marker",
        "get_default_queue",
        "create_user_event",
    ];
    NAMES.contains(&name) || name.starts_with("ndrange_") || name.starts_with("CLK_ENQUEUE_")
}

/// The integer types whose size the host cannot know.
pub fn address_sized(name: &str) -> Option<Element> {
    match name {
        "size_t" | "uintptr_t" => Some(Element::ULong),
        "ptrdiff_t" | "intptr_t" => Some(Element::Long),
        _ => None,
    }
}

/// A scalar or vector type.
pub fn number(name: &str) -> Option<Number> {
    let element = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let lanes = match &name[element.len()..] {
        "" => 1,
        lanes @ ("2" | "3" | "4" | "8" | "16") => lanes.parse().ok()?,
        _ => return None,
    };
    let element = ELEMENTS.into_iter().find(|it| it.name() == element).or(address_sized(name))?;
    Some(Number { element, lanes })
}

pub fn ty(name: &str, options: &Options) -> Option<Type> {
    let has_atomics = options.has_version_2();
    Some(match name {
        "sampler_t" => Type::Sampler,
        "event_t" => Type::Event,
        "cl_mem_fence_flags" => Type::UINT,
        "memory_order" | "memory_scope" if has_atomics => Type::INT,
        "reserve_id_t" if options.has_version_2() => Type::Reservation,
        "atomic_flag" if has_atomics => Type::Atomic(Element::Int),
        _ if has_atomics && let Some(plain) = name.strip_prefix("atomic_") => Type::Atomic(
            number(plain).filter(|it| it.lanes == 1 && it.element.bits() >= 32)?.element,
        ),
        _ if let Some(&(_, kind)) = IMAGES.iter().find(|(spelled, _)| *spelled == name) => {
            Type::Image(kind, ImageAccess::ReadOnly)
        }
        _ => Type::Number(number(name)?),
    })
}

/// A constant's type and bits.
pub fn constant(name: &str, options: &Options) -> Option<(Type, u64)> {
    Some(match name {
        "INFINITY" | "HUGE_VALF" => (Type::FLOAT, f32::INFINITY.to_bits().into()),
        "NAN" => (Type::FLOAT, 0x7fc0_0000),
        "HUGE_VAL" => (Type::DOUBLE, f64::INFINITY.to_bits()),
        "CLK_NULL_RESERVE_ID" if options.has_version_2() => (Type::Reservation, NO_RESERVATION),
        "true" | "false" => (Type::Bool, (name == "true").into()),
        _ if name.starts_with("memory_") && options.has_version_2() => {
            (Type::INT, enumerator(name)?)
        }
        _ => (Type::INT, integer(name)?.into()),
    })
}

/// The specification calls this constant a macro, so `#ifdef` finds it.
pub fn is_macro(name: &str) -> bool {
    matches!(name, "INFINITY" | "HUGE_VALF" | "NAN" | "HUGE_VAL" | "CLK_NULL_RESERVE_ID")
        || name.starts_with("CLK_") && integer(name).is_some()
}

/// A constant that `#if` can use.
pub fn integer(name: &str) -> Option<u32> {
    if name == "true" {
        return Some(1);
    }
    Some(match name.strip_prefix("CLK_")? {
        "LOCAL_MEM_FENCE" => 1,
        "GLOBAL_MEM_FENCE" => 2,
        "IMAGE_MEM_FENCE" => 4,
        "NORMALIZED_COORDS_FALSE" => 0,
        "NORMALIZED_COORDS_TRUE" => image::SAMPLER_NORMALIZED,
        "ADDRESS_NONE" => Addressing::None as u32,
        "ADDRESS_CLAMP_TO_EDGE" => Addressing::ClampToEdge as u32,
        "ADDRESS_CLAMP" => Addressing::Clamp as u32,
        "ADDRESS_REPEAT" => Addressing::Repeat as u32,
        "ADDRESS_MIRRORED_REPEAT" => Addressing::MirroredRepeat as u32,
        "FILTER_NEAREST" => image::SAMPLER_NEAREST,
        "FILTER_LINEAR" => image::SAMPLER_LINEAR,
        channel => [CHANNEL_ORDERS, CHANNEL_TYPES].iter().find_map(|(first, names)| {
            Some(*first as u32 + names.iter().position(|&it| it == channel)? as u32)
        })?,
    })
}

fn enumerator(name: &str) -> Option<u64> {
    Some(match name {
        "memory_order_relaxed" | "memory_scope_work_item" => 0,
        "memory_scope_work_group" => 1,
        "memory_order_acquire" | "memory_scope_device" => 2,
        "memory_order_release" | "memory_scope_all_svm_devices" | "memory_scope_all_devices" => 3,
        "memory_order_acq_rel" | "memory_scope_sub_group" => 4,
        "memory_order_seq_cst" => 5,
        _ => return None,
    })
}
