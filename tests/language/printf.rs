//! The formatter, against the C library's and against the specification's vector forms.

use sandhill::compiler::printf::{Kind, format, header};
use std::ffi::CString;

fn ours(text: &str, arguments: &[(Kind, &[u64])]) -> Option<String> {
    let words = arguments
        .iter()
        .flat_map(|&(kind, lanes)| [&[header(kind, lanes.len() as u8)], lanes].concat());
    let packed: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
    format(text.as_bytes(), &packed, &|_| b"100%d".to_vec())
        .map(|text| String::from_utf8(text).unwrap())
}

macro_rules! theirs {
    ($text:expr, $value:expr) => {{
        let (text, mut buffer) = (CString::new($text.clone()).unwrap(), [0u8; 512]);
        // SAFETY: the format has one conversion, which fits the value, and the size is the buffer's.
        let length = unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), text.as_ptr(), $value) };
        String::from_utf8(buffer[..length as usize].to_vec()).ok()
    }};
}

fn formats(conversions: &'static [&str]) -> impl Iterator<Item = String> {
    let flags = ["", "-", "+", " ", "#", "0", "+0", "#-"].into_iter();
    let sizes = flags
        .flat_map(|flag| ["", "12", ".0", ".1", "9.3", ".20"].map(|size| format!("%{flag}{size}")));
    sizes.flat_map(move |start| {
        conversions.iter().map(move |conversion| format!("[{start}{conversion}]"))
    })
}

#[test]
fn scalars_match_the_c_library() {
    for text in formats(&["d", "u", "o", "x", "X", "hhd", "hu", "ld", "lx"]) {
        for value in [0, 1, -1, 200, 70_000, i64::MIN, 0x1234_5678_9abc] {
            assert_eq!(
                ours(&text, &[(Kind::Integer, &[value as u64])]),
                theirs!(text, value),
                "{text}"
            );
        }
    }
    for text in formats(&["f", "F", "e", "E", "g", "G", "a", "A"]) {
        for value in [
            0.0,
            -0.0,
            0.5,
            1.5,
            2.5,
            -9.96,
            1e-5,
            123_456.789,
            1e100,
            5e-324,
            f64::INFINITY,
            f64::NAN,
        ] {
            assert_eq!(
                ours(&text, &[(Kind::Float, &[value.to_bits()])]),
                theirs!(text, value),
                "{text}"
            );
        }
    }
}

#[test]
fn vectors_and_strings() {
    let floats = [0.25, -1.5].map(f64::to_bits);
    let arguments =
        [(Kind::Float, &floats[..]), (Kind::Integer, &[200, 17, !0]), (Kind::Pointer, &[8])];
    assert_eq!(
        ours("%5.2v2hlf|%#v3hhx|%-6s|%%", &arguments).unwrap(),
        " 0.25,-1.50|0xc8,0x11,0xff|100%d |%"
    );
}

#[test]
fn a_format_that_does_not_fit_prints_nothing() {
    for text in ["%f", "%s", "%v2hld", "%d %d", "%n", "%", "%99999999999d"] {
        assert_eq!(ours(text, &[(Kind::Integer, &[1])]), None, "{text}");
    }
}
