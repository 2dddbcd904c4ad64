//! Writes the operations that a back end lacks, or that could trap, in terms of others.

use super::{Addresses, calls, divide};
use crate::compiler::ir::{
    Access, Args, Atomic, Binary, Builder, Cast, Compare, Function, Op, Scalar,
};
use crate::compiler::ir::{Space, Type, Unary, Value};
use crate::compiler::opt::copy::replace;
use crate::compiler::target::Vectors;
use Binary::*;

fn needs_expanding(
    function: &Function,
    op: Op,
    ty: Type,
    args: &[Value],
    vectors: Vectors,
) -> bool {
    let has_wide_integer =
        || ty.scalar == Scalar::I64 || function[args[0]].ty.scalar == Scalar::I64;
    match op {
        Op::Binary(op) if op.is_division() => true,
        Op::Address(_) | Op::Service(_) | Op::Peek => true,
        Op::Cast(Cast::UnsignedToFloat) => function[args[0]].ty != Type::I32,
        Op::Call(_) => !calls::is_direct(&function.types_of(args), ty),
        Op::Atomic(_, Space::Local | Space::Private) => true,
        Op::Atomic(op, _) => {
            !matches!(op, Atomic::Add | Atomic::Exchange | Atomic::CompareExchange)
        }
        Op::Cast(Cast::HalfToFloat | Cast::FloatToHalf) => vectors != Vectors::Avx2,
        _ if !ty.is_vector() => false,
        Op::Unary(Unary::Clz | Unary::Ctz) => true,
        Op::Unary(Unary::Popcount) => vectors != Vectors::Avx2,
        Op::Cast(Cast::SignedToFloat | Cast::FloatToSigned) => has_wide_integer(),
        Op::Binary(Rotl) => function.bits(args[1]).is_none(),
        Op::Binary(Shl | ShrS | ShrU) => {
            vectors != Vectors::Avx2 && !matches!(function[args[1]].op, Op::Const(_) | Op::Splat)
        }
        _ => false,
    }
}

pub fn is_needed(function: &Function, vectors: Vectors) -> bool {
    function
        .insts()
        .map(|value| &function[value])
        .any(|inst| needs_expanding(function, inst.op, inst.ty, &inst.args, vectors))
}

pub fn expand(function: &Function, vectors: Vectors, addresses: &dyn Addresses) -> Function {
    let mut buffer = None;
    replace(function, |b, value, args| {
        let (op, ty) = (function[value].op, function[value].ty);
        if !needs_expanding(&b.function, op, ty, args, vectors) {
            return None;
        }
        Some(match op {
            Op::Address(name) => b.constant(ty, addresses.of_global(&function.symbols[name])),
            Op::Peek => b.load(ty, Access::new(Space::Constant), args[0]),
            Op::Service(service) => {
                let target = b.constant(Type::I64, addresses.of_service(service));
                b.emit(
                    op,
                    ty,
                    &std::iter::once(target).chain(args.iter().copied()).collect::<Args>(),
                )
            }
            Op::Call(_) => {
                let call = b.import(function, op);
                calls::call_through_memory(b, &mut buffer, call, ty, args)
            }
            Op::Atomic(op, space) => atomic(b, op, space, args),
            _ => arithmetic(b, op, ty, args, vectors),
        })
    })
}

/// Emits an operation, expanded if it has to be.
fn arithmetic(b: &mut Builder, op: Op, ty: Type, args: &[Value], vectors: Vectors) -> Value {
    let x = args[0];
    let is_constant = |b: &Builder, value: Value| b.function.bits(value).is_some();

    match op {
        _ if !needs_expanding(&b.function, op, ty, args, vectors)
            || args.iter().all(|&arg| is_constant(b, arg)) =>
        {
            b.emit(op, ty, args)
        }
        Op::Binary(op) if op.is_division() => divide::divide(b, op, x, args[1]),
        Op::Binary(Rotl) => {
            let back = b.negate(args[1]);
            let [up, down] = [(Shl, args[1]), (ShrU, back)]
                .map(|(op, count)| arithmetic(b, Op::Binary(op), ty, &[x, count], vectors));
            b.binary(Or, up, down)
        }
        Op::Unary(op) => count_bits(b, op, x, vectors),
        Op::Cast(Cast::UnsignedToFloat) => unsigned_to_float(b, x, ty.scalar),
        Op::Cast(Cast::SignedToFloat) if ty.scalar == Scalar::F64 => longs_to_doubles(b, x, true),
        Op::Cast(Cast::HalfToFloat) => half_to_float(b, x),
        Op::Cast(Cast::FloatToHalf) => float_to_half(b, x),
        _ => lane_by_lane(b, args, |b, lanes| b.emit(op, ty.element(), lanes)),
    }
}

pub fn lane_by_lane(
    b: &mut Builder,
    args: &[Value],
    mut scalar: impl FnMut(&mut Builder, &[Value]) -> Value,
) -> Value {
    let lanes = 0..b.ty(args[0]).lanes;
    let one = |lane| {
        let operands: Args = args.iter().map(|&arg| b.extract(arg, lane)).collect();
        scalar(b, &operands)
    };

    let results: Args = lanes.map(one).collect();
    b.build(&results)
}

/// What an atomic operation stores in place of `old`.
fn updated(b: &mut Builder, op: Atomic, old: Value, operands: &[Value]) -> Value {
    match op.binary() {
        Some(combine) => b.binary(combine, old, operands[0]),
        None if let Some(combine) = op.float_binary() => {
            let bits = b.ty(old).scalar;
            let [old, operand] =
                [old, operands[0]].map(|it| b.cast(Cast::Bits, it, bits.as_float()));
            let mut new = b.binary(combine, operand, old);
            if op != Atomic::FAdd {
                let is_nan = b.compare(Compare::FNe, old, old);
                new = b.select(is_nan, operand, new);
            }
            b.cast(Cast::Bits, new, bits)
        }
        None if op == Atomic::Exchange => operands[0],
        None => {
            let is_expected = b.compare(Compare::Eq, old, operands[0]);
            b.select(is_expected, operands[1], old)
        }
    }
}

fn atomic(b: &mut Builder, op: Atomic, space: Space, args: &[Value]) -> Value {
    let (pointer, operand, ty) = (args[0], args[1], b.ty(args[1]));
    let access = Access::new(space);
    if matches!(space, Space::Local | Space::Private) {
        // Only one thread ever reaches this memory.
        let old = b.load(ty, access, pointer);
        let new = updated(b, op, old, &args[1..]);
        b.store(access, pointer, new);
        return old;
    }
    if op == Atomic::Sub {
        let negated = b.negate(operand);
        return b.emit(Op::Atomic(Atomic::Add, space), ty, &[pointer, negated]);
    }
    let first = b.load(ty, Access { volatile: true, ..access }, pointer);
    let attempt = |b: &mut Builder, seen: &[Value]| {
        let new = updated(b, op, seen[0], &args[1..]);
        // An update that changes nothing need not take the cache line from other cores.
        let changes = b.compare(Compare::Ne, new, seen[0]);
        let exchange = |b: &mut Builder| {
            [b.emit(Op::Atomic(Atomic::CompareExchange, space), ty, &[pointer, seen[0], new])]
                .into()
        };
        let found = b.if_else(changes, exchange, |_| seen.into());
        (b.compare(Compare::Ne, found[0], seen[0]), found)
    };
    b.repeat(&[first], attempt)[0]
}

fn count_bits(b: &mut Builder, op: Unary, x: Value, vectors: Vectors) -> Value {
    let width = i64::from(b.ty(x).scalar.bits());
    let doubling = |from: i64| {
        std::iter::successors(Some(from), |count| Some(2 * count))
            .take_while(move |&count| count < width)
    };
    let combine_shifted = |b: &mut Builder, op: Binary, x: Value, count: i64| {
        let shifted = b.binary_with(ShrU, x, count);
        b.binary(op, x, shifted)
    };
    let mut x = match op {
        Unary::Clz if width == 32 => {
            // The count is in the exponent. With the bit 8 below the top one clear, no rounding
            // reaches it; the sign bit makes the difference negative.
            let below = b.binary_with(ShrU, x, 8);
            let kept = b.not(below);
            let kept = b.binary(And, x, kept);
            let float = b.cast(Cast::SignedToFloat, kept, Scalar::F32);
            let bits = b.cast(Cast::Bits, float, Scalar::I32);
            let (exponent, top) = (b.binary_with(ShrU, bits, 23), b.int(b.ty(x), 127 + 31));
            let count = b.binary(Sub, top, exponent);
            let count = b.binary_with(MaxS, count, 0);
            return b.binary_with(MinS, count, 32);
        }
        Unary::Clz => {
            let smeared = doubling(1).fold(x, |x, count| combine_shifted(b, Or, x, count));
            b.not(smeared)
        }
        Unary::Ctz => {
            let (below, inverted) = (b.binary_with(Add, x, -1), b.not(x));
            b.binary(And, below, inverted)
        }
        _ => x,
    };
    if vectors == Vectors::Avx2 {
        return b.unary(Unary::Popcount, x);
    }
    for (count, mask) in [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333)] {
        let shifted = b.binary_with(ShrU, x, count);
        let [low, high] = [x, shifted].map(|side| b.binary_with(And, side, mask));
        x = b.binary(Add, low, high);
    }
    let nibbles = combine_shifted(b, Add, x, 4);
    let bytes = b.binary_with(And, nibbles, 0x0f0f_0f0f_0f0f_0f0f);
    let total = doubling(8).fold(bytes, |x, count| combine_shifted(b, Add, x, count));
    b.binary_with(And, total, 0x7f)
}

pub fn unsigned_to_float(b: &mut Builder, x: Value, to: Scalar) -> Value {
    let ty = b.ty(x);
    let to_float = |b: &mut Builder, x: Value| b.cast(Cast::SignedToFloat, x, to);
    match ty.scalar {
        Scalar::I64 if ty.is_vector() && to == Scalar::F64 => longs_to_doubles(b, x, false),
        Scalar::I64 if ty.is_vector() => {
            lane_by_lane(b, &[x], |b, lane| unsigned_to_float(b, lane[0], to))
        }
        Scalar::I32 if !ty.is_vector() => b.cast(Cast::UnsignedToFloat, x, to),
        _ if b.function[x].facts.is_natural() => to_float(b, x),
        Scalar::I64 => {
            // Halving keeps the lowest bit, so that the one rounding still sees it.
            let (half, odd) = (b.binary_with(ShrU, x, 1), b.binary_with(And, x, 1));
            let half = b.binary(Or, half, odd);
            let [half, direct] = [half, x].map(|value| to_float(b, value));
            let (doubled, is_large) =
                (b.binary(FAdd, half, half), b.compare_with(Compare::LtS, x, 0));
            b.select(is_large, doubled, direct)
        }
        _ if to == Scalar::F64 => {
            let centred = b.binary_with(Xor, x, i32::MIN.into());
            let (centred, middle) =
                (to_float(b, centred), b.float(ty.with_scalar(to), 2f64.powi(31)));
            b.binary(FAdd, centred, middle)
        }
        _ => {
            let (high, low) = (b.binary_with(ShrU, x, 16), b.binary_with(And, x, 0xffff));
            let [high, low] = [high, low].map(|half| to_float(b, half));
            let scale = b.float(ty.with_scalar(to), 65536.0);
            let high = b.binary(FMul, high, scale);
            b.binary(FAdd, high, low)
        }
    }
}

/// Each half goes into the mantissa of a power of two. Taking the powers away is exact, so only the
/// sum of the halves rounds.
fn longs_to_doubles(b: &mut Builder, x: Value, signed: bool) -> Value {
    let [high_unit, low_unit] = [84, 52].map(|power| 2f64.powi(power));
    let sign = if signed { 1 << 31 } else { 0 };
    let (high, low) = (b.binary_with(ShrU, x, 32), b.binary_with(And, x, u32::MAX.into()));
    let [high, low] =
        [(high, high_unit.to_bits() | sign), (low, low_unit.to_bits())].map(|(half, unit)| {
            let bits = b.binary_with(Xor, half, unit as i64);
            b.cast(Cast::Bits, bits, Scalar::F64)
        });
    let excess = b.float(b.ty(high), high_unit + low_unit + (sign << 32) as f64);
    let high = b.binary(FSub, high, excess);
    b.binary(FAdd, high, low)
}

fn half_to_float(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.binary_with(And, x, 0x7fff);
    let raised = b.binary_with(Shl, magnitude, 13);
    let (tiny, scale) = (
        b.cast(Cast::Bits, raised, Scalar::F32),
        b.float(b.ty(x).with_scalar(Scalar::F32), 2f64.powi(112)),
    );
    let scaled = b.binary(FMul, tiny, scale);
    let (finite, special) =
        (b.cast(Cast::Bits, scaled, Scalar::I32), b.binary_with(Or, raised, 0x7f80_0000));
    let (is_number, quiet) =
        (b.compare_with(Compare::LeS, magnitude, 0x7c00), b.binary_with(Or, special, 0x40_0000));
    let special = b.select(is_number, special, quiet);
    let is_finite = b.compare_with(Compare::LtS, magnitude, 0x7c00);
    let unsigned = b.select(is_finite, finite, special);
    let sign = b.binary_with(And, x, 0x8000);
    let sign = b.binary_with(Shl, sign, 16);
    let bits = b.binary(Or, unsigned, sign);
    b.cast(Cast::Bits, bits, Scalar::F32)
}

fn float_to_half(b: &mut Builder, x: Value) -> Value {
    let (bits, size) = (b.cast(Cast::Bits, x, Scalar::I32), b.unary(Unary::FAbs, x));
    let (ty, magnitude) = (b.ty(bits), b.cast(Cast::Bits, size, Scalar::I32));
    // Adding one half leaves a subnormal half's bits, rounded, at the bottom of the float.
    let one_half = b.float(b.ty(x), 0.5);
    let aligned = b.binary(FAdd, size, one_half);
    let aligned = b.cast(Cast::Bits, aligned, Scalar::I32);
    let subnormal = b.binary_with(Sub, aligned, 0.5f32.to_bits().into());
    let kept = b.binary_with(ShrU, magnitude, 13);
    let odd = b.binary_with(And, kept, 1);
    let rounded = b.binary(Add, magnitude, odd);
    let rebiased = b.binary_with(Add, rounded, 0xfff - (112 << 23));
    let payload = b.binary_with(And, kept, 0x3ff);
    let mut result = b.binary_with(Or, payload, 0x7e00);
    let (normal, infinity) = (b.binary_with(ShrU, rebiased, 13), b.int(ty, 0x7c00));
    for (below, value) in [(0x7f80_0001, infinity), (0x4780_0000, normal), (0x3880_0000, subnormal)]
    {
        let applies = b.compare_with(Compare::LtS, magnitude, below);
        result = b.select(applies, value, result);
    }
    let sign = b.binary_with(ShrU, bits, 16);
    let sign = b.binary_with(And, sign, 0x8000);
    b.binary(Or, result, sign)
}
