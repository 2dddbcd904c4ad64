//! The math functions. One formula serves float and double, with coefficients of its own for each.
//!
//! The usual path has no table and no branch that lanes often take, and is only as long as the
//! specification's error bound needs. `docs/builtins.md` lists the measured errors.

mod coefficients;
mod exact;
mod exp;
mod float;
mod fma;
mod inverse_trig;
mod log;
mod power;
mod special;
mod trig;

use super::Element::{Double, Float, Int, UInt, ULong};
use super::expr::V;
use super::geometric::length;
use super::integer::WITH_SCALAR;
use super::table::Body::{self, General, One, Three, Two};
use super::table::Shape::{Each, T, Writes};
use super::table::{Call, FLOATS, INT, Row, Shape, WRITABLE};
use crate::compiler::ir::{Op, Unary};
use Grade::{Full, Quick};
use exp::{E, TEN, TWO};
pub use float::two_to;
use inverse_trig::Unit::{HalfTurns, Radians};

/// Which of a function's two formulas to use.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grade {
    Full,
    /// For floats: nearly as accurate on ordinary arguments, but with no care for extreme ones.
    Quick,
}

fn grade(x: V) -> Grade {
    if x.is_relaxed() { Quick } else { Full }
}

const fn both(names: &'static [&'static str], body: Body) -> Row {
    Row::new(names, FLOATS, body)
}

const fn single(names: &'static [&'static str], body: Body) -> Row {
    Row::new(names, &[Float], body)
}

const WITH_INT: &[&[Shape]] = &[&[T, T, Each(Int)]];
const STORES_FLOAT: &[&[Shape]] = &[&[T, T, Writes(&T, WRITABLE)]];
const STORES_INT: &[&[Shape]] = &[&[T, T, Writes(&Each(Int), WRITABLE)]];

/// Gives the first result, and stores the second through the last argument.
fn two_results<'a>(call: &Call<'a>, [given, stored]: [V<'a>; 2]) -> V<'a> {
    call.pointer(call.args.len() - 1).store(stored);
    given
}

fn sincos(x: V) -> [V; 2] {
    [trig::sin(x, grade(x)), trig::cos(x, grade(x))]
}

pub const ROWS: &[Row] = &[
    both(&["fabs"], One(|x| x.abs())),
    both(&["floor"], One(|x| x.floor())),
    both(&["ceil"], One(|x| x.unary(Unary::Ceil))),
    both(&["trunc"], One(|x| x.trunc())),
    both(&["rint"], One(|x| x.rint())),
    both(&["round"], One(exact::round)),
    both(&["copysign"], Two(|x, y| x.abs().flipped_by(y))),
    both(&["fmin"], Two(exact::fmin)).typed(WITH_SCALAR),
    both(&["fmax"], Two(exact::fmax)).typed(WITH_SCALAR),
    both(&["minmag"], Two(exact::minmag)),
    both(&["maxmag"], Two(exact::maxmag)),
    both(&["fdim"], Two(|x, y| (x - y).unless(x.le(y), 0.0))),
    both(&["nextafter"], Two(exact::nextafter)),
    both(&["mad"], Three(|a, b, c| a.ternary(Op::Mad, b, c))),
    both(&["fma"], Three(fma::fma)),
    both(&["fmod"], Two(exact::fmod)),
    both(&["remainder"], Two(|x, y| exact::remquo(x, y)[0])),
    both(&["remquo"], General(|call| two_results(call, exact::remquo(call.args[0], call.args[1]))))
        .typed(&[&[T, T, T, Writes(&Each(Int), WRITABLE)]]),
    both(&["fract"], General(|call| two_results(call, exact::fract(call.args[0]))))
        .typed(STORES_FLOAT),
    both(&["modf"], General(|call| two_results(call, exact::modf(call.args[0]))))
        .typed(STORES_FLOAT),
    both(&["frexp"], General(|call| two_results(call, exact::frexp(call.args[0]))))
        .typed(STORES_INT),
    both(&["ldexp"], Two(exact::ldexp)).typed(&[&[T, T, Each(Int)], &[T, T, INT]]),
    both(&["ilogb"], One(exact::ilogb)).typed(&[&[Each(Int), T]]),
    both(&["logb"], One(exact::logb)),
    Row::new(&["nan"], &[UInt], One(|code| exact::nan(code, Float))).typed(&[&[Each(Float), T]]),
    Row::new(&["nan"], &[ULong], One(|code| exact::nan(code, Double))).typed(&[&[Each(Double), T]]),
    both(&["sqrt"], One(|x| x.sqrt())),
    both(&["rsqrt"], One(|x| 1.0 / x.sqrt())),
    both(&["cbrt"], One(power::cbrt)),
    both(&["hypot"], Two(|x, y| length(&[x, y]))),
    both(&["pow"], Two(|x, y| power::pow(x, y, grade(x)))),
    both(&["powr"], Two(|x, y| power::powr(x, y, grade(x)))),
    both(&["pown"], Two(|x, n| power::pown(x, n, grade(x)))).typed(WITH_INT),
    both(&["rootn"], Two(|x, n| power::rootn(x, n, grade(x)))).typed(WITH_INT),
    both(&["exp"], One(|x| exp::exp(x, &E, grade(x)))),
    both(&["exp2"], One(|x| exp::exp(x, &TWO, grade(x)))),
    both(&["exp10"], One(|x| exp::exp(x, &TEN, grade(x)))),
    both(&["expm1"], One(exp::expm1)),
    both(&["sinh"], One(exp::sinh)),
    both(&["cosh"], One(exp::cosh)),
    both(&["tanh"], One(exp::tanh)),
    both(&["log"], One(log::log)),
    both(&["log2"], One(log::log2)),
    both(&["log10"], One(log::log10)),
    both(&["log1p"], One(log::log1p)),
    both(&["asinh"], One(log::asinh)),
    both(&["acosh"], One(log::acosh)),
    both(&["atanh"], One(log::atanh)),
    both(&["sin"], One(|x| trig::sin(x, grade(x)))),
    both(&["cos"], One(|x| trig::cos(x, grade(x)))),
    both(&["tan"], One(|x| trig::tan(x, grade(x)))),
    both(&["sincos"], General(|call| two_results(call, sincos(call.args[0])))).typed(STORES_FLOAT),
    both(&["sinpi"], One(trig::sinpi)),
    both(&["cospi"], One(trig::cospi)),
    both(&["tanpi"], One(trig::tanpi)),
    both(&["asin"], One(|x| inverse_trig::asin(x, Radians))),
    both(&["acos"], One(|x| inverse_trig::acos(x, Radians))),
    both(&["atan"], One(|x| inverse_trig::atan(x, Radians))),
    both(&["atan2"], Two(|y, x| inverse_trig::atan2(y, x, Radians))),
    both(&["asinpi"], One(|x| inverse_trig::asin(x, HalfTurns))),
    both(&["acospi"], One(|x| inverse_trig::acos(x, HalfTurns))),
    both(&["atanpi"], One(|x| inverse_trig::atan(x, HalfTurns))),
    both(&["atan2pi"], Two(|y, x| inverse_trig::atan2(y, x, HalfTurns))),
    both(&["erf"], One(special::erf)),
    both(&["erfc"], One(special::erfc)),
    both(&["tgamma"], One(special::tgamma)),
    both(&["lgamma"], One(|x| special::lgamma(x)[0])),
    both(&["lgamma_r"], General(|call| two_results(call, special::lgamma(call.args[0]))))
        .typed(STORES_INT),
    single(&["half_divide", "native_divide"], Two(|x, y| x / y)),
    single(&["half_recip", "native_recip"], One(|x| 1.0 / x)),
    single(&["half_sqrt", "native_sqrt"], One(|x| x.sqrt())),
    single(&["half_rsqrt", "native_rsqrt"], One(|x| 1.0 / x.sqrt())),
    single(&["half_log", "native_log"], One(log::log)),
    single(&["half_log2", "native_log2"], One(log::log2)),
    single(&["half_log10", "native_log10"], One(log::log10)),
    single(&["half_powr", "native_powr"], Two(|x, y| power::powr(x, y, Quick))),
    single(&["half_exp", "native_exp"], One(|x| exp::exp(x, &E, Quick))),
    single(&["half_exp2", "native_exp2"], One(|x| exp::exp(x, &TWO, Quick))),
    single(&["half_exp10", "native_exp10"], One(|x| exp::exp(x, &TEN, Quick))),
    single(&["half_sin"], One(|x| trig::sin(x, Full))),
    single(&["native_sin"], One(|x| trig::sin(x, Quick))),
    single(&["half_cos"], One(|x| trig::cos(x, Full))),
    single(&["native_cos"], One(|x| trig::cos(x, Quick))),
    single(&["half_tan"], One(|x| trig::tan(x, Full))),
    single(&["native_tan"], One(|x| trig::tan(x, Quick))),
];
