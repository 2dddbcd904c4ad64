//! The math functions as MPFR computes them, each with the specification's bound.

use crate::samples::is_same;
use rug::Float;
use rug::float::{Round, Special};
use rug::ops::Pow;
use sandhill::compiler::builtins::Element;

/// Over twice a double's, so that rounding a root or quotient once more does no harm.
pub const PRECISION: u32 = 128;

#[derive(Clone, Copy)]
pub struct Reference {
    pub name: &'static str,
    /// In units in the last place. Zero asks for the correctly rounded result.
    pub bound: f64,
    pub exact: fn(Float, &[Float]) -> Float,
}

const fn row(name: &'static str, bound: f64, exact: fn(Float, &[Float]) -> Float) -> Reference {
    Reference { name, bound, exact }
}

/// `lgamma` has no bound in the specification; this one is Sandhill's own, for positive arguments.
const LGAMMA_BOUND: f64 = 16.0;

pub const FUNCTIONS: &[Reference] = &[
    row("acos", 4.0, |x, _| x.acos()),
    row("acosh", 4.0, |x, _| x.acosh()),
    row("acospi", 5.0, |x, _| x.acos_pi()),
    row("asin", 4.0, |x, _| x.asin()),
    row("asinh", 4.0, |x, _| x.asinh()),
    row("asinpi", 5.0, |x, _| x.asin_pi()),
    row("atan", 5.0, |x, _| x.atan()),
    row("atan2", 6.0, |y, x| y.atan2(&x[0])),
    row("atan2pi", 6.0, |y, x| y.atan2_pi(&x[0])),
    row("atanh", 5.0, |x, _| x.atanh()),
    row("atanpi", 5.0, |x, _| x.atan_pi()),
    row("cbrt", 2.0, |x, _| x.cbrt()),
    row("ceil", 0.0, |x, _| x.ceil()),
    row("cos", 4.0, |x, _| x.cos()),
    row("cosh", 4.0, |x, _| x.cosh()),
    row("cospi", 4.0, |x, _| x.cos_pi()),
    row("erf", 16.0, |x, _| x.erf()),
    row("erfc", 16.0, |x, _| x.erfc()),
    row("exp", 3.0, |x, _| x.exp()),
    row("exp10", 3.0, |x, _| x.exp10()),
    row("exp2", 3.0, |x, _| x.exp2()),
    row("expm1", 3.0, |x, _| x.exp_m1()),
    row("fdim", 0.0, |x, y| wide(x).positive_diff(&y[0])),
    row("floor", 0.0, |x, _| x.floor()),
    row("fma", 0.0, |a, rest| wide(a).mul_add(&rest[0], &rest[1])),
    row("fmod", 0.0, |x, y| x % &y[0]),
    row("hypot", 4.0, |x, y| x.hypot(&y[0])),
    row("ldexp", 0.0, |x, n| x << integer(&n[0]).clamp(-9999, 9999)),
    row("lgamma", LGAMMA_BOUND, |x, _| x.ln_abs_gamma().0),
    row("log", 3.0, |x, _| x.ln()),
    row("log10", 3.0, |x, _| x.log10()),
    row("log1p", 2.0, |x, _| x.ln_1p()),
    row("log2", 3.0, |x, _| x.log2()),
    row("logb", 0.0, |x, _| x.abs().log2().floor()),
    row("pow", 16.0, |x, y| x.pow(&y[0])),
    row("pown", 16.0, |x, n| x.pow(&n[0])),
    row("powr", 16.0, |x, y| (x.ln() * &y[0]).exp()),
    row("remainder", 0.0, |x, y| x.remainder(&y[0])),
    row("rint", 0.0, |x, _| x.round_even()),
    row("rootn", 16.0, |x, n| rootn(x, integer(&n[0]))),
    row("round", 0.0, |x, _| x.round()),
    row("rsqrt", 2.0, |x, _| x.sqrt().recip()),
    row("sin", 4.0, |x, _| x.sin()),
    row("sinh", 4.0, |x, _| x.sinh()),
    row("sinpi", 4.0, |x, _| x.sin_pi()),
    row("sqrt", 0.0, |x, _| x.sqrt()),
    row("tan", 5.0, |x, _| x.tan()),
    row("tanh", 5.0, |x, _| x.tanh()),
    row("tanpi", 6.0, |x, _| x.tan_pi()),
    row("tgamma", 16.0, |x, _| x.gamma()),
    row("trunc", 0.0, |x, _| x.trunc()),
];

/// With room for the exact sum of any double and any product of two.
fn wide(x: Float) -> Float {
    Float::with_val(4400, x)
}

fn integer(n: &Float) -> i32 {
    n.to_i32_saturating().expect("an integer")
}

fn rootn(x: Float, n: i32) -> Float {
    if n == 0 { Float::with_val(PRECISION, Special::Nan) } else { x.root_i(n) }
}

/// The exponent of the last place of `number`, and that of the first power of two that overflows.
fn last_place(element: Element, number: &Float) -> (i32, i32) {
    let (digits, least, limit) = match element {
        Element::Half => (11, -13, 16),
        Element::Float => (24, -125, 128),
        _ => (53, -1021, 1024),
    };
    (number.get_exp().unwrap_or(0).clamp(least, limit) - digits, limit)
}

/// `exact` as a value of a floating type.
pub fn rounded(element: Element, exact: &Float, mode: Round) -> f64 {
    let (place, limit) = last_place(element, exact);
    if !exact.is_finite() {
        return exact.to_f64();
    }
    // Far past overflow, the count of steps would fill the memory.
    let steps = (exact.clone() >> place).clamp(&-1e30, &1e30);
    let (steps, _) = steps.to_integer_round(mode).expect("a finite number");
    let magnitude = Float::with_val(PRECISION, steps.abs()) << place;
    let overflow = Float::with_val(PRECISION, 1) << limit;
    let outward = if exact.is_sign_negative() { Round::Down } else { Round::Up };
    let magnitude = match mode {
        _ if magnitude < overflow => magnitude.to_f64(),
        _ if mode == Round::Nearest || mode == outward => f64::INFINITY,
        _ => (overflow - (Float::with_val(PRECISION, 1) << place)).to_f64(),
    };
    if exact.is_sign_negative() { -magnitude } else { magnitude }
}

/// The error of `got`, in units in the last place of `exact`. It is infinite for a wrong special
/// value, for a wrong sign, and for any error at all where the result `is_prescribed`.
pub fn error(element: Element, got: f64, exact: &Float, is_prescribed: bool) -> f64 {
    let nearest = rounded(element, exact, Round::Nearest);
    let is_same = is_same(got, nearest);
    if is_prescribed || !exact.is_normal() || (is_same && got.is_infinite()) {
        return if is_same { 0.0 } else { f64::INFINITY };
    }
    if got.is_nan() || got.is_sign_negative() != exact.is_sign_negative() {
        return f64::INFINITY;
    }
    let (place, limit) = last_place(element, exact);
    let overflowed = Float::with_val(PRECISION, got.signum()) << limit;
    let got = if got.is_infinite() { overflowed } else { Float::with_val(PRECISION, got) };
    ((got - exact) >> place).abs().to_f64()
}
