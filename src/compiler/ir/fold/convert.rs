//! Rules for conversions.

use crate::compiler::ir::{Binary, Builder, Cast, Op, Scalar, Type, Unary, Value};

/// How far down an expression a narrowing is pushed.
const NARROWING_DEPTH: u32 = 6;

impl Builder {
    pub(super) fn fold_cast(&mut self, op: Cast, a: Value, ty: Type) -> Option<Value> {
        let to = ty.scalar;
        let facts = self.facts(a);
        let inner = match self.function[a].op {
            Op::Cast(inner) => Some((inner, self.function[a].args[0])),
            Op::Undef => return Some(self.undef(ty)),
            _ => None,
        };
        Some(match (op, inner) {
            (Cast::Bits, Some((Cast::Bits, x))) => x,
            (Cast::Narrow, Some((Cast::SExt | Cast::ZExt | Cast::IndexExt, x))) => x,
            (Cast::Narrow, _) if let Some(high) = self.high_product(a) => high,
            (Cast::FloatToSigned, _) if let Some(whole) = self.rounded_last(a) => {
                self.cast(op, whole, to)
            }
            (Cast::Narrow, _) if self.narrows_freely(a, NARROWING_DEPTH) => {
                self.narrowed(a, NARROWING_DEPTH)
            }
            (Cast::ZExt, _) if facts.is_natural() => self.cast(Cast::SExt, a, to),
            (Cast::UnsignedToFloat, _) if facts.is_natural() => {
                self.cast(Cast::SignedToFloat, a, to)
            }
            (Cast::SignedToFloat, Some((Cast::SExt, x))) => self.cast(op, x, to),
            (Cast::SignedToFloat, Some((Cast::ZExt, x))) => self.cast(Cast::UnsignedToFloat, x, to),
            (Cast::SignedToFloat, _) if self.ty(a).scalar == Scalar::I64 => {
                let narrow =
                    facts.fits_in_32_bits().then(|| self.cast(Cast::Narrow, a, Scalar::I32))?;
                self.cast(op, narrow, to)
            }
            (Cast::FloatToFloat, _) if to == Scalar::F32 => return self.fold_rounded_double(a),
            _ => return self.fold_cast_of_choice(op, a, to),
        })
    }

    /// `(x * y) >> 32` for extended 32-bit factors.
    fn high_product(&mut self, value: Value) -> Option<Value> {
        let shifted =
            self.with_constant(value, Binary::ShrU).or(self.with_constant(value, Binary::ShrS));
        let (product, _) = shifted.filter(|&(_, count)| count == 32)?;
        let factors: [Value; 2] = self.operands(product, Op::Binary(Binary::Mul))?;
        let op = match factors {
            _ if factors.iter().all(|&it| self.is_zero_extended(it)) => Binary::MulHiU,
            _ if factors.iter().all(|&it| self.is_extended(it)) => Binary::MulHiS,
            _ => return None,
        };
        let [x, y] = factors.map(|factor| self.cast(Cast::Narrow, factor, Scalar::I32));
        Some(self.binary(op, x, y))
    }

    /// A rounded float that is then clamped to whole numbers, as one that is clamped and then
    /// rounded. A conversion can round as it goes. Only the sign of a zero may differ.
    fn rounded_last(&mut self, value: Value) -> Option<Value> {
        let [raised, high] = self.operands(value, Op::Binary(Binary::FMin))?;
        let [rounded, low] = self.operands(raised, Op::Binary(Binary::FMax))?;
        let [x] = self.operands(rounded, Op::Unary(Unary::Rint))?;
        let is_whole = |&limit: &Value| self.number(limit).is_some_and(|it| it.fract() == 0.0);
        [low, high].iter().all(is_whole).then(|| {
            let raised = self.binary(Binary::FMax, x, low);
            let clamped = self.binary(Binary::FMin, raised, high);
            self.unary(Unary::Rint, clamped)
        })
    }

    /// An `I64` that is the sign extension of an `I32` at hand.
    pub(super) fn is_extended(&self, value: Value) -> bool {
        let inst = &self.function[value];
        matches!(inst.op, Op::Cast(Cast::SExt) | Op::Const(_))
            && inst.ty.scalar == Scalar::I64
            && inst.facts.fits_in_32_bits()
    }

    pub(super) fn is_zero_extended(&self, value: Value) -> bool {
        let inst = &self.function[value];
        matches!(inst.op, Op::Cast(Cast::SExt | Cast::ZExt) | Op::Const(_))
            && inst.ty.scalar == Scalar::I64
            && inst.facts.within(0, u32::MAX.into())
    }

    /// The operation and operands of a value whose low half depends on their low halves alone.
    fn low_half_operation(&self, value: Value) -> Option<(Binary, [Value; 2])> {
        use Binary::*;
        let Op::Binary(op) = self.function[value].op else { return None };
        let operands = self.operands::<2>(value, Op::Binary(op))?;
        let fits = op == Shl && self.facts(operands[1]).within(0, 31);
        (fits || matches!(op, Add | Sub | Mul | And | Or | Xor)).then_some((op, operands))
    }

    /// Arithmetic that reaches a 32-bit value, so that doing it in 32 bits is likely to replace
    /// the wide form rather than repeat it.
    fn narrows_freely(&self, value: Value, depth: u32) -> bool {
        match self.low_half_operation(value) {
            Some((_, operands)) if depth > 0 => {
                operands.iter().any(|&operand| self.narrows_freely(operand, depth - 1))
            }
            None if depth > 0
                && let Some([_, a, b]) = self.operands(value, Op::Select) =>
            {
                [a, b].into_iter().all(|side| self.narrows_freely(side, depth - 1))
            }
            _ => matches!(self.function[value].op, Op::Cast(Cast::SExt | Cast::ZExt)),
        }
    }

    fn narrowed(&mut self, value: Value, depth: u32) -> Value {
        let ty = self.ty(value).with_scalar(Scalar::I32);
        match self.low_half_operation(value) {
            Some((op, operands)) if depth > 0 => {
                let [a, b] = operands.map(|operand| self.narrowed(operand, depth - 1));
                self.binary(op, a, b)
            }
            Some(_) => self.emit_unfolded(Op::Cast(Cast::Narrow), ty, &[value]),
            None if self.narrows_freely(value, depth)
                && let Some([condition, a, b]) = self.operands(value, Op::Select) =>
            {
                let [a, b] = [a, b].map(|side| self.narrowed(side, depth - 1));
                self.select(condition, a, b)
            }
            None if self.function[value].op == Op::Select => {
                self.emit_unfolded(Op::Cast(Cast::Narrow), ty, &[value])
            }
            None => self.cast(Cast::Narrow, value, Scalar::I32),
        }
    }
}
