//! What each lane-wise operation computes: the one definition behind constant folding and the
//! interpreter. Lanes are zero-extended bit patterns.

use super::{Binary, Cast, Collective, Compare, Op, Scalar, Unary};
use crate::compiler::SUB_GROUP_SIZE;
use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use std::array::from_fn;

/// One lane of a lane-wise `op` whose first operand is a `from` and whose result is a `to`.
/// Floats follow the thread's floating-point mode, which must be the default one.
pub fn lane(op: Op, from: Scalar, to: Scalar, args: &[u64]) -> u64 {
    let bits = match op {
        Op::Unary(op) => unary(op, from, args[0]),
        Op::Binary(op) => binary(op, from, args[0], args[1]),
        Op::Compare(op) => u64::from(compare(op, from, args[0], args[1])),
        Op::Cast(op) => cast(op, from, to, args[0]),
        Op::Fma if to == Scalar::F32 => {
            let [a, b, c] = [0, 1, 2].map(|index| f32::from_bits(args[index] as u32));
            a.mul_add(b, c).to_bits().into()
        }
        Op::Fma => float(to, args[0]).mul_add(float(to, args[1]), float(to, args[2])).to_bits(),
        Op::Select => args[if args[0] != 0 { 1 } else { 2 }],
        Op::PtrAdd => args[0].wrapping_add(args[1]),
        _ => unreachable!("{op:?} has no value of its own per lane"),
    };
    bits & to.ones()
}

/// One lane of `Op::Mad`.
pub fn mad(scalar: Scalar, args: &[u64], fused: bool) -> u64 {
    if fused {
        return lane(Op::Fma, scalar, scalar, args);
    }
    binary(Binary::FAdd, scalar, binary(Binary::FMul, scalar, args[0], args[1]), args[2])
}

/// The number in a float lane.
pub fn float(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The float lane nearest to `number`. A double has enough bits that rounding the sum, product,
/// quotient or root of floats twice is harmless.
pub fn float_bits(scalar: Scalar, number: f64) -> u64 {
    match scalar {
        Scalar::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn unary(op: Unary, scalar: Scalar, a: u64) -> u64 {
    let through = |function: fn(f64) -> f64| float_bits(scalar, function(float(scalar, a)));
    match op {
        Unary::Clz => (a.leading_zeros() - (64 - scalar.bits())).into(),
        Unary::Ctz => a.trailing_zeros().min(scalar.bits()).into(),
        Unary::Popcount => a.count_ones().into(),
        Unary::FNeg => a ^ scalar.sign_bit(),
        Unary::FAbs => a & !scalar.sign_bit(),
        Unary::Sqrt => through(f64::sqrt),
        Unary::Floor => through(f64::floor),
        Unary::Ceil => through(f64::ceil),
        Unary::Trunc => through(f64::trunc),
        Unary::Rint => through(f64::round_ties_even),
    }
}

fn binary(op: Binary, scalar: Scalar, a: u64, b: u64) -> u64 {
    let width = scalar.bits();
    let (signed_a, signed_b) = (scalar.signed(a), scalar.signed(b));
    let (float_a, float_b) = (float(scalar, a), float(scalar, b));
    let count = b as u32 % width;
    let signed_divisor = if b == 0 { 1 } else { signed_b };
    let first_if = |condition: bool| if condition { a } else { b };
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHiS => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Binary::MulHiU => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::DivS => signed_a.wrapping_div(signed_divisor) as u64,
        Binary::DivU => a / b.max(1),
        Binary::RemS => signed_a.wrapping_rem(signed_divisor) as u64,
        Binary::RemU => a % b.max(1),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::ShrS => (signed_a >> count) as u64,
        Binary::ShrU => a >> count,
        Binary::Rotl => (a << count) | (a >> ((width - count) % width)),
        Binary::MinS => first_if(signed_a < signed_b),
        Binary::MinU => a.min(b),
        Binary::MaxS => first_if(signed_a > signed_b),
        Binary::MaxU => a.max(b),
        Binary::FAdd => float_bits(scalar, float_a + float_b),
        Binary::FSub => float_bits(scalar, float_a - float_b),
        Binary::FMul => float_bits(scalar, float_a * float_b),
        Binary::FDiv => float_bits(scalar, float_a / float_b),
        Binary::FMin => first_if(float_a < float_b),
        Binary::FMax => first_if(float_a > float_b),
    }
}

fn compare(op: Compare, scalar: Scalar, a: u64, b: u64) -> bool {
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::LtS => scalar.signed(a) < scalar.signed(b),
        Compare::LeS => scalar.signed(a) <= scalar.signed(b),
        Compare::LtU => a < b,
        Compare::LeU => a <= b,
        Compare::FEq => float(scalar, a) == float(scalar, b),
        Compare::FNe => float(scalar, a) != float(scalar, b),
        Compare::FLt => float(scalar, a) < float(scalar, b),
        Compare::FLe => float(scalar, a) <= float(scalar, b),
    }
}

fn cast(op: Cast, from: Scalar, to: Scalar, a: u64) -> u64 {
    match (op, to) {
        (Cast::Narrow | Cast::ZExt | Cast::Bits, _) => a,
        (Cast::SExt | Cast::IndexExt, _) => from.signed(a) as u64,
        (Cast::SignedToFloat, Scalar::F32) => (from.signed(a) as f32).to_bits().into(),
        (Cast::SignedToFloat, _) => (from.signed(a) as f64).to_bits(),
        (Cast::UnsignedToFloat, Scalar::F32) => (a as f32).to_bits().into(),
        (Cast::UnsignedToFloat, _) => (a as f64).to_bits(),
        (Cast::FloatToSigned, _) => {
            let number = float(from, a);
            let fits = number.abs() < to.sign_bit() as f64;
            if fits { number as i64 as u64 } else { to.sign_bit() }
        }
        (Cast::FloatToFloat, _) => float_bits(to, float(from, a)),
        (Cast::HalfToFloat, _) => convert::<Half, Single>(a & 0xffff),
        (Cast::FloatToHalf, _) => convert::<Single, Half>(a),
    }
}

fn convert<From: FloatConvert<To>, To: Float>(bits: u64) -> u64 {
    From::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
}

type SubGroup = [u64; SUB_GROUP_SIZE as usize];

/// Each work-item's result, given each one's operands. Absent ones have the neutral value, or zero.
pub fn collective(
    op: Collective,
    scalar: Scalar,
    [mut values, seconds]: [SubGroup; 2],
) -> SubGroup {
    let combine = |op: Binary, a: u64, b: u64| lane(Op::Binary(op), scalar, scalar, &[a, b]);
    let earlier = |values: SubGroup, at: usize, by: usize| {
        at.checked_sub(by).map_or(seconds[at], |from| values[from])
    };
    match op {
        Collective::Barrier => values,
        Collective::Ballot => [values.iter().rev().fold(0, |bits, vote| bits << 1 | vote); _],
        Collective::Pick => seconds.map(|place| values[place as usize % values.len()]),
        Collective::Reduce(op, cluster) => {
            for power in (0..cluster.ilog2()).rev() {
                values = from_fn(|at| combine(op, values[at], values[at ^ (1 << power)]));
            }
            from_fn(|at| values[at - at % usize::from(cluster)])
        }
        Collective::Scan { op, is_exclusive } => {
            for power in 0..SUB_GROUP_SIZE.ilog2() {
                values = from_fn(|at| combine(op, earlier(values, at, 1 << power), values[at]));
            }
            from_fn(|at| earlier(values, at, is_exclusive.into()))
        }
    }
}
