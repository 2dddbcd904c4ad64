//! The values of number, character and string literals, from their spellings.

use crate::compiler::builtins::Element;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

/// What is wrong with a literal.
pub type Problem = &'static str;

pub fn is_float(spelling: &[u8]) -> bool {
    let exponent = if hex_digits(spelling).is_some() { b'p' } else { b'e' };
    spelling.iter().any(|&byte| byte == b'.' || byte.to_ascii_lowercase() == exponent)
}

fn hex_digits(spelling: &[u8]) -> Option<&[u8]> {
    spelling.strip_prefix(b"0x").or_else(|| spelling.strip_prefix(b"0X"))
}

pub struct Integer {
    pub value: u64,
    /// It has a `u`, or fits no signed type.
    pub is_unsigned: bool,
    is_long: bool,
    is_decimal: bool,
}

impl Integer {
    pub fn parse(spelling: &[u8]) -> Result<Self, Problem> {
        let (radix, rest) = match spelling {
            [b'0', b'x' | b'X', rest @ ..] => (16, rest),
            [b'0', b'b' | b'B', rest @ ..] => (2, rest),
            [b'0', ..] => (8, spelling),
            _ => (10, spelling),
        };
        let (mut value, mut length) = (0u64, 0);
        for digit in rest.iter().map_while(|&byte| char::from(byte).to_digit(radix)) {
            let next = value.checked_mul(radix.into()).and_then(|it| it.checked_add(digit.into()));
            value = next.ok_or("integer literal is too large for any type")?;
            length += 1;
        }
        let (has_u, size) = match &rest[length..] {
            [b'u' | b'U', size @ ..] | [size @ .., b'u' | b'U'] => (true, size),
            size => (false, size),
        };
        if length == 0 || !matches!(size, b"" | b"l" | b"L" | b"ll" | b"LL") {
            return Err("invalid digit or suffix in integer literal");
        }
        let is_unsigned = has_u || i64::try_from(value).is_err();
        Ok(Self { value, is_unsigned, is_long: !size.is_empty(), is_decimal: radix == 10 })
    }

    /// The first type that its form allows and its value fits.
    pub fn element(&self) -> Element {
        let fits = |most: u32| !self.is_long && self.value <= most.into();
        match self.is_unsigned {
            false if fits(i32::MAX as u32) => Element::Int,
            unsigned if fits(u32::MAX) && (unsigned || !self.is_decimal) => Element::UInt,
            false => Element::Long,
            true => Element::ULong,
        }
    }
}

/// Reading a half takes time that grows with the square of this.
const MOST_HALF_DIGITS: usize = 1024;

/// The type and bits of a floating literal; `plain` is the type of one without a suffix.
pub fn float(spelling: &[u8], plain: Element) -> Result<(Element, u64), Problem> {
    const INVALID: Problem = "invalid floating literal";
    let (element, digits) = match spelling {
        [digits @ .., b'f' | b'F'] => (Element::Float, digits),
        [digits @ .., b'l' | b'L'] => (Element::Double, digits),
        [digits @ .., b'h' | b'H'] => (Element::Half, digits),
        digits => (plain, digits),
    };
    let text = str::from_utf8(digits).map_err(|_| INVALID)?;
    let bits = match (hex_digits(digits).is_some(), element) {
        (_, Element::Half) if text.len() > MOST_HALF_DIGITS => {
            return Err("this half literal has over 1024 characters");
        }
        (_, Element::Half) => rounded::<Half>(text),
        (true, Element::Float) => rounded::<Single>(text),
        (true, _) => rounded::<Double>(text),
        (false, Element::Float) => text.parse::<f32>().ok().map(|it| it.to_bits().into()),
        (false, _) => text.parse::<f64>().ok().map(f64::to_bits),
    };
    Ok((element, bits.ok_or(INVALID)?))
}

fn rounded<F: Float>(text: &str) -> Option<u64> {
    F::from_str_r(text, Round::NearestTiesToEven).ok().map(|it| it.value.to_bits() as u64)
}

/// The `int` that a character literal stands for.
pub fn character(spelling: &[u8]) -> Result<i32, Problem> {
    let mut bytes = Vec::new();
    if let Some(wide) = spelling.strip_prefix(b"L") {
        unescape(wide, &mut bytes)?;
        let first = bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        return first.map(|it| it as i32).ok_or("invalid wide character literal");
    }
    unescape(spelling, &mut bytes)?;
    match bytes[..] {
        [] => Err("empty character literal"),
        [only] => Ok((only as i8).into()),
        _ => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// Appends the bytes between the quotes of a literal.
pub fn unescape(spelling: &[u8], out: &mut Vec<u8>) -> Result<(), Problem> {
    let mut rest = &spelling[1..spelling.len() - 1];
    while let Some(at) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..at]);
        rest = escape(&rest[at + 1..], out)?;
    }
    out.extend_from_slice(rest);
    Ok(())
}

/// Appends the escape whose backslash came before `text`, and gives what follows it.
fn escape<'a>(text: &'a [u8], out: &mut Vec<u8>) -> Result<&'a [u8], Problem> {
    const INVALID: Problem = "invalid escape sequence";
    let (&first, after) = text.split_first().ok_or(INVALID)?;
    let (radix, digits, most) = match first {
        b'0'..=b'7' => (8, text, 3),
        b'x' => (16, after, usize::MAX),
        b'u' => (16, after, 4),
        b'U' => (16, after, 8),
        _ => {
            let named = b"abefnrtv".iter().position(|&letter| letter == first);
            out.push(named.map_or(first, |index| b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
            return Ok(after);
        }
    };
    let length = digits.iter().take(most).take_while(|&&it| char::from(it).is_digit(radix)).count();
    let number = str::from_utf8(&digits[..length]).map_err(|_| INVALID)?;
    let value = u32::from_str_radix(number, radix).map_err(|_| INVALID)?;
    if matches!(first, b'u' | b'U') {
        let character = char::from_u32(value).filter(|_| length == most).ok_or(INVALID)?;
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    } else {
        out.push(u8::try_from(value).map_err(|_| "escape sequence is out of range")?);
    }
    Ok(&digits[length..])
}

/// Appends `text` as the inside of a string literal.
pub fn push_escaped(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' | b'\r' => out.extend(byte.escape_ascii()),
            _ => out.push(byte),
        }
    }
}

/// The string literal for `text`.
pub fn quoted(text: &[u8]) -> Vec<u8> {
    let mut literal = vec![b'"'];
    push_escaped(text, &mut literal);
    literal.push(b'"');
    literal
}
