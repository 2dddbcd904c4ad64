//! A correctly rounded `a * b + c`, in software where the CPU has no instruction for it.
//!
//! Both forms round the inner sum to odd, as Boldo and Melquiond showed, so that only the last
//! rounding counts.

use super::exact::{frexp, ldexp};
use crate::compiler::builtins::Element::{Double, Float, Half};
use crate::compiler::builtins::convert::{Rounding, redirect};
use crate::compiler::builtins::expr::V;
use crate::compiler::ir::{Inlining, Op};

/// Either `fma`, or a product and a sum that are each rounded.
pub fn mad<'a>(a: V<'a>, b: V<'a>, c: V<'a>) -> V<'a> {
    a.ternary(Op::Mad, b, c)
}

pub fn fma<'a>(a: V<'a>, b: V<'a>, c: V<'a>) -> V<'a> {
    if a.element == Half {
        return sum_to_odd(a.widened() * b.widened(), c.widened());
    }
    if a.emitter.options.features.fma {
        return a.mad(b, c);
    }
    if a.element == Float {
        return sum_to_odd(a.to(Double) * b.to(Double), c.to(Double)).to(Float);
    }
    V::join((0..a.lanes()).map(|lane| {
        let args = [a, b, c].map(|arg| arg.lane(lane));
        a.emitter.call("fma", Inlining::Cold, &args, args[0].number(), |args| {
            of_doubles(args[0], args[1], args[2])
        })
    }))
}

fn sum_to_odd<'a>(a: V<'a>, b: V<'a>) -> V<'a> {
    let [sum, error] = a.exact_sum(b);
    let (above, below) = (error.lt(0.0), error.gt(0.0));
    sum.with_bits(redirect(sum.bits(), sum.lt(0.0), above, below, Rounding::Odd))
}

/// A term this many bits below the other can only break a tie.
const FAR_APART: i64 = 110;
/// Half of the least subnormal is two to this power.
const HALF_QUANTUM: i64 = -1075;

fn of_doubles<'a>(a: V<'a>, b: V<'a>, c: V<'a>) -> V<'a> {
    // Work near one, where nothing overflows or underflows.
    let [[a_part, a_exponent], [b_part, b_exponent], [c_part, c_exponent]] = [a, b, c].map(frexp);
    let exponent = a_exponent + b_exponent;
    let gap = c_exponent - exponent;
    let [product, product_error] = a_part.exact_product(b_part);
    let [high, low] = product.exact_sum(ldexp(c_part, gap.clamp(-FAR_APART, FAR_APART)));
    let [sum, error] = high.exact_sum(sum_to_odd(low, product_error));

    // A subnormal result is rounded again. That goes wrong only on a tie that `error` breaks.
    let scaled = ldexp(sum, exponent);
    let dropped = sum - ldexp(scaled, -exponent);
    let is_tie = dropped.abs().eq(ldexp(a.constant(1.0), HALF_QUANTUM - exponent));
    let fell_short = is_tie & dropped.ne(0.0) & error.flipped_by(dropped).gt(0.0);
    let step = a.constant(f64::from_bits(1)).flipped_by(dropped);
    let result = scaled.unless(fell_short, (scaled + step).abs().flipped_by(sum));

    let is_ordinary = |x: V<'a>| x.is_finite() & x.ne(0.0);
    let result = result.unless(gap.gt(FAR_APART) | !c.is_finite(), c).unless(c.eq(0.0), a * b);
    (is_ordinary(a) & is_ordinary(b)).select(result, a_part * b_part + c)
}
