//! Conversions with a rounding mode or saturation, and those to and from halves.
//!
//! The CPU always rounds to nearest. Another mode converts the result back, sees on which side of
//! the operand it fell, and moves it by one step if need be.

use super::Element::{self, Double, Float, Int};
use super::expr::V;
use super::table::Body::General;
use super::table::Shape::{Named, T};
use super::table::{Call, NUMBERS, Row};
use crate::compiler::ir::{Cast, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
    /// To the neighbour whose last bit is set. Rounding that again, to a type at least two bits
    /// shorter, gives what rounding once would have.
    Odd,
}

pub const ROWS: &[Row] = &[
    Row::new(&["convert_%#~"], NUMBERS, General(convert)).typed(&[&[Named, T]]),
    Row::new(&["convert_$#_sat~"], NUMBERS, General(convert_saturated)).typed(&[&[Named, T]]),
];

fn convert<'a>(call: &Call<'a>) -> V<'a> {
    let (x, to) = (call.args[0], call.result().element);
    if to.scalar().is_float() {
        return to_float(x, to, call.rounding.unwrap_or(Rounding::Nearest));
    }
    to_whole(x, call.rounding).to(to)
}

fn convert_saturated<'a>(call: &Call<'a>) -> V<'a> {
    saturate(to_whole(call.args[0], call.rounding), call.result().element)
}

/// Rounds a float so that cutting off its fraction gives the wanted integer.
fn to_whole(x: V, rounding: Option<Rounding>) -> V {
    match rounding.filter(|_| x.is_float()) {
        Some(Rounding::Nearest) => x.rint(),
        Some(Rounding::Up) => x.unary(Unary::Ceil),
        Some(Rounding::Down) => x.floor(),
        _ => x,
    }
}

/// The nearest value of an integer type, any fraction cut off; zero for a NaN.
pub fn saturate(x: V, to: Element) -> V {
    let (least, greatest) = to.range();
    if !x.is_float() {
        let (own_least, own_greatest) = x.element.range();
        let x = if own_least < least { x.max(least as i64) } else { x };
        return if own_greatest > greatest { x.min(greatest as i64) } else { x }.to(to);
    }
    let x = if to.is_unsigned() { x.max(0.0) } else { x.unless(x.is_nan(), 0.0) };
    if to.bits() < 32 {
        let x = if to.is_unsigned() { x } else { x.max(least as f64) };
        return x.min(greatest as f64).to(to);
    }
    // Anything below the range converts to its lowest integer as it is.
    x.to(to).unless(x.ge((greatest + 1) as f64), greatest as i64)
}

pub fn to_float(x: V, to: Element, rounding: Rounding) -> V {
    let nearest = x.to(to);
    let is_exact = x.element == to || x.element.bits() < to.bits();
    if is_exact || rounding == Rounding::Nearest {
        return nearest;
    }
    let back = nearest.to(x.element);
    let (mut above, mut below) = (back.gt(x), back.lt(x));
    if !x.is_float() {
        let overflows = nearest.ge((x.element.range().1 + 1) as f64);
        (above, below) = (above | overflows, below & !overflows);
    }
    redirect(nearest.bits(), nearest.is_sign_set(), above, below, rounding).bits_as(to)
}

/// Corrects the bits of a float that was rounded to nearest, given whether it is negative and
/// whether it lies above or below the exact value.
pub fn redirect<'a>(
    bits: V<'a>,
    negative: V<'a>,
    above: V<'a>,
    below: V<'a>,
    rounding: Rounding,
) -> V<'a> {
    let outward = || bits.constant(1).unless(negative, -1);
    let truncated = || bits.unless((above & !negative) | (below & negative), bits - 1);
    match rounding {
        Rounding::Nearest => bits,
        Rounding::Up => bits.unless(below, bits + outward()),
        Rounding::Down => bits.unless(above, bits - outward()),
        Rounding::Zero => truncated(),
        Rounding::Odd => bits.unless(above | below, truncated() | 1),
    }
}

const HALF_SIGN: i64 = 0x8000;
const HALF_INFINITY: i64 = 0x7c00;
const HALF_QUIET: i64 = 0x200;
/// A float has this many more fraction bits than a half.
const EXTRA_BITS: i64 = 13;
/// The difference of their biases, in a float's exponent field.
const REBIAS: i64 = (127 - 15) << 23;
const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;
/// The last bit of this float is worth as much as that of a subnormal half.
const SUBNORMAL_ALIGNER: f32 = 0.5;

/// The float for the low 16 bits of an integer.
pub fn from_half(half: V) -> V {
    if half.emitter.options.features.half_conversion {
        return half.cast(Cast::HalfToFloat, Float);
    }
    let half = half.bits_as(Int);
    let magnitude = half & (HALF_SIGN - 1);
    let quiet = magnitude.unless(magnitude.gt(HALF_INFINITY), magnitude | HALF_QUIET);
    let normal = (quiet << EXTRA_BITS) + REBIAS;
    let large = normal.unless(magnitude.ge(HALF_INFINITY), normal + REBIAS).bits_as(Float);
    let subnormal = magnitude.to(Float) * (LEAST_NORMAL_HALF / 1024.0);
    large.unless(magnitude.lt(1024), subnormal).flipped_by((half << 16).bits_as(Float))
}

/// The bits of the half for a float or double.
pub fn to_half(x: V, rounding: Rounding) -> V {
    let x = if x.element == Double { to_float(x, Float, Rounding::Odd) } else { x };
    let nearest = nearest_half(x);
    if rounding == Rounding::Nearest {
        return nearest;
    }
    let back = from_half(nearest);
    redirect(nearest, x.is_sign_set(), back.gt(x), back.lt(x), rounding)
}

fn nearest_half(x: V) -> V {
    if x.emitter.options.features.half_conversion {
        return x.cast(Cast::FloatToHalf, Int);
    }
    let magnitude = x.abs();
    let kept = magnitude.bits() >> EXTRA_BITS;
    let just_under_half = (1 << (EXTRA_BITS - 1)) - 1;
    let normal = (magnitude.bits() + (just_under_half - REBIAS) + (kept & 1)) >> EXTRA_BITS;
    let aligned = magnitude + f64::from(SUBNORMAL_ALIGNER);
    let subnormal = aligned.bits() - i64::from(SUBNORMAL_ALIGNER.to_bits());
    let half = normal
        .min(HALF_INFINITY)
        .unless(magnitude.lt(LEAST_NORMAL_HALF), subnormal)
        .unless(x.is_nan(), (kept & 0x3ff) | (HALF_INFINITY | HALF_QUIET));
    half | (x.bits().shift_down(16) & HALF_SIGN)
}
