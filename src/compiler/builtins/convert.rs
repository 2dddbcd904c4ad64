//! Conversions with a rounding mode or saturation, and those to and from halves.
//!
//! The CPU always rounds to nearest. Another mode converts the result back, sees on which side of
//! the operand it fell, and moves it by one step if need be.

use super::Element::{self, Float, Half};
use super::expr::V;
use super::table::Body::General;
use super::table::Shape::{Named, T};
use super::table::{Call, NUMBERS, Row};
use crate::compiler::ir::{HALF_SIGN, Unary};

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
    Row::new(&["convert_%#~"], NUMBERS, General(convert)).typed(&[&[Named, T]]).keeping_halves(),
    Row::new(&["convert_$#_sat~"], NUMBERS, General(convert_saturated)).typed(&[&[Named, T]]),
];

fn convert<'a>(call: &Call<'a>) -> V<'a> {
    let (x, to) = (call.args[0], call.result().element);
    let rounding = call.rounding.unwrap_or(Rounding::Nearest);
    match to {
        _ if x.element == to => x,
        Half => to_half(x, rounding),
        _ if to.is_float() => to_float(x.widened(), to, rounding),
        _ => to_whole(x.widened(), call.rounding).to(to),
    }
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

/// The float for the low 16 bits of an integer.
pub fn from_half(half: V) -> V {
    half.bits_as(Half).widened()
}

pub fn to_half(x: V, rounding: Rounding) -> V {
    // An integer that a float would round is too great for a half.
    let x = if x.is_float() { x } else { x.to(Float) };
    let nearest = x.to(Half);
    if rounding == Rounding::Nearest {
        return nearest;
    }
    let back = nearest.to(x.element);
    redirect(nearest, nearest.ge(HALF_SIGN), back.gt(x), back.lt(x), rounding)
}
