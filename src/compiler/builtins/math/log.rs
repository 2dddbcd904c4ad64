//! Logarithms, and the inverse hyperbolic functions made from them.
//!
//! An argument is split as `2^k (1 + f)`, and `ln(1 + f) = 2 atanh(f / (2 + f))`. Where the result
//! is an infinity or a NaN, `k` is made that value, and the usual formula carries it through.

use super::coefficients::{LOG, LOG2_E, LOG2_FINE, LOG10_2};
use super::float::two_to;
use crate::compiler::builtins::expr::V;
use std::f64::consts;

/// The least `1 + f`. With this one, `log1p` finds its `f` exactly where that matters.
const LEAST_PART: f64 = 0.75;

/// What turns the exponent field of `x`, read as the low bits of `integral`, into `k`.
pub fn usual_offset(x: V) -> V {
    x.constant(-x.format().integral() - x.format().bias as f64)
}

/// The logarithm of what is not a positive finite number.
fn special_value(x: V) -> V {
    x.sqrt().unless(x.eq(0.0), f64::NEG_INFINITY)
}

/// A number to split in place of `x`, and the offset for it.
pub fn prepare(x: V) -> [V; 2] {
    let format = x.format();
    x.is_outside(format.least_normal(), f64::INFINITY).rarely([x, usual_offset(x)], || {
        let is_subnormal = x.gt(0.0) & x.is_finite();
        let offset = usual_offset(x) - format.fraction as f64;
        [x * format.integral(), is_subnormal.select(offset, special_value(x))]
    })
}

struct Parts<'a> {
    k: V<'a>,
    /// `1 + f`.
    part: V<'a>,
    /// The bits of `2^k`, leaving aside the offset.
    power: V<'a>,
}

fn split<'a>([x, offset]: [V<'a>; 2], least_part: f64) -> Parts<'a> {
    let format = x.format();
    let moved = x.bits() + (x.bits_of(1.0) - x.bits_of(least_part));
    let field = moved.shift_down(format.fraction) | x.bits_of(format.integral());
    Parts {
        k: x.with_bits(field) + offset,
        part: x.with_bits((moved & format.fraction_mask()) + x.bits_of(least_part)),
        power: moved & !format.fraction_mask(),
    }
}

/// `ln(1 + f)`, in a form whose leading term is exact.
fn near_one(f: V) -> V {
    let s = f / (f + 2.0);
    let square = s * s;
    s.mad(square.mad(square.polynomial(&LOG), -f), f)
}

/// `k` and `ln(1 + f)`.
fn logarithm(x: V) -> (V, V) {
    let Parts { k, part, .. } = split(prepare(x), LEAST_PART);
    (k, near_one(part - 1.0))
}

pub fn log(x: V) -> V {
    let (k, rest) = logarithm(x);
    k.mad(consts::LN_2, rest)
}

pub fn log2(x: V) -> V {
    let (k, rest) = logarithm(x);
    rest.mad(consts::LOG2_E, k)
}

pub fn log10(x: V) -> V {
    let (k, rest) = logarithm(x);
    let pieces = x.numbers(&LOG10_2);
    // The first piece is moved down so that both are positive, and an infinite `k` stays so.
    let step = x.by_type(two_to(-17), two_to(-43));
    k.mad(pieces[0] - step, rest.mad(consts::LOG10_E, k * (pieces[1] + step)))
}

/// `log2` as a sum of two numbers, about six bits more accurate than one could be.
pub fn fine_log2(prepared: [V; 2]) -> [V; 2] {
    let Parts { k, part, .. } = split(prepared, consts::FRAC_1_SQRT_2);
    let [lead, lead_low] = [0, 1].map(|piece| 2.0 * k.numbers(&LOG2_E)[piece]);
    let f = part - 1.0;
    let s = f / (part + 1.0);
    let residue = (-s).fused(f, s.mad(-2.0, f));
    let square = s * s;

    // log2(1 + f) = s * slope.
    let series = square.polynomial(&LOG2_FINE);
    let slope = square.mad(series, lead);
    let slope_low = square.fused(series, lead - slope) + lead_low;
    let [product, low] = s.exact_product(slope);

    // What the rounding of `s` lost: the residue times lead / 2 (1 + s).
    let weight = s.mad(-lead / 2.0, lead / 2.0);
    let low = residue.mad(weight.mad(square, weight), s.mad(slope_low, low));
    let high = k + product;
    [high, ((k - high) + product) + low]
}

/// `ln(1 + x)`, plus `ln 2` where `doubled` holds.
fn log_of_successor<'a>(x: V<'a>, doubled: Option<V<'a>>) -> V<'a> {
    let format = x.format();
    let usual = usual_offset(x);
    let usual = doubled.map_or(usual, |doubled| usual.unless(doubled, usual + 1.0));
    // Above this range, 2^-k is no normal number.
    let is_extreme = (x + 1.0).is_outside(format.least_normal(), two_to(format.bias - 2));
    let [x, sum, offset] = is_extreme.rarely([x, x + 1.0, usual], || {
        let is_huge = x.gt(0.0) & x.is_finite();
        let lowered = is_huge.select(x / 16.0, 1.0);
        [lowered, lowered, is_huge.select(usual + 4.0, special_value(x + 1.0))]
    });
    let Parts { k, power, .. } = split([sum, offset], LEAST_PART);
    let reciprocal = x.with_bits(2 * x.bits_of(1.0) - power);
    k.mad(consts::LN_2, near_one(x.mad(reciprocal, reciprocal - 1.0)))
}

pub fn log1p(x: V) -> V {
    log_of_successor(x, None).abs().flipped_by(x)
}

/// `ln(1 + usual)`, where `usual` tends to `2 x` but overflows too soon.
fn inverse_hyperbolic<'a>(x: V<'a>, usual: V<'a>) -> V<'a> {
    let is_large = x.gt(4.0 * x.format().integral());
    log_of_successor(usual.unless(is_large, x), Some(is_large))
}

pub fn asinh(x: V) -> V {
    let a = x.abs();
    inverse_hyperbolic(a, a.mad(a / (a.mad(a, 1.0).sqrt() + 1.0), a)).flipped_by(x)
}

pub fn acosh(x: V) -> V {
    // Below one, the root is then of a negative number.
    let excess = (x - 1.0).at_least(-1.0);
    inverse_hyperbolic(x, excess + excess.mad(excess, excess + excess).sqrt())
}

pub fn atanh(x: V) -> V {
    let a = x.abs();
    (log_of_successor((a + a) / (1.0 - a), None) * 0.5).flipped_by(x)
}
