//! Integer division that never traps, and that avoids the divider where it can.

use super::expand::lane_by_lane;
use crate::compiler::ir::{Binary, Builder, Cast, Compare, Op, Scalar, Unary, Value};
use Binary::*;

/// Raises a reciprocal by more than its rounding can lose, and too little to reach the next integer.
const NUDGE: f64 = 1.0 + 1.0 / (1u64 << 40) as f64;

pub fn divide(b: &mut Builder, op: Binary, x: Value, divisor: Value) -> Value {
    let Some([shared]) = b.function.operands(divisor, Op::Splat) else {
        return in_general(b, op, x, divisor);
    };
    // Strides in reductions and sorts, and the sizes of groups, tend to be powers of two.
    let below = b.binary_with(Add, shared, -1);
    let (other_bits, zero) = (b.binary(And, shared, below), b.int(b.ty(shared), 0));
    let tests = [(Compare::Eq, other_bits), (Compare::LtS, shared)];
    let [is_one_bit, is_positive] = tests.map(|(test, value)| b.compare(test, zero, value));
    let is_power = b.binary(And, is_one_bit, is_positive);
    b.if_else(
        is_power,
        |b| [by_power_of_two(b, op, x, shared)].into(),
        |b| [in_general(b, op, x, divisor)].into(),
    )[0]
}

/// `power` is a positive scalar.
fn by_power_of_two(b: &mut Builder, op: Binary, x: Value, power: Value) -> Value {
    let (ty, is_signed) = (b.ty(x), matches!(op, DivS | RemS));
    let scalars = [b.binary_with(Add, power, -1), b.unary(Unary::Ctz, power)];
    let [low_bits, count] = scalars.map(|scalar| b.splat(scalar, ty.lanes));
    let is_never_negative = !is_signed || b.function[x].facts.is_natural();
    let sign = if is_never_negative {
        b.int(ty, 0)
    } else {
        b.binary_with(ShrS, x, i64::from(ty.scalar.bits()) - 1)
    };
    let bias = b.binary(And, sign, low_bits);
    let biased = b.binary(Add, x, bias);
    if matches!(op, DivS | DivU) {
        return b.binary(if is_signed { ShrS } else { ShrU }, biased, count);
    }
    let rest = b.binary(And, biased, low_bits);
    b.binary(Sub, rest, bias)
}

fn in_general(b: &mut Builder, op: Binary, x: Value, divisor: Value) -> Value {
    let ty = b.ty(x);
    let (signed, is_remainder) = (matches!(op, DivS | RemS), matches!(op, RemS | RemU));
    let (quotient, divisor) = match b.function.bits(divisor) {
        // Folding deals with these.
        Some(0 | 1) => return b.binary(op, x, divisor),
        Some(bits) if signed && bits == ty.scalar.ones() => return b.binary(op, x, divisor),
        Some(bits) if !signed && bits.is_power_of_two() => return b.binary(op, x, divisor),
        Some(bits) if signed => (by_signed_constant(b, x, ty.scalar.signed(bits)), divisor),
        Some(bits) => (by_unsigned_constant(b, x, bits, ty.scalar.bits()), divisor),
        None if ty.is_vector() && ty.scalar == Scalar::I64 => {
            return lane_by_lane(b, &[x, divisor], |b, lanes| divide(b, op, lanes[0], lanes[1]));
        }
        None => {
            let shared = b.function.operands(divisor, Op::Splat).map_or(divisor, |[one]| one);
            let divisor = replace_with_one(b, shared, 0);
            if !ty.is_vector() {
                return by_hardware(b, op, x, divisor);
            }
            let everywhere = if b.ty(divisor) == ty { divisor } else { b.splat(divisor, ty.lanes) };
            (through_doubles(b, x, divisor, signed), everywhere)
        }
    };
    if !is_remainder {
        return quotient;
    }
    let whole = b.binary(Mul, quotient, divisor);
    b.binary(Sub, x, whole)
}

fn replace_with_one(b: &mut Builder, divisor: Value, bad: i64) -> Value {
    let (is_bad, one) = (b.compare_with(Compare::Eq, divisor, bad), b.int(b.ty(divisor), 1));
    b.select(is_bad, one, divisor)
}

fn by_hardware(b: &mut Builder, op: Binary, x: Value, divisor: Value) -> Value {
    if matches!(op, DivU | RemU) {
        return b.binary(op, x, divisor);
    }
    let tame = replace_with_one(b, divisor, -1);
    let result = b.binary(op, x, tame);
    if op == RemS {
        return result;
    }
    let (was_minus_one, negated) = (b.compare_with(Compare::Eq, divisor, -1), b.negate(result));
    b.select(was_minus_one, negated, result)
}

/// A double holds the quotient of 32-bit integers closely enough to truncate it. The divisor may be
/// a scalar.
fn through_doubles(b: &mut Builder, x: Value, divisor: Value, signed: bool) -> Value {
    let is_natural = b.function[x].facts.is_natural();
    let [x, divisor] = [x, divisor].map(|value| match signed {
        true => b.cast(Cast::SignedToFloat, value, Scalar::F64),
        false => super::expand::unsigned_to_float(b, value, Scalar::F64),
    });
    let quotient = if b.ty(divisor).is_vector() {
        b.binary(FDiv, x, divisor)
    } else {
        let nudge = b.float(b.ty(divisor), NUDGE);
        let reciprocal = b.binary(FDiv, nudge, divisor);
        let everywhere = b.splat(reciprocal, b.ty(x).lanes);
        b.binary(FMul, x, everywhere)
    };
    if signed || is_natural {
        return b.cast(Cast::FloatToSigned, quotient, Scalar::I32);
    }
    let (whole, middle) = (b.unary(Unary::Floor, quotient), b.float(b.ty(x), 2f64.powi(31)));
    let centred = b.binary(FSub, whole, middle);
    let centred = b.cast(Cast::FloatToSigned, centred, Scalar::I32);
    b.binary_with(Xor, centred, i32::MIN.into())
}

fn by_signed_constant(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let width = b.ty(x).scalar.bits();
    let sign = b.binary_with(ShrS, x, i64::from(width) - 1);
    let with_sign = |b: &mut Builder, value: Value| {
        let flipped = b.binary(Xor, value, sign);
        b.binary(Sub, flipped, sign)
    };
    let size = divisor.unsigned_abs();
    let quotient = if size.is_power_of_two() {
        let bias = b.binary_with(And, sign, (size - 1) as i64);
        let biased = b.binary(Add, x, bias);
        b.binary_with(ShrS, biased, size.ilog2().into())
    } else {
        let magnitude = with_sign(b, x);
        let quotient = by_unsigned_constant(b, magnitude, size, width - 1);
        with_sign(b, quotient)
    };
    if divisor < 0 { b.negate(quotient) } else { quotient }
}

/// Granlund and Montgomery's multiplication by a rounded-up reciprocal, for `x <= 2^bits`.
fn by_unsigned_constant(b: &mut Builder, x: Value, divisor: u64, bits: u32) -> Value {
    let (facts, width) = (b.function[x].facts, b.ty(x).scalar.bits());
    let bits = if facts.is_natural() { 64 - facts.high.leading_zeros() } else { bits };
    let log = u128::from(divisor).next_power_of_two().ilog2();
    let reciprocal = |shift: u32| (1u128 << shift).div_ceil(divisor.into()) as i64;
    if 2 * bits < width && bits + log < width {
        let product = b.binary_with(Mul, x, reciprocal(bits + log));
        return b.binary_with(ShrU, product, (bits + log).into());
    }
    let mut high = |factor: i64| {
        let factor = b.int(b.ty(x), factor);
        b.binary(MulHiU, x, factor)
    };
    let scaled = if bits < width {
        high(reciprocal(width - 1 + log))
    } else {
        // The reciprocal needs one bit more than a lane has, so its top bit is added apart.
        let excess = (1u128 << log) - u128::from(divisor);
        let part = high(((excess << width) / u128::from(divisor) + 1) as i64);
        let rest = b.binary(Sub, x, part);
        let half = b.binary_with(ShrU, rest, 1);
        b.binary(Add, half, part)
    };
    b.binary_with(ShrU, scaled, i64::from(log) - 1)
}
