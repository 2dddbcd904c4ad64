//! The functions whose results are exact: rounding, taking floats apart, and remainders.

use super::float::two_to;
use crate::compiler::builtins::Element::{self, Int};
use crate::compiler::builtins::expr::V;

pub fn round(x: V) -> V {
    (x + x.constant(x.format().just_under(0.5)).flipped_by(x)).trunc()
}

pub fn fmin<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    x.min(y).unless(y.is_nan(), x)
}

pub fn fmax<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    x.max(y).unless(y.is_nan(), x)
}

pub fn minmag<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    fmin(x, y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y)
}

pub fn maxmag<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    fmax(x, y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y)
}

pub fn nextafter<'a>(from: V<'a>, to: V<'a>) -> V<'a> {
    let (x, y) = (from.widened(), to.widened());
    // From zero, the first step leads away from it on the side of `y`.
    let start = x.unless(x.eq(0.0), x.constant(0.0).flipped_by(y));
    let inward = x.lt(y) ^ !start.is_sign_set();
    let bits = start.to(from.element).bits();
    let next = from.with_bits(bits + bits.constant(1).unless(inward, -1));
    next.unless(x.eq(y), to).unless(x.is_nan() | y.is_nan(), (x + y).to(from.element))
}

pub fn nan(code: V, float: Element) -> V {
    let format = code.bits_as(float).format();
    let quiet = (4 * format.bias + 3) << (format.fraction - 1);
    ((code & format.fraction_mask()) | quiet).bits_as(float)
}

pub fn fract(x: V) -> [V; 2] {
    let (greatest, x) = (x.format().just_under(1.0), x.widened());
    let part = (x - x.floor()).at_most(greatest);
    [part.unless(x.is_infinite() | x.eq(0.0), x.constant(0.0).flipped_by(x)), x.floor()]
}

pub fn modf(x: V) -> [V; 2] {
    [(x - x.trunc()).abs().unless(x.is_infinite(), 0.0).flipped_by(x), x.trunc()]
}

/// For a finite `x` other than zero, a signed fraction in [0.5, 1) and its exponent as an `int`.
fn take_apart(x: V) -> [V; 2] {
    let format = x.format();
    let is_subnormal = x.abs().lt(format.least_normal());
    let normal = x.unless(is_subnormal, x * format.integral());
    let exponent = normal.abs().bits().shift_down(format.fraction).to(Int) - (format.bias - 1);
    let fraction = (normal.bits() & !x.bits_of(f64::INFINITY)) | x.bits_of(0.5);
    [x.with_bits(fraction), exponent.unless(is_subnormal, exponent - format.fraction)]
}

pub fn frexp(x: V) -> [V; 2] {
    let [fraction, exponent] = take_apart(x);
    let is_ordinary = x.is_finite() & x.ne(0.0);
    [is_ordinary.select(fraction, x), is_ordinary.select(exponent, 0)]
}

pub fn ilogb(x: V) -> V {
    let exponent = x.is_finite().select(take_apart(x)[1] - 1, i64::from(i32::MAX));
    exponent.unless(x.eq(0.0), i64::from(i32::MIN))
}

pub fn logb(x: V) -> V {
    let exponent = x.is_finite().select((take_apart(x)[1] - 1).to(x.element), x.abs());
    exponent.unless(x.eq(0.0), f64::NEG_INFINITY)
}

pub fn ldexp<'a>(x: V<'a>, n: V<'a>) -> V<'a> {
    let bias = x.format().bias;
    let biased = |n: V<'a>, offset: i64| (n + offset).unsigned().to(x.bits().element);
    let is_far = (n + (bias - 1)).unsigned().ge(2 * bias);
    is_far.rarely([x * x.power_of_two(biased(n, bias))], || {
        let [fraction, exponent] = frexp(x);
        let total = (n.clamp(-4 * bias, 4 * bias) + exponent).clamp(-3 * bias / 2, 3 * bias / 2);
        [super::exp::scale(fraction, biased(total, 2 * bias))]
    })[0]
}

/// The remainder of two magnitudes whose quotient is below `integral`, and that quotient.
fn divide_near<'a>(x: V<'a>, y: V<'a>) -> [V<'a>; 2] {
    let quotient = (x / y).trunc();
    let greatest = x.format().just_under(two_to(x.format().bias)) * 2.0;
    let rest = super::fma::fma(-quotient, y.at_most(greatest), x);
    // The division may have rounded up to an integer.
    let overshot = rest.lt(0.0);
    [rest.unless(overshot, rest + y), quotient.unless(overshot, quotient - 1.0)]
}

/// How many low bits of the quotient `remquo` gives.
const QUOTIENT_BITS: i64 = 7;

/// The remainder of two magnitudes, and an integer with the low bits of their quotient.
fn divide<'a>(x: V<'a>, y: V<'a>) -> [V<'a>; 2] {
    let format = x.format();
    let is_far = |x: V<'a>| (x / y).ge(format.integral()) & x.lt(f64::INFINITY) & y.gt(0.0);
    let near = is_far(x).rarely_repeat(x, |x| {
        // Take out a multiple of `y` that leaves those low bits alone.
        let fraction = take_apart(y)[0].bits() & format.fraction_mask();
        let aligned = x.with_bits(fraction | (x.bits() & x.bits_of(f64::INFINITY)));
        let [rest, _] = divide_near(x, aligned * two_to(QUOTIENT_BITS + 1 - format.fraction));
        [rest, is_far(rest)]
    });
    let [rest, quotient] = divide_near(near, y);
    [rest, (quotient + format.integral()).bits()]
}

pub fn fmod<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    divide(x.abs(), y.abs())[0].flipped_by(x)
}

pub fn remquo<'a>(x: V<'a>, y: V<'a>) -> [V<'a>; 2] {
    let [rest, quotient] = divide(x.abs(), y.abs());
    let lack = y.abs() - rest;
    let rounds_up = rest.gt(lack) | (rest.eq(lack) & (quotient & 1).ne(0));
    let count = quotient.unless(rounds_up, quotient + 1) & ((1 << QUOTIENT_BITS) - 1);
    let signed = count.unless((x.bits() ^ y.bits()).lt(0), -count).unless(rest.is_nan(), 0);
    [rest.unless(rounds_up, -lack).flipped_by(x), signed.to(Int)]
}
