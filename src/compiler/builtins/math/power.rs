//! Powers and roots.

use super::Grade;
use super::coefficients::CBRT;
use super::exp::{TWO, double_bias, exp, exponent_range, scale};
use super::float::two_to;
use super::log::{fine_log2, log2, prepare};
use crate::compiler::builtins::Element::{Double, Float, Int};
use crate::compiler::builtins::expr::V;

/// `2^(y log2 x)`, and where that is no number, in which lanes the first result means nothing.
/// `y_low` is what rounding took from `y`.
fn magnitude<'a>(x: V<'a>, y: V<'a>, y_low: Option<V<'a>>, grade: Grade) -> (V<'a>, V<'a>) {
    if grade == Grade::Quick {
        let exponent = y * log2(x);
        return (exp(exponent, &TWO, grade), exponent.is_nan());
    }
    let [high, low] = fine_log2(prepare(x));
    let estimate = y * high;
    let (least, greatest) = exponent_range(x);
    let n = estimate.clamp(least, greatest).round_times(1.0, double_bias(x));
    let rest = y.mad(low, y.fused(high, -n.number));
    let rest = y_low.map_or(rest, |y_low| y_low.mad(high, rest));
    // Where `n` was cut off, the rest may be anything, but `n` alone decides the result.
    (scale(TWO.near_one(rest.clamp(-1.0, 1.0)), n.low_bits), estimate.is_nan())
}

pub fn powr<'a>(x: V<'a>, y: V<'a>, grade: Grade) -> V<'a> {
    let (result, is_undefined) = magnitude(x, y, None, grade);
    if grade == Grade::Quick { result } else { result.unless(is_undefined, f64::NAN) }
}

pub fn pow<'a>(x: V<'a>, y: V<'a>, grade: Grade) -> V<'a> {
    let general = || {
        let (result, is_undefined) = magnitude(x.abs(), y, None, grade);
        (is_undefined | x.is_sign_set()).rarely([result], || {
            let is_fractional = y.trunc().ne(y);
            let is_odd = !is_fractional & (y * 0.5).trunc().ne(y * 0.5);
            let is_one = y.eq(0.0) | x.eq(1.0) | (x.eq(-1.0) & y.is_infinite());
            let is_complex = x.lt(0.0) & x.is_finite() & is_fractional;
            let signed = result.unless(is_odd, result.flipped_by(x));
            [signed.unless(is_undefined | is_complex, f64::NAN).unless(is_one, 1.0)]
        })[0]
    };
    square_or(x, y.eq(2.0), general)
}

/// Squares are common, and with a constant exponent only the product remains.
fn square_or<'a>(x: V<'a>, is_square: V<'a>, general: impl FnOnce() -> V<'a>) -> V<'a> {
    let otherwise =
        || [if x.lanes() == 1 { general() } else { general().unless(is_square, x * x) }];
    is_square.reduce(|a, b| a & b).branch(|| [x * x], otherwise)[0]
}

/// `result`, with the sign of `x` where `n` is odd.
fn signed_if_odd<'a>(result: V<'a>, x: V<'a>, n: V<'a>) -> V<'a> {
    result.flipped_by(x.bits() & (n.unsigned().to(x.bits().element) << (x.width() - 1)))
}

pub fn pown<'a>(x: V<'a>, n: V<'a>, grade: Grade) -> V<'a> {
    square_or(x, n.eq(2), || {
        let y = n.to(x.element);
        let y_low =
            (x.element == Float).then(|| ((n & !0xff).to(Float) - y) + (n & 0xff).to(Float));
        let (result, is_undefined) = magnitude(x.abs(), y, y_low, grade);
        signed_if_odd(result, x, n).unless(is_undefined, f64::NAN).unless(y.eq(0.0), 1.0)
    })
}

pub fn rootn<'a>(x: V<'a>, n: V<'a>, grade: Grade) -> V<'a> {
    let degree = n.to(x.element);
    let y = 1.0 / degree;
    let (result, is_undefined) = magnitude(x.abs(), y, Some((-y).fused(degree, 1.0) * y), grade);
    let is_invalid = is_undefined | degree.eq(0.0) | (x.lt(0.0) & (n & 1).eq(0));
    signed_if_odd(result, x, n).unless(is_invalid, f64::NAN)
}

/// `a^(-1/3)` within 3.5%, since the bits of a float are nearly linear in its logarithm.
fn guess_inverse_cbrt(a: V) -> V {
    let spare = a.width() - 32;
    let one = (a.bits_of(1.0) >> spare) as f64;
    let octave = two_to(a.format().fraction - spare);
    // The shift that balances the greatest errors to either side.
    let start = one * 4.0 / 3.0 - 0.0673 * octave;
    let top = a.bits().shift_down(spare).to(Int);
    let guess = top.to(Float).mad(-1.0 / 3.0, start).to(Int);
    if a.element == Double {
        a.with_bits(guess.unsigned().to(a.bits().element) << 32)
    } else {
        a.with_bits(guess)
    }
}

pub fn cbrt(x: V) -> V {
    let a = x.abs();
    let sign = x.constant(1.0).flipped_by(x);
    let is_extreme = a.is_outside(x.format().least_normal(), f64::INFINITY);
    let [a, factor] = is_extreme.rarely([a, sign], || {
        let is_subnormal = a.gt(0.0) & a.is_finite();
        [is_subnormal.select(a * two_to(60), 1.0), is_subnormal.select(sign * two_to(-20), x)]
    });
    let inverse = guess_inverse_cbrt(a);
    let root = a * inverse * inverse;
    let miss = (-root).fused(inverse, 1.0);
    (root * miss).mad(miss.polynomial(&CBRT), root) * factor
}
