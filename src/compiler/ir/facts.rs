//! What is known about every lane of an integer value.

use super::{
    Binary, Cast, Collective, Function, Op, Query, Scalar, Stored, Type, Unary, Value, eval,
};
use crate::compiler::SUB_GROUP_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The least value, read as signed.
    pub low: i64,
    pub high: i64,
    /// The bits that may be set.
    pub ones: u64,
}

const FLOAT_DEPTH: u32 = 2;

/// The bounds of a float that has been clamped between constants, which leaves no NaN.
fn float_bounds(function: &Function, value: Value, depth: u32) -> Option<[f64; 2]> {
    if let Op::Unary(Unary::Rint | Unary::Floor) = function[value].op {
        let [low, high] = float_bounds(function, function[value].args[0], depth.checked_sub(1)?)?;
        return Some([low.floor(), high.ceil()]);
    }
    let [raised, high] = function.operands(value, Op::Binary(Binary::FMin))?;
    let [_, low] = function.operands(raised, Op::Binary(Binary::FMax))?;
    let number = |limit: Value| Some(eval::float(function[limit].ty.scalar, function.bits(limit)?));
    Some([number(low)?, number(high)?]).filter(|[low, high]| low <= high)
}

impl Facts {
    pub fn unknown(scalar: Scalar) -> Self {
        let low = scalar.signed(scalar.sign_bit());
        Self { low, high: !low, ones: scalar.ones() }
    }

    /// Nothing is known if the bounds do not fit the type, since the value may have wrapped.
    pub fn between(scalar: Scalar, low: i128, high: i128) -> Self {
        let all = Self::unknown(scalar);
        if low < all.low.into() || high > all.high.into() || low > high {
            return all;
        }
        Self { low: low as i64, high: high as i64, ..all }.masked(scalar, u64::MAX)
    }

    /// Adds that only `ones` may be set, and lets bounds and bits sharpen each other.
    pub fn masked(mut self, scalar: Scalar, ones: u64) -> Self {
        self.ones &= ones;
        if self.low >= 0 {
            self.ones &= u64::MAX.checked_shr(self.high.leading_zeros()).unwrap_or(0);
        }
        if self.ones & scalar.sign_bit() == 0 {
            self.low = self.low.max(0);
            self.high = self.high.min(self.ones as i64);
        }
        self
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn within(self, low: i64, high: i64) -> bool {
        low <= self.low && self.high <= high
    }

    pub fn fits_in_32_bits(self) -> bool {
        self.within(i32::MIN.into(), i32::MAX.into())
    }

    pub fn trailing_zeros(self) -> u32 {
        self.ones.trailing_zeros()
    }

    /// What holds for a value that is one or the other.
    pub fn either(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            ones: self.ones | other.ones,
        }
    }

    /// What holds for a value that both describe.
    pub fn both(self, other: Self) -> Self {
        Self {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
            ones: self.ones & other.ones,
        }
    }

    pub(super) fn derive(function: &Function, op: Op, ty: Type, args: &[Value]) -> Self {
        let scalar = ty.scalar;
        let unknown = Self::unknown(scalar);
        if !scalar.is_integer() {
            return unknown;
        }
        let arg = |index: usize| function[args[index]].facts;
        let up_to = |high: i128| Self::between(scalar, 0, high);
        match op {
            Op::Const(bits) => {
                Self { low: scalar.signed(bits), high: scalar.signed(bits), ones: bits }
            }
            Op::Binary(op) => Self::binary(op, scalar, arg(0), arg(1)),
            Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => up_to(scalar.bits().into()),
            Op::Cast(Cast::Narrow) => arg(0).refit(scalar).masked(scalar, arg(0).ones),
            Op::Convert(op @ (Cast::SExt | Cast::ZExt | Cast::IndexExt)) => {
                Self::derive(function, Op::Cast(op), ty, args)
            }
            Op::Cast(Cast::FloatToSigned) => {
                let bounds = float_bounds(function, args[0], FLOAT_DEPTH);
                bounds
                    .map_or(unknown, |[low, high]| Self::between(scalar, low as i128, high as i128))
            }
            Op::Cast(Cast::ZExt) if !arg(0).is_natural() => unknown.masked(scalar, arg(0).ones),
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::IndexExt) => {
                arg(0).refit(scalar).masked(scalar, Scalar::I32.signed(arg(0).ones) as u64)
            }
            Op::SumBytes => up_to(0xff * i128::from(scalar.bytes())),
            Op::Cast(Cast::FloatToHalf) => up_to(0xffff),
            Op::Select => arg(1).either(arg(2)),
            Op::Splat | Op::Extract(_) | Op::Permute => arg(0),
            Op::SubGroup(Collective::Ballot) => up_to((1 << SUB_GROUP_SIZE) - 1),
            Op::Build | Op::Insert(_) | Op::Shuffle(_) => {
                (1..args.len()).map(arg).fold(arg(0), Self::either)
            }
            Op::MaskBits => up_to((1 << function[args[0]].ty.lanes) - 1),
            Op::Load(access) | Op::Gather(access, _) => match access.stored {
                Stored::Whole => unknown,
                Stored::U8 => up_to(0xff),
                Stored::U16 => up_to(0xffff),
                Stored::S8 => Self::between(scalar, -0x80, 0x7f),
                Stored::S16 => Self::between(scalar, -0x8000, 0x7fff),
            },
            Op::Query(Query::WorkDim, _) => Self::between(scalar, 1, 3),
            _ => unknown,
        }
    }

    fn bounds(self) -> (i128, i128) {
        (self.low.into(), self.high.into())
    }

    fn refit(self, scalar: Scalar) -> Self {
        Self::between(scalar, self.low.into(), self.high.into())
    }

    pub fn binary(op: Binary, scalar: Scalar, a: Self, b: Self) -> Self {
        let unknown = Self::unknown(scalar);
        let between = |low, high| Self::between(scalar, low, high);
        let aligned = |zeros: u32| u64::MAX.checked_shl(zeros).unwrap_or(0);
        let ((a_low, a_high), (b_low, b_high)) = (a.bounds(), b.bounds());
        let count = (b.low == b.high).then_some(b.low as u32 % scalar.bits());
        let both_natural = a.is_natural() && b.is_natural();
        let either = a.ones | b.ones;
        match (op, count) {
            (Binary::Add, _) => {
                let ones =
                    if a.ones & b.ones == 0 { either } else { aligned(either.trailing_zeros()) };
                between(a_low + b_low, a_high + b_high).masked(scalar, ones)
            }
            (Binary::Sub, _) => between(a_low - b_high, a_high - b_low)
                .masked(scalar, aligned(either.trailing_zeros())),
            (Binary::Mul, _) => {
                let (p, q, r, s) = (a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high);
                between(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
                    .masked(scalar, aligned(a.trailing_zeros() + b.trailing_zeros()))
            }
            (Binary::MulHiU, _) if a.is_natural() || b.is_natural() => {
                let most = |x: Self| if x.is_natural() { x.high as u128 } else { x.ones.into() };
                between(0, ((most(a) * most(b)) >> scalar.bits()) as i128)
            }
            (Binary::And, _) => unknown.masked(scalar, a.ones & b.ones),
            (Binary::Or | Binary::Xor, _) => unknown.masked(scalar, either),
            (Binary::Shl, Some(count)) => {
                between(a_low << count, a_high << count).masked(scalar, a.ones << count)
            }
            (Binary::ShrS, Some(count)) => between(a_low >> count, a_high >> count)
                .masked(scalar, (scalar.signed(a.ones) >> count) as u64),
            (Binary::ShrU, Some(count)) if a.is_natural() => {
                between(a_low >> count, a_high >> count).masked(scalar, a.ones >> count)
            }
            (Binary::ShrU, Some(count)) => unknown.masked(scalar, a.ones >> count),
            (Binary::DivS | Binary::DivU, _) if both_natural => {
                between(a_low / b_high.max(1), a_high / b_low.max(1))
            }
            (Binary::RemS | Binary::RemU, _) if both_natural => {
                between(0, a_high.min((b_high - 1).max(0)))
            }
            (Binary::RemU, _) if b.is_natural() => between(0, (b_high - 1).max(0)),
            (Binary::RemS, _) if b.low > 0 => between(1 - b_high, b_high - 1),
            (Binary::ShrS | Binary::ShrU | Binary::DivU | Binary::RemU | Binary::RemS, _)
                if a.is_natural() =>
            {
                between(0, a_high)
            }
            (Binary::MinS, _) => between(a_low.min(b_low), a_high.min(b_high)),
            (Binary::MaxS, _) => between(a_low.max(b_low), a_high.max(b_high)),
            (Binary::MinU, _) if both_natural => between(a_low.min(b_low), a_high.min(b_high)),
            (Binary::MaxU, _) if both_natural => between(a_low.max(b_low), a_high.max(b_high)),
            (Binary::MinU, _) if a.is_natural() => between(0, a_high),
            (Binary::MinU, _) if b.is_natural() => between(0, b_high),
            _ => unknown,
        }
    }
}
