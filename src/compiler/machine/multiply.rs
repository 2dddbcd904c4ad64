//! The products of integer vectors that take more than one instruction, or a cheaper one.

use super::pieces::recast;
use crate::compiler::ir::{Binary, Builder, Facts, Op, Scalar, Type, Value};
use Binary::*;

/// For AVX2. Nothing if the plain instruction is the best.
pub fn low(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let (ty, facts) = (b.ty(x), [x, y].map(|side| b.function[side].facts));
    let product = match ty.scalar {
        Scalar::I64 if facts.iter().all(|it| it.fits_in_32_bits()) => {
            b.emit(Op::MulHalves { signed: true }, ty, &[x, y])
        }
        Scalar::I64 => {
            let [bottom, across, back, _] = partial_products(b, x, y);
            let middle = b.binary(Add, across, back);
            let raised = b.binary_with(Shl, middle, 32);
            b.binary(Add, bottom, raised)
        }
        _ if facts.iter().all(|it| it.within(i16::MIN.into(), i16::MAX.into())) => {
            // One upper half must be zero. That is free for a natural number, and cheap for a splat.
            let is_cheap = facts[0].is_natural() || b.function[x].op == Op::Splat;
            let [kept, cut] = if is_cheap && !facts[1].is_natural() { [y, x] } else { [x, y] };
            let cut = b.binary_with(And, cut, 0xffff);
            b.emit(Op::MulShorts, ty, &[kept, cut])
        }
        _ => return None,
    };
    let known = &mut b.function[product].facts;
    *known = known.both(Facts::binary(Mul, ty.scalar, facts[0], facts[1]));
    Some(product)
}

pub fn high(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    if b.ty(x).scalar == Scalar::I32 {
        return high_of_words(b, x, y, signed);
    }
    let [bottom, across, back, top] = partial_products(b, x, y);
    let mut add_carry = |sum: Value, from: Value| {
        let carry = b.binary_with(ShrU, from, 32);
        b.binary(Add, sum, carry)
    };
    let first = add_carry(across, bottom);
    let top = add_carry(top, first);
    let rest = b.binary_with(And, first, u32::MAX.into());
    let second = b.binary(Add, back, rest);
    let carry = b.binary_with(ShrU, second, 32);
    let unsigned = b.binary(Add, top, carry);
    // Read as unsigned, a negative factor is 2^64 too large.
    [(x, y), (y, x)].into_iter().filter(|_| signed).fold(unsigned, |high, (factor, other)| {
        let sign = b.binary_with(ShrU, factor, 63);
        let mask = b.negate(sign);
        let excess = b.binary(And, mask, other);
        b.binary(Sub, high, excess)
    })
}

/// The unsigned products of the halves of `I64` lanes, from low by low to high by high.
fn partial_products(b: &mut Builder, x: Value, y: Value) -> [Value; 4] {
    let [x_high, y_high] = [x, y].map(|side| b.binary_with(ShrU, side, 32));
    [[x, y], [x, y_high], [x_high, y], [x_high, y_high]].map(|factors| {
        let zero = factors.into_iter().find(|&factor| b.function.bits(factor) == Some(0));
        zero.unwrap_or_else(|| b.emit(Op::MulHalves { signed: false }, b.ty(x), &factors))
    })
}

fn high_of_words(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let ty = b.ty(x);
    let pairs = Type::new(Scalar::I64, ty.lanes / 2);
    let [even, odd] = [0, 32].map(|shift| {
        let factors = [x, y].map(|side| match b.function.bits(side) {
            Some(bits) => b.constant(pairs, bits),
            None => {
                let paired = recast(b, side, pairs);
                b.binary_with(ShrU, paired, shift)
            }
        });
        let product = b.emit(Op::MulHalves { signed }, pairs, &factors);
        let placed = b.binary_with(ShrU, product, 32 - shift);
        recast(b, placed, ty)
    });
    b.shuffle(even, odd, &(0..ty.lanes).map(|lane| lane + lane % 2 * ty.lanes).collect::<Vec<_>>())
}
