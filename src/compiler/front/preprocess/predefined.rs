//! The predefined macros. They expand only to standard names, so that stored preprocessed source
//! means the same to every release.

use super::condition::QUERIES;
use super::macros::{Computed, Definition};
use crate::compiler::extensions::{self, DEVICE_VERSION, Version};
use crate::compiler::front::predeclared;
use crate::compiler::options::Options;
use crate::compiler::target::Features;
use std::f64::consts;

/// What follows `name` in its `#define`.
pub fn text(name: &str, options: &Options) -> Option<String> {
    if !name
        .starts_with(|first: char| first.is_ascii_uppercase() || matches!(first, '_' | 'c' | 'k'))
    {
        return None;
    }
    let has_features = options.has_version_2();
    let one_if = |holds: bool| holds.then(|| "1".to_owned());
    let number = |(major, minor, _): Version| Some((major * 100 + minor * 10).to_string());
    let body = match name {
        "kernel_exec" | "__kernel_exec" => {
            let hints = "work_group_size_hint(n, 1, 1), vec_type_hint(type)";
            return Some(format!("(n, type) __kernel __attribute__(({hints}))"));
        }
        "ATOMIC_VAR_INIT" if has_features => return Some("(value) (value)".into()),
        "ATOMIC_FLAG_INIT" if has_features => Some("0".into()),
        "__OPENCL_VERSION__" => number(DEVICE_VERSION),
        "__OPENCL_C_VERSION__" => number(options.version),
        "__FAST_RELAXED_MATH__" => one_if(options.fast_relaxed_math),
        "__FINITE_MATH_ONLY__" => Some(u8::from(options.finite_math).to_string()),
        "__IMAGE_SUPPORT__" => one_if(extensions::has_feature("__opencl_c_images")),
        "FP_FAST_FMA" | "FP_FAST_FMAF" => one_if(Features::host().fma),
        _ if name.starts_with("cl_") => one_if(extensions::has_extension(name)),
        _ if name.starts_with("__opencl_c_") => {
            one_if(has_features && extensions::has_feature(name))
        }
        _ if name.starts_with("M_") => {
            [("_F", "f"), ("_H", "h"), ("", "")].iter().find_map(|(ending, suffix)| {
                mathematical(name.strip_suffix(ending)?).map(|value| format!("{value:e}{suffix}"))
            })
        }
        _ => fixed(name).map(str::to_owned),
    };
    body.map(|body| format!(" {body}"))
}

/// The definition of a name that has no `text`.
pub fn special(name: &str) -> Definition {
    match name {
        "__FILE__" => Definition::Computed(Computed::File),
        "__LINE__" => Definition::Computed(Computed::Line),
        "__COUNTER__" => Definition::Computed(Computed::Counter),
        _ if QUERIES.contains(&name) || predeclared::is_macro(name) => Definition::Reserved,
        _ => Definition::None,
    }
}

fn mathematical(name: &str) -> Option<f64> {
    Some(match name {
        "M_E" => consts::E,
        "M_LOG2E" => consts::LOG2_E,
        "M_LOG10E" => consts::LOG10_E,
        "M_LN2" => consts::LN_2,
        "M_LN10" => consts::LN_10,
        "M_PI" => consts::PI,
        "M_PI_2" => consts::FRAC_PI_2,
        "M_PI_4" => consts::FRAC_PI_4,
        "M_1_PI" => consts::FRAC_1_PI,
        "M_2_PI" => consts::FRAC_2_PI,
        "M_2_SQRTPI" => consts::FRAC_2_SQRT_PI,
        "M_SQRT2" => consts::SQRT_2,
        "M_SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    })
}

fn fixed(name: &str) -> Option<&'static str> {
    Some(match name {
        "__STDC__" | "__ENDIAN_LITTLE__" => "1",
        "__STDC_VERSION__" => "199901L",
        // A build does not depend on when it is made.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "CL_VERSION_3_1" => "310",
        "NULL" => "((void*)0)",
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127 - 1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767 - 1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647 - 1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL - 1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "HALF_RADIX" | "FLT_RADIX" | "DBL_RADIX" => "2",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "4",
        "HALF_MAX_EXP" => "16",
        "HALF_MIN_10_EXP" => "(-4)",
        "HALF_MIN_EXP" => "(-13)",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1p-14h",
        "HALF_EPSILON" => "0x1p-10h",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "38",
        "FLT_MAX_EXP" => "128",
        "FLT_MIN_10_EXP" => "(-37)",
        "FLT_MIN_EXP" => "(-125)",
        "FLT_MAX" | "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1p-126f",
        "FLT_EPSILON" => "0x1p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "308",
        "DBL_MAX_EXP" => "1024",
        "DBL_MIN_10_EXP" => "(-307)",
        "DBL_MIN_EXP" => "(-1021)",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1p-1022",
        "DBL_EPSILON" => "0x1p-52",
        _ => return None,
    })
}
