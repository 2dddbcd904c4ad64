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

/// The float for the low 16 bits of an integer.
pub fn from_half(half: V) -> V {
    half.cast(Cast::HalfToFloat, Float)
}

/// The bits of the half for a float or double.
pub fn to_half(x: V, rounding: Rounding) -> V {
    let x = if x.element == Double { to_float(x, Float, Rounding::Odd) } else { x };
    let nearest = x.cast(Cast::FloatToHalf, Int);
    if rounding == Rounding::Nearest {
        return nearest;
    }
    let back = from_half(nearest);
    redirect(nearest, x.is_sign_set(), back.gt(x), back.lt(x), rounding)
}
