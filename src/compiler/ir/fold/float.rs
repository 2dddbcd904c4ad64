//! Rules for floating point. All are exact.

use crate::compiler::ir::{Binary, Builder, Cast, Op, Scalar, Unary, Value, eval};

impl Builder {
    pub(super) fn number(&self, value: Value) -> Option<f64> {
        Some(eval::float(self.ty(value).scalar, self.function.bits(value)?))
    }

    pub(super) fn fold_float(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let negated = |value| self.operands::<1>(value, Op::Unary(Unary::FNeg));
        match (op, negated(a), negated(b)) {
            (Binary::FAdd, _, Some([b])) => return Some(self.binary(Binary::FSub, a, b)),
            (Binary::FAdd, Some([a]), _) => return Some(self.binary(Binary::FSub, b, a)),
            (Binary::FSub, _, Some([b])) => return Some(self.binary(Binary::FAdd, a, b)),
            _ => {}
        }
        let number = self.number(b)?;
        match op {
            Binary::FMul if number == 1.0 => Some(a),
            Binary::FMul if number == -1.0 => Some(self.unary(Unary::FNeg, a)),
            Binary::FAdd if number == 0.0 && number.is_sign_negative() => Some(a),
            Binary::FSub if number == 0.0 && number.is_sign_positive() => Some(a),
            Binary::FDiv if is_moderate_power_of_two(number) => {
                let reciprocal = self.float(self.ty(a), 1.0 / number);
                Some(self.binary(Binary::FMul, a, reciprocal))
            }
            _ => None,
        }
    }

    pub(super) fn fold_fma(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        let (other, factor) = match (self.number(a), self.number(b)) {
            (_, Some(factor)) => (a, factor),
            (Some(factor), _) => (b, factor),
            _ => return None,
        };
        let op = if factor > 0.0 { Binary::FAdd } else { Binary::FSub };
        (factor.abs() == 1.0).then(|| self.binary(op, c, other))
    }

    pub(super) fn fold_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        let Op::Unary(inner) = self.function[a].op else { return None };
        let x = self.function[a].args[0];
        match (op, inner) {
            (Unary::FNeg, Unary::FNeg) => Some(x),
            (Unary::FAbs, Unary::FNeg | Unary::FAbs) => Some(self.unary(op, x)),
            _ => None,
        }
    }

    /// The floats that these doubles were made from.
    pub(super) fn narrower_floats<const N: usize>(
        &mut self,
        doubles: [Value; N],
    ) -> Option<[Value; N]> {
        let is_float = |&value: &Value| {
            self.function[value].op == Op::Cast(Cast::FloatToFloat)
                || self.number(value).is_some_and(|number| f64::from(number as f32) == number)
        };
        (self.ty(doubles[0]).scalar == Scalar::F64 && doubles.iter().all(is_float))
            .then(|| doubles.map(|value| self.cast(Cast::FloatToFloat, value, Scalar::F32)))
    }

    /// One operation on floats, done in double and rounded back, is the float operation.
    pub(super) fn fold_rounded_double(&mut self, double: Value) -> Option<Value> {
        match self.function[double].op {
            Op::Cast(Cast::FloatToFloat) => Some(self.function[double].args[0]),
            Op::Binary(op) => {
                let [a, b] = self.narrower_floats(self.operands(double, Op::Binary(op))?)?;
                Some(self.binary(op, a, b))
            }
            Op::Unary(op) => {
                let [a] = self.narrower_floats(self.operands(double, Op::Unary(op))?)?;
                Some(self.unary(op, a))
            }
            _ => None,
        }
    }
}

/// A power of two whose reciprocal is a normal float too.
fn is_moderate_power_of_two(number: f64) -> bool {
    number.to_bits() << 12 == 0 && (1e-37..1e37).contains(&number.abs())
}
