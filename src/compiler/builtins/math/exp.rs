//! Exponentials, and the hyperbolic functions made from them.
//!
//! An argument is split so that the result is `2^n` times a polynomial of a small rest. The power
//! is applied in two halves, which makes overflow and subnormal results come out by themselves.

use super::Grade;
use super::coefficients::{COSH, EXP, EXP2, EXP2_UNIT, EXP10, EXPM1, LN_2, LOG10_2, SINH};
use super::float::{Rounded, Table};
use crate::compiler::builtins::expr::V;
use std::f64::consts;

pub struct Base {
    log2: f64,
    /// The pieces of the argument that doubles the result, unless that is one.
    doubling: Option<Table>,
    series: Table,
}

pub const E: Base = Base { log2: consts::LOG2_E, doubling: Some(LN_2), series: EXP };
pub const TWO: Base = Base { log2: 1.0, doubling: None, series: EXP2 };
pub const TEN: Base = Base { log2: consts::LOG2_10, doubling: Some(LOG10_2), series: EXP10 };

impl Base {
    /// `n`, with `offset` added in its low bits, and the rest.
    fn split<'a>(&self, x: V<'a>, offset: i64) -> (V<'a>, V<'a>) {
        let Rounded { number, low_bits } = x.round_times(self.log2, offset);
        let rest = match &self.doubling {
            Some(pieces) => {
                x.numbers(pieces).iter().fold(x, |rest, piece| number.mad(-piece, rest))
            }
            None => x - number,
        };
        (low_bits, rest)
    }

    /// The base to the power of a rest.
    pub fn near_one<'a>(&self, rest: V<'a>) -> V<'a> {
        rest.polynomial(&self.series).mad(rest, 1.0)
    }

    fn limited<'a>(&self, x: V<'a>) -> V<'a> {
        let (least, greatest) = exponent_range(x);
        x.at_least(least / self.log2).at_most(greatest / self.log2)
    }
}

/// Powers of two that are well past underflow and overflow.
pub fn exponent_range(like: V) -> (f64, f64) {
    let format = like.format();
    ((-format.bias - format.fraction - 3) as f64, (format.bias + 3) as f64)
}

/// What `halves` and `scale` need added to their exponent.
pub fn double_bias(like: V) -> i64 {
    2 * like.format().bias
}

/// Two normal numbers whose product is the power of two, the smaller one first.
pub fn halves<'a>(like: V<'a>, exponent: V<'a>) -> [V<'a>; 2] {
    let first = like.power_of_two(exponent.shift_down(1));
    [first, like.with_bits(like.power_of_two(exponent).bits() - first.bits())]
}

/// A number near one times a power of two, rounded once.
pub fn scale<'a>(x: V<'a>, exponent: V<'a>) -> V<'a> {
    let [first, second] = halves(x, exponent);
    x * first * second
}

pub fn exp<'a>(x: V<'a>, base: &Base, grade: Grade) -> V<'a> {
    if grade == Grade::Quick {
        return quick_exp2(if base.doubling.is_some() { x * base.log2 } else { x });
    }
    let (exponent, rest) = base.split(base.limited(x), double_bias(x));
    scale(base.near_one(rest), exponent)
}

/// Gives zero in place of subnormals.
fn quick_exp2(x: V) -> V {
    let bias = x.format().bias;
    let x = x.at_least(-bias as f64).at_most((bias + 1) as f64);
    let rest = x - x.floor();
    let power = x.power_of_two(x.floor().round_times(1.0, bias).low_bits);
    rest.polynomial(&EXP2_UNIT).mad(rest, 1.0) * power
}

fn expm1_near_zero(rest: V) -> V {
    (rest * rest).mad(rest.polynomial(&EXPM1), rest)
}

/// For arguments whose exponential is normal.
pub fn moderate_expm1(x: V) -> V {
    let (exponent, rest) = E.split(x, x.format().bias);
    let power = x.power_of_two(exponent);
    expm1_near_zero(rest).mad(power, power - 1.0)
}

pub fn expm1(x: V) -> V {
    let (exponent, rest) = E.split(E.limited(x), double_bias(x));
    let [first, second] = halves(x, exponent);
    let reciprocal = x.with_bits(2 * x.bits_of(1.0) - second.bits());
    let result = expm1_near_zero(rest).mad(first, first - reciprocal) * second;
    result.abs().flipped_by(x)
}

/// `2^(n - 2)` and the rest, for a magnitude that is cut off just past where `cosh` overflows.
fn quarter_power(x: V) -> (V, V) {
    let bias = x.format().bias;
    let (exponent, rest) = E.split(x.abs().at_most((bias as f64 + 2.25) * consts::LN_2), bias - 2);
    (x.power_of_two(exponent), rest)
}

pub fn sinh(x: V) -> V {
    // sinh(a + r) = sinh a cosh r + cosh a sinh r, where a = n ln 2.
    let (up, rest) = quarter_power(x);
    let down = 0.0625 / up;
    let (half_sinh, half_cosh) = (up - down, up + down);
    let square = rest * rest;
    let twice_sinh = (rest * square).mad(square.polynomial(&SINH), rest + rest);
    let small = half_cosh.mad(twice_sinh, half_sinh * (square * square.polynomial(&COSH)));
    ((small + half_sinh) + half_sinh).flipped_by(x)
}

pub fn cosh(x: V) -> V {
    let (power, rest) = quarter_power(x);
    let quarter = E.near_one(rest) * power;
    quarter.mad(2.0, 0.125 / quarter)
}

pub fn tanh(x: V) -> V {
    // Past this, the result rounds to one.
    let magnitude = x.abs().at_most(20.0);
    let grown = moderate_expm1(magnitude + magnitude);
    (grown / (grown + 2.0)).flipped_by(x)
}
