//! Rules for conversions.

use crate::compiler::ir::{Binary, Builder, Cast, Op, Scalar, Type, Value};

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
            None => self.cast(Cast::Narrow, value, Scalar::I32),
        }
    }
}
