//! The math functions. One formula serves float and double, with coefficients of its own for each.
//! Halves are computed as floats, but for the few functions that depend on their format.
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

use super::Element::{Double, Float, Half, Int, UInt, ULong, UShort};
use super::expr::V;
use super::geometric::length;
use super::integer::WITH_SCALAR;
use super::table::Body::{self, General, One, Three, Two};
use super::table::Shape::{Each, T, Writes};
use super::table::{Call, FLOATS, INT, Row, Shape, WRITABLE};
use crate::compiler::ir::Unary;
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

const fn floats(names: &'static [&'static str], body: Body) -> Row {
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
    floats(&["fabs"], One(|x| x.abs())),
    floats(&["floor"], One(|x| x.floor())),
    floats(&["ceil"], One(|x| x.unary(Unary::Ceil))),
    floats(&["trunc"], One(|x| x.trunc())),
    floats(&["rint"], One(|x| x.rint())),
    floats(&["round"], One(exact::round)),
    floats(&["copysign"], Two(|x, y| x.abs().flipped_by(y))),
    floats(&["fmin"], Two(exact::fmin)).typed(WITH_SCALAR),
    floats(&["fmax"], Two(exact::fmax)).typed(WITH_SCALAR),
    floats(&["minmag"], Two(exact::minmag)),
    floats(&["maxmag"], Two(exact::maxmag)),
    floats(&["fdim"], Two(|x, y| (x - y).unless(x.le(y), 0.0))),
    floats(&["nextafter"], Two(exact::nextafter)).keeping_halves(),
    floats(&["mad"], Three(fma::mad)),
    floats(&["fma"], Three(fma::fma)).keeping_halves(),
    floats(&["fmod"], Two(exact::fmod)),
    floats(&["remainder"], Two(|x, y| exact::remquo(x, y)[0])),
    floats(
        &["remquo"],
        General(|call| two_results(call, exact::remquo(call.args[0], call.args[1]))),
    )
    .typed(&[&[T, T, T, Writes(&Each(Int), WRITABLE)]]),
    floats(&["fract"], General(|call| two_results(call, exact::fract(call.args[0]))))
        .typed(STORES_FLOAT)
        .keeping_halves(),
    floats(&["modf"], General(|call| two_results(call, exact::modf(call.args[0]))))
        .typed(STORES_FLOAT),
    floats(&["frexp"], General(|call| two_results(call, exact::frexp(call.args[0]))))
        .typed(STORES_INT),
    floats(&["ldexp"], Two(exact::ldexp)).typed(&[&[T, T, Each(Int)], &[T, T, INT]]),
    floats(&["ilogb"], One(exact::ilogb)).typed(&[&[Each(Int), T]]),
    floats(&["logb"], One(exact::logb)),
    Row::new(&["nan"], &[UShort], One(|code| exact::nan(code, Half))).typed(&[&[Each(Half), T]]),
    Row::new(&["nan"], &[UInt], One(|code| exact::nan(code, Float))).typed(&[&[Each(Float), T]]),
    Row::new(&["nan"], &[ULong], One(|code| exact::nan(code, Double))).typed(&[&[Each(Double), T]]),
    floats(&["sqrt"], One(|x| x.sqrt())),
    floats(&["rsqrt"], One(|x| 1.0 / x.sqrt())),
    floats(&["cbrt"], One(power::cbrt)),
    floats(&["hypot"], Two(|x, y| length(&[x, y]))),
    floats(&["pow"], Two(|x, y| power::pow(x, y, grade(x)))),
    floats(&["powr"], Two(|x, y| power::powr(x, y, grade(x)))),
    floats(&["pown"], Two(|x, n| power::pown(x, n, grade(x)))).typed(WITH_INT),
    floats(&["rootn"], Two(|x, n| power::rootn(x, n, grade(x)))).typed(WITH_INT),
    floats(&["exp"], One(|x| exp::exp(x, &E, grade(x)))),
    floats(&["exp2"], One(|x| exp::exp(x, &TWO, grade(x)))),
    floats(&["exp10"], One(|x| exp::exp(x, &TEN, grade(x)))),
    floats(&["expm1"], One(exp::expm1)),
    floats(&["sinh"], One(exp::sinh)),
    floats(&["cosh"], One(exp::cosh)),
    floats(&["tanh"], One(exp::tanh)),
    floats(&["log"], One(log::log)),
    floats(&["log2"], One(log::log2)),
    floats(&["log10"], One(log::log10)),
    floats(&["log1p"], One(log::log1p)),
    floats(&["asinh"], One(log::asinh)),
    floats(&["acosh"], One(log::acosh)),
    floats(&["atanh"], One(log::atanh)),
    floats(&["sin"], One(|x| trig::sin(x, grade(x)))),
    floats(&["cos"], One(|x| trig::cos(x, grade(x)))),
    floats(&["tan"], One(|x| trig::tan(x, grade(x)))),
    floats(&["sincos"], General(|call| two_results(call, sincos(call.args[0]))))
        .typed(STORES_FLOAT),
    floats(&["sinpi"], One(trig::sinpi)),
    floats(&["cospi"], One(trig::cospi)),
    floats(&["tanpi"], One(trig::tanpi)),
    floats(&["asin"], One(|x| inverse_trig::asin(x, Radians))),
    floats(&["acos"], One(|x| inverse_trig::acos(x, Radians))),
    floats(&["atan"], One(|x| inverse_trig::atan(x, Radians))),
    floats(&["atan2"], Two(|y, x| inverse_trig::atan2(y, x, Radians))),
    floats(&["asinpi"], One(|x| inverse_trig::asin(x, HalfTurns))),
    floats(&["acospi"], One(|x| inverse_trig::acos(x, HalfTurns))),
    floats(&["atanpi"], One(|x| inverse_trig::atan(x, HalfTurns))),
    floats(&["atan2pi"], Two(|y, x| inverse_trig::atan2(y, x, HalfTurns))),
    floats(&["erf"], One(special::erf)),
    floats(&["erfc"], One(special::erfc)),
    floats(&["tgamma"], One(special::tgamma)),
    floats(&["lgamma"], One(|x| special::lgamma(x)[0])),
    floats(&["lgamma_r"], General(|call| two_results(call, special::lgamma(call.args[0]))))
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
