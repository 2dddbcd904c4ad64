//! Sines, cosines and tangents, of radians and of half turns.
//!
//! Sine and cosine both become the sine of an angle within ±π/2, so each needs one polynomial.

use super::Grade;
use super::coefficients::{COT, COTPI, PI, PI_FIXED, SIN, SINPI, TURNS_PER_RADIAN};
use super::float::{Table, two_to};
use crate::compiler::builtins::Element::{Double, Long, ULong};
use crate::compiler::builtins::Number;
use crate::compiler::builtins::expr::V;
use crate::compiler::builtins::integer::mul_hi;
use crate::compiler::builtins::table::Pointer;
use crate::compiler::ir::{Inlining, Space, Unary};
use std::f64::consts;

/// The quick forms stop where floats are a radian apart, before their polynomials run wild.
fn magnitude(x: V, grade: Grade) -> V {
    if grade == Grade::Quick { x.abs().at_most(two_to(23)) } else { x.abs() }
}

/// `x - count * part * π`.
fn subtract<'a>(x: V<'a>, count: V<'a>, part: f64, grade: Grade) -> V<'a> {
    let pieces = x.numbers(&PI);
    let used = if grade == Grade::Full { &pieces[..] } else { &pieces[..2] };
    used.iter().fold(x, |rest, piece| count.fused(-piece * part, rest))
}

/// Replaces `usual` where three pieces of π are too few for the magnitude `a`.
fn or_if_huge<'a, const N: usize>(
    usual: [V<'a>; N],
    a: V<'a>,
    grade: Grade,
    rare: impl FnOnce() -> [V<'a>; N],
) -> [V<'a>; N] {
    match grade {
        Grade::Full => a.gt(two_to(a.by_type(16, 40))).rarely(usual, rare),
        Grade::Quick => usual,
    }
}

/// A last bit past one would be within the bound, but would make a NaN of `acos(cos(x))`.
fn within_one(x: V) -> V {
    x.at_most(1.0).at_least(-1.0)
}

fn sine(angle: V) -> V {
    within_one(angle.odd_series(angle * angle, &SIN))
}

pub fn sin(x: V, grade: Grade) -> V {
    let a = magnitude(x, grade);
    let turns = a.round_times(consts::FRAC_1_PI, 0);
    let usual = subtract(a, turns.number, 1.0, grade).flipped_if_odd(turns.low_bits);
    let [angle] = or_if_huge([usual], a, grade, || [fold(a, 0)]);
    sine(angle).flipped_by(x)
}

pub fn cos(x: V, grade: Grade) -> V {
    let a = magnitude(x, grade);
    let turns = a.mad(consts::FRAC_1_PI, 0.5).round_times(1.0, 0);
    let usual = subtract(a, turns.number - 0.5, 1.0, grade).flipped_if_odd(turns.low_bits);
    let [angle] = or_if_huge([usual], a, grade, || [fold(a, 1)]);
    sine(angle)
}

pub fn tan(x: V, grade: Grade) -> V {
    let a = magnitude(x, grade);
    let quarters = a.round_times(consts::FRAC_2_PI, 0);
    let angle = subtract(a, quarters.number, 0.5, grade).flipped_if_odd(quarters.low_bits);
    let usual = [angle, (quarters.low_bits << (x.width() - 1)).lt(0)];
    let reduced = or_if_huge(usual, a, grade, || nearer_axis(fold(a, 0), fold(a, 1)));
    tangent(reduced, &COT).flipped_by(x)
}

/// From the angles whose sines are the sine and the cosine, what `tangent` takes.
fn nearer_axis<'a>(sine: V<'a>, cosine: V<'a>) -> [V<'a>; 2] {
    let is_steep = cosine.abs().lt(sine.abs());
    [is_steep.select(cosine.flipped_by(sine), sine.flipped_by(cosine)), is_steep]
}

/// The tangent of an angle within an eighth of a turn, or its cotangent where it `is_steep`.
fn tangent<'a>([angle, is_steep]: [V<'a>; 2], series: &Table) -> V<'a> {
    let adjacent = (angle * angle).polynomial(series);
    is_steep.select(adjacent, angle) / is_steep.select(angle, adjacent)
}

/// The half turns within ±1/2 whose sines are the sine and the cosine of `|x|`. Both are exact
/// wherever they are small, and their zeros are positive.
fn fold_half_turns(x: V) -> [V; 2] {
    let within_turn = (x.abs() * 0.5).rint().mad(-2.0, x.abs());
    let a = within_turn.abs();
    [a.min(1.0 - a).flipped_by(within_turn) + 0.0, 0.5 - a]
}

fn sine_of_half_turns(angle: V) -> V {
    within_one(angle * (angle * angle).polynomial(&SINPI))
}

pub fn sinpi(x: V) -> V {
    sine_of_half_turns(fold_half_turns(x)[0]).flipped_by(x)
}

pub fn cospi(x: V) -> V {
    sine_of_half_turns(fold_half_turns(x)[1])
}

pub fn tanpi(x: V) -> V {
    let [sine, cosine] = fold_half_turns(x);
    tangent(nearer_axis(sine, cosine), &COTPI).flipped_by(x)
}

/// The angle within ±π/2 with the same sine as the huge magnitude `a` plus some quarter turns.
fn fold(a: V, quarters: i64) -> V {
    let (emitter, double) = (a.emitter, Number { element: Double, lanes: 1 });
    V::join(a.split().into_iter().map(|lane| {
        let args = [lane.to(Double), emitter.constant(ULong, quarters << 62)];
        emitter.call("fold_angle", Inlining::Cold, &args, double, fold_exactly).to(a.element)
    }))
}

/// Payne and Hanek's method: of the product with 1 / 2π, only the bits after the point are formed.
/// Takes the magnitude, and a phase in units of 2^-64 turns.
fn fold_exactly<'a>(args: &[V<'a>]) -> V<'a> {
    let (a, phase) = (args[0], args[1]);
    let format = a.format();
    let digits = (a.unsigned() & format.fraction_mask()) | (1 << format.fraction);
    // Other lanes of a vector may bring small arguments, which must not lead out of the table.
    let first_bit = ((a.bits() >> format.fraction) + (64 - format.bias - format.fraction)).max(0);
    let table = a.emitter.table("turns_per_radian", &TURNS_PER_RADIAN);
    let table = Pointer::new(table, Number { element: ULong, lanes: 1 }, Space::Constant);
    let word = |index: i64| table.advanced((first_bit >> 6) + index).load(1);
    let words = [0, 1, 2, 3].map(word);
    let [top, middle, bottom] = [0, 1, 2].map(|at| shift_pair(words[at], words[at + 1], first_bit));

    let carried = mul_hi(digits, bottom);
    let low = digits * middle + carried;
    let high = digits * top + mul_hi(digits, middle) + phase;
    let high = high.unless(low.lt(carried), high + 1);

    // Doubled and read as signed, this is the distance from a multiple of π, in half turns.
    let is_odd = (high + (1 << 62)).bits().lt(0);
    let (high, low) = (shift_pair(high, low, high.constant(1)), low << 1);
    let sign = high.bits() >> 63;
    let (high, low) = (high ^ sign, low ^ sign);
    // No double lies so near a multiple of π/2 that `high` would be zero.
    let zeros = high.unary(Unary::Clz);
    let radians = mul_hi(shift_pair(high, low, zeros), high.constant(PI_FIXED)).bits_as(Long);
    let angle = radians.to(Double) * a.power_of_two((format.bias - 61) - zeros);
    angle.unless(is_odd, -angle).flipped_by(sign).unless(a.is_infinite(), f64::NAN)
}

/// The upper word after shifting two left, by `count` modulo 64.
fn shift_pair<'a>(high: V<'a>, low: V<'a>, count: V<'a>) -> V<'a> {
    (high << count) | (low >> 1 >> !count)
}
