//! Formats one call of `printf`, whatever the host's locale.
//!
//! Arguments come packed as little-endian 64-bit words: for each, a `header`, then one word per
//! lane. Integers are extended by their own sign, and floats are doubles.

use super::ir::{Access, Builder, Cast, Op, Scalar, Service, Space, Type, Value};

/// The widest field, and the greatest precision.
pub const MAX_FIELD: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Float,
    Pointer,
}

pub fn header(kind: Kind, lanes: u8) -> u64 {
    (kind as u64) << 8 | u64::from(lanes)
}

/// Emits a call, given arguments whose lanes are 64 bits wide. Gives its `I32` status.
pub fn emit(builder: &mut Builder, format: Value, arguments: &[(Kind, Value)]) -> Value {
    let mut words = Vec::new();
    for &(kind, value) in arguments {
        words.push(builder.constant(Type::I64, header(kind, builder.ty(value).lanes)));
        words.extend(builder.lanes(value));
    }
    let size = 8 * words.len() as u64;
    let slot = builder.add_slot(size.max(8), 8);
    let packed = builder.slot_address(slot);
    for (word, offset) in words.into_iter().zip((0..).step_by(8)) {
        let address = builder.offset(packed, offset);
        builder.store(Access::new(Space::Private), address, word);
    }
    let size = builder.constant(Type::I64, size);
    let status = builder.emit(Op::Service(Service::Printf), Type::I64, &[format, packed, size]);
    builder.cast(Cast::Narrow, status, Scalar::I32)
}

/// The text for `format` and the packed `arguments`, or nothing if they do not fit each other.
/// `string` reads the text at an address that `%s` was given.
pub fn format(format: &[u8], arguments: &[u8], string: &dyn Fn(u64) -> Vec<u8>) -> Option<Vec<u8>> {
    let mut arguments = Arguments(arguments.as_chunks().0);
    let (mut rest, mut text) = (format, Vec::new());
    while let Some(at) = memchr::memchr(b'%', rest) {
        text.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        let field = Field::parse(&mut rest, &mut arguments)?;
        if field.conversion == b'%' {
            text.push(b'%');
            continue;
        }
        for (index, bits) in arguments.take(field.kind()?, field.lanes)?.enumerate() {
            if index > 0 {
                text.push(b',');
            }
            field.write(bits, string, &mut text);
        }
    }
    text.extend_from_slice(rest);
    Some(text)
}

struct Arguments<'a>(&'a [[u8; 8]]);

impl Arguments<'_> {
    /// The lanes of the next argument. A pointer may be printed as an integer.
    fn take(&mut self, kind: Kind, lanes: u8) -> Option<impl Iterator<Item = u64>> {
        let found = u64::from_le_bytes(*self.0.split_off_first()?);
        let fits = found == header(kind, lanes)
            || kind == Kind::Integer && found == header(Kind::Pointer, lanes);
        Some(
            self.0
                .split_off(..usize::from(lanes))
                .filter(|_| fits)?
                .iter()
                .map(|&word| u64::from_le_bytes(word)),
        )
    }
}

/// One conversion specification.
#[derive(Default)]
struct Field {
    is_left: bool,
    /// What comes before a number that is not negative.
    plus: &'static str,
    is_alternate: bool,
    pads_with_zeros: bool,
    width: usize,
    precision: Option<usize>,
    lanes: u8,
    /// The size of an integer.
    bits: u32,
    conversion: u8,
}

impl Field {
    /// `flags width? ('.' precision)? ('v' lanes)? length? conversion`
    fn parse(rest: &mut &[u8], arguments: &mut Arguments) -> Option<Self> {
        let mut field = Self::default();
        loop {
            match rest.first()? {
                b'-' => field.is_left = true,
                b'+' => field.plus = "+",
                b' ' if field.plus.is_empty() => field.plus = " ",
                b' ' => {}
                b'#' => field.is_alternate = true,
                b'0' => field.pads_with_zeros = true,
                _ => break,
            }
            *rest = &rest[1..];
        }
        let width = number(rest, arguments)?;
        (field.width, field.is_left) = (width.unsigned_abs() as usize, field.is_left || width < 0);
        if eat(rest, b".") {
            field.precision = usize::try_from(number(rest, arguments)?).ok();
        }
        field.lanes = if eat(rest, b"v") { number(rest, arguments)?.try_into().ok()? } else { 1 };
        let lengths = [
            ("hh", 8),
            ("hl", 32),
            ("h", 16),
            ("ll", 64),
            ("l", 64),
            ("z", 64),
            ("t", 64),
            ("j", 64),
        ];
        field.bits =
            lengths.iter().find(|(letters, _)| eat(rest, letters.as_bytes())).map_or(32, |it| it.1);
        field.conversion = *rest.split_off_first()?;
        Some(field)
    }

    fn kind(&self) -> Option<Kind> {
        match self.conversion {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' | b'p' => Some(Kind::Integer),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => Some(Kind::Float),
            b's' => Some(Kind::Pointer),
            _ => None,
        }
    }

    fn write(&self, bits: u64, string: &dyn Fn(u64) -> Vec<u8>, text: &mut Vec<u8>) {
        let (mut prefix, mut body, may_fill) = match self.conversion {
            b'c' => (String::new(), vec![bits as u8], false),
            b's' => {
                let mut body = if bits == 0 { b"(null)".to_vec() } else { string(bits) };
                body.truncate(self.precision.unwrap_or(usize::MAX));
                (String::new(), body, false)
            }
            b'p' => ("0x".into(), format!("{bits:x}").into(), true),
            _ if self.kind() == Some(Kind::Integer) => {
                let (prefix, digits) = self.integer(bits);
                (prefix.into(), digits.into(), self.precision.is_none())
            }
            _ => {
                let value = f64::from_bits(bits);
                let sign =
                    if value.is_sign_negative() && !value.is_nan() { "-" } else { self.plus };
                let base = if self.conversion.eq_ignore_ascii_case(&b'a') && value.is_finite() {
                    "0x"
                } else {
                    ""
                };
                (format!("{sign}{base}"), self.float(value.abs()).into(), value.is_finite())
            }
        };
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        let fills = self.pads_with_zeros && may_fill && !self.is_left;
        let padding = vec![if fills { b'0' } else { b' ' }; gap];
        let parts = match (self.is_left, fills) {
            (true, _) => [prefix.as_bytes(), &body, &padding],
            (_, true) => [prefix.as_bytes(), &padding, &body],
            _ => [&padding, prefix.as_bytes(), &body],
        };
        text.extend(parts.into_iter().flatten());
    }

    /// The sign or base, and the digits.
    fn integer(&self, bits: u64) -> (&'static str, String) {
        let unused = 64 - self.bits;
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let (prefix, digits) = match self.conversion {
            b'd' | b'i' => {
                (if signed < 0 { "-" } else { self.plus }, signed.unsigned_abs().to_string())
            }
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            _ => (
                if self.is_alternate && unsigned != 0 { "0x" } else { "" },
                format!("{unsigned:x}"),
            ),
        };
        let digits = digits.trim_start_matches('0');
        let octal_mark = usize::from(self.conversion == b'o' && self.is_alternate);
        let length = self.precision.unwrap_or(1).max(digits.len() + octal_mark);
        (prefix, format!("{digits:0>length$}"))
    }

    /// A number that is not negative, in lower case.
    fn float(&self, value: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        let conversion = self.conversion.to_ascii_lowercase();
        let (mut digits, exponent) = match conversion {
            _ if value.is_nan() => return "nan".into(),
            _ if value.is_infinite() => return "inf".into(),
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'a' => hexadecimal(value, self.precision),
            b'e' => {
                let (digits, exponent) = scientific(value, precision);
                (digits, format!("e{exponent:+03}"))
            }
            _ => match scientific(value, precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    let places = (precision.max(1) as i32 - 1 - exponent) as usize;
                    (format!("{value:.places$}"), String::new())
                }
                (digits, exponent) => (digits, format!("e{exponent:+03}")),
            },
        };
        match (digits.contains('.'), self.is_alternate) {
            (false, true) => digits.push('.'),
            (true, false) if conversion == b'g' => {
                digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len())
            }
            _ => {}
        }
        digits + &exponent
    }
}

fn eat(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

/// Digits, of which there may be none, or `*` for the next argument.
fn number(rest: &mut &[u8], arguments: &mut Arguments) -> Option<i32> {
    let value = if eat(rest, b"*") {
        arguments.take(Kind::Integer, 1)?.next()? as i32
    } else {
        let digits =
            rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
        digits.iter().try_fold(0i32, |value, digit| {
            value.checked_mul(10)?.checked_add((digit - b'0').into())
        })?
    };
    (value.unsigned_abs() as usize <= MAX_FIELD).then_some(value)
}

/// The digits with `places` after the point, and the power of ten.
fn scientific(value: f64, places: usize) -> (String, i32) {
    let text = format!("{value:.places$e}");
    let (digits, exponent) = text.split_once('e').expect("it was written with an exponent");
    (digits.into(), exponent.parse().expect("an exponent is a number"))
}

/// The hexadecimal digits and the exponent. Without a precision, there are as many as are needed.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const ALL_PLACES: usize = 13;
    let (biased, fraction) = (value.to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let significand = fraction | u64::from(biased > 0) << 52;
    let places =
        precision.unwrap_or(ALL_PLACES.saturating_sub(fraction.trailing_zeros() as usize / 4));
    let kept = places.min(ALL_PLACES);
    let rounded =
        (significand as f64 / (1u64 << (4 * (ALL_PLACES - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}{}", "0".repeat(places - kept), width = kept + 1);
    if places > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}
