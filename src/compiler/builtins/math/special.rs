//! The error and gamma functions. Each is its behaviour at infinity, times a polynomial.

use super::coefficients::{ERF, ERFC, GAMMA, LGAMMA_FAR, LGAMMA_NEAR, LN_2, LOG2_E};
use super::exp::{E, TWO, double_bias, halves, moderate_expm1, scale};
use super::log::{fine_log2, log, usual_offset};
use super::trig::sinpi;
use crate::compiler::builtins::Element::Int;
use crate::compiler::builtins::expr::V;
use std::f64::consts;

/// Maps the positive numbers into (-1, 1), where the polynomials converge fast. Also gives the
/// reciprocal of the denominator.
fn compress(a: V) -> (V, V) {
    let reciprocal = 1.0 / (a + 3.0);
    ((a - 3.0) * reciprocal, reciprocal)
}

pub fn erf(x: V) -> V {
    let a = x.abs();
    let below_one = moderate_expm1(-(a * a.polynomial(&ERF))).abs();
    below_one.unless(a.gt(x.by_type(3.875, 5.875)), 1.0).flipped_by(x)
}

pub fn erfc(x: V) -> V {
    // Past this, the result rounds to zero.
    let a = x.abs().at_most(x.by_type(10.2, 27.5));
    // The square is too large to be rounded before its exponential is taken.
    let n = (a * a).round_times(-consts::LOG2_E, double_bias(x));
    let pieces = x.numbers(&LN_2);
    let rest = n.number.mad(-pieces[1], (-a).fused(a, n.number * -pieces[0]));
    let (t, reciprocal) = compress(a);
    let tail = scale(t.polynomial(&ERFC) * reciprocal * E.near_one(rest), n.low_bits);
    tail.unless(x.lt(0.0), 2.0 - tail).unless(x.eq(0.0), 1.0)
}

/// From Γ(a + 1) = b^a e^-b √b P, where b = a + 1, and Γ(-a) Γ(a + 1) = -π / sin πa.
pub fn tgamma(x: V) -> V {
    // Past this, results overflow on one side and underflow on the other.
    let a = x.abs().at_most(x.by_type(50.0, 188.0));
    let b = a + 1.0;
    let [log, log_low] = fine_log2([b, usual_offset(b)]);
    let log2_e = x.numbers(&LOG2_E);
    let [gain, gain_low] = a.exact_product(log);
    let [loss, loss_low] = b.exact_product(x.constant(log2_e[0]));
    let n = (gain - loss).rint();
    let rest = ((gain - n) - loss) + (a.mad(log_low, gain_low) - b.mad(log2_e[1], loss_low));
    let power = TWO.near_one(rest.flipped_by(x));
    let [first, second] = halves(x, n.flipped_by(x).round_times(1.0, double_bias(x)).low_bits);
    let factor = b.sqrt() * compress(a).0.polynomial(&GAMMA);

    let usual = [factor, a];
    let [above, below] = x.is_sign_set().rarely(usual, || {
        let sine = sinpi(x);
        [x.constant(consts::PI).unless(sine.eq(0.0) & x.ne(0.0), f64::NAN), sine * factor]
    });
    let result = power * above * first / below * second;
    // Factorials come out exact while the error is below one half.
    result.unless(x.rint().eq(x), result.rint())
}

/// The logarithm, and the sign of Γ as an `int`.
pub fn lgamma(x: V) -> [V; 2] {
    let a = x.abs();
    let log_a = log(a);
    // Up to four, the zeros at one and two are taken out as factors.
    let is_small = a.lt(1.0);
    let u = (a - 1.0).unless(is_small, a);
    let near =
        (u * (u - 1.0)).mad(compress(u).0.polynomial(&LGAMMA_NEAR), is_small.select(-log_a, 0.0));
    let inverse = 1.0 / a;
    let constant = (consts::TAU.ln() - 1.0) / 2.0;
    let series = inverse.mad((inverse * inverse).polynomial(&LGAMMA_FAR), constant);
    let positive = a.lt(4.0).select(near, (a - 0.5).mad(log_a - 1.0, series));

    let one = x.emitter.constant(Int, 1).splat(x.lanes());
    x.le(0.0).rarely([positive, one], || {
        let sine = sinpi(x);
        let is_pole = !sine.abs().gt(0.0);
        let reflected = -(log(sine.abs() * consts::FRAC_1_PI) + log_a) - positive;
        [reflected.unless(is_pole, f64::INFINITY), one.unless(sine.lt(0.0), -1).unless(is_pole, 0)]
    })
}
