//! The integer functions, and `min`, `max` and `clamp` for all types.

use super::Element::{Int, UInt};
use super::expr::V;
use super::table::Body::{General, One, Three, Two};
use super::table::Shape::{Doubled, Lane, T, Unsigned};
use super::table::{Call, INTEGERS, NUMBERS, Row, Shape};
use crate::compiler::ir::{Binary, Unary};

pub const WITH_SCALAR: &[&[Shape]] = &[&[T, T, T], &[T, T, Lane]];

pub const ROWS: &[Row] = &[
    Row::new(&["min"], NUMBERS, Two(|x, y| y.min(x))).typed(WITH_SCALAR),
    Row::new(&["max"], NUMBERS, Two(|x, y| y.max(x))).typed(WITH_SCALAR),
    Row::new(&["clamp"], NUMBERS, Three(|x, low, high| x.clamp(low, high)))
        .typed(&[&[T, T, T, T], &[T, T, Lane, Lane]]),
    Row::new(&["abs"], INTEGERS, One(|x| if x.element.is_unsigned() { x } else { x.max(-x) }))
        .typed(&[&[Unsigned, T]]),
    Row::new(&["abs_diff"], INTEGERS, Two(|x, y| x.max(y) - x.min(y))).typed(&[&[Unsigned, T, T]]),
    Row::new(&["add_sat"], INTEGERS, Two(add_sat)),
    Row::new(&["sub_sat"], INTEGERS, Two(sub_sat)),
    Row::new(&["hadd"], INTEGERS, Two(hadd)),
    Row::new(&["rhadd"], INTEGERS, Two(rhadd)),
    Row::new(&["clz"], INTEGERS, One(clz)),
    Row::new(&["ctz"], INTEGERS, One(ctz)),
    Row::new(&["popcount"], INTEGERS, One(|x| own_bits(x).unary(Unary::Popcount))),
    Row::new(&["mul_hi"], INTEGERS, Two(mul_hi)),
    Row::new(&["mad_hi"], INTEGERS, Three(|a, b, c| mul_hi(a, b) + c)),
    Row::new(&["mad_sat"], INTEGERS, Three(mad_sat)),
    Row::new(&["rotate"], INTEGERS, Two(rotate)),
    Row::new(&["upsample"], INTEGERS.split_at(6).0, General(upsample))
        .typed(&[&[Doubled, T, Unsigned]]),
    Row::new(&["mul24"], &[Int, UInt], Two(|x, y| x * y)),
    Row::new(&["mad24"], &[Int, UInt], Three(|x, y, z| x * y + z)),
];

/// A sum or product of two such values fits the 32 bits in which they are held.
fn is_narrow(x: V) -> bool {
    x.width() < 32
}

/// Without the sign extension of a narrow type.
fn own_bits(x: V) -> V {
    x.wrapped_to(x.unsigned().element)
}

/// Brings the result of arithmetic on a narrow type into its range.
fn saturate(x: V) -> V {
    let (least, greatest) = x.element.range();
    x.clamp(least as i64, greatest as i64)
}

/// The end of a signed type's range that has the sign of `x`.
fn extreme(x: V) -> V {
    let greatest = x.constant(x.element.range().1 as i64);
    greatest.unless(x.lt(0), !greatest)
}

pub fn add_sat<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    if is_narrow(x) {
        saturate(x + y)
    } else if x.element.is_unsigned() {
        x.min(!y) + y
    } else {
        let sum = x + y;
        sum.unless(((sum ^ x) & (sum ^ y)).lt(0), extreme(x))
    }
}

fn sub_sat<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    if x.element.is_unsigned() {
        x.max(y) - y
    } else if is_narrow(x) {
        saturate(x - y)
    } else {
        let difference = x - y;
        difference.unless(((x ^ y) & (x ^ difference)).lt(0), extreme(x))
    }
}

fn hadd<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    if is_narrow(x) { (x + y) >> 1 } else { (x & y) + ((x ^ y) >> 1) }
}

fn rhadd<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    if is_narrow(x) { (x + y + 1) >> 1 } else { (x | y) - ((x ^ y) >> 1) }
}

fn clz(x: V) -> V {
    own_bits(x).unary(Unary::Clz) - (32 - x.width()).max(0)
}

fn ctz(x: V) -> V {
    if is_narrow(x) { x | (1 << x.width()) } else { x }.unary(Unary::Ctz)
}

pub fn mul_hi<'a>(x: V<'a>, y: V<'a>) -> V<'a> {
    if is_narrow(x) {
        return (x * y) >> x.width();
    }
    x.binary(if x.element.is_unsigned() { Binary::MulHiU } else { Binary::MulHiS }, y)
}

fn mad_sat<'a>(a: V<'a>, b: V<'a>, c: V<'a>) -> V<'a> {
    let product = a * b;
    let low = product + c;
    if is_narrow(a) {
        return saturate(low);
    }
    let high = mul_hi(a, b);
    let high = high.unless(low.unsigned().lt(product), high + 1);
    if a.element.is_unsigned() {
        return low.unless(high.ne(0), -1);
    }
    let sign = a.width() - 1;
    let high = high + (c >> sign);
    low.unless(high.ne(low >> sign), extreme(high))
}

fn rotate<'a>(x: V<'a>, count: V<'a>) -> V<'a> {
    if !is_narrow(x) {
        return x.binary(Binary::Rotl, count);
    }
    let raised = own_bits(x) << (count & (x.width() - 1));
    raised | (raised >> x.width())
}

fn upsample<'a>(call: &Call<'a>) -> V<'a> {
    let [high, low] = [0, 1].map(|index| call.args[index].to(call.result().element));
    (high << call.args[0].width()) | low
}
