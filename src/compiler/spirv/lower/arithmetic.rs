//! Arithmetic, comparisons, logic and bits, lane by lane.

use super::built_ins::Sign::{self, Signed, Unsigned};
use super::{Lowering, Step, Typed};
use crate::compiler::builtins::{Element, Number};
use crate::compiler::ir::{Binary, Compare, HALF_SIGN, Unary, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::Operands;
use spirv::Op;

/// How an instruction is lowered.
#[derive(Clone, Copy)]
enum Form {
    Integer(Binary, Sign),
    Float(Binary),
    Logical(Binary),
    /// A comparison, and whether its operands are swapped.
    Test(Compare, bool),
    /// The negation of one.
    Untrue(Compare, bool),
    /// A built-in that takes the same operands.
    BuiltIn(&'static str, Sign),
}

fn form(op: Op) -> Option<Form> {
    use Form::*;
    Some(match op {
        Op::IAdd => Integer(Binary::Add, Unsigned),
        Op::ISub => Integer(Binary::Sub, Unsigned),
        Op::IMul => Integer(Binary::Mul, Unsigned),
        Op::UDiv => Integer(Binary::DivU, Unsigned),
        Op::SDiv => Integer(Binary::DivS, Signed),
        Op::UMod => Integer(Binary::RemU, Unsigned),
        Op::SRem => Integer(Binary::RemS, Signed),
        Op::BitwiseAnd => Integer(Binary::And, Unsigned),
        Op::BitwiseOr => Integer(Binary::Or, Unsigned),
        Op::BitwiseXor => Integer(Binary::Xor, Unsigned),
        Op::ShiftLeftLogical => Integer(Binary::Shl, Unsigned),
        Op::ShiftRightLogical => Integer(Binary::ShrU, Unsigned),
        Op::ShiftRightArithmetic => Integer(Binary::ShrS, Signed),
        Op::FAdd => Float(Binary::FAdd),
        Op::FSub => Float(Binary::FSub),
        Op::FMul => Float(Binary::FMul),
        Op::FDiv => Float(Binary::FDiv),
        Op::LogicalAnd => Logical(Binary::And),
        Op::LogicalOr => Logical(Binary::Or),
        Op::LogicalNotEqual => Logical(Binary::Xor),
        Op::IEqual => Test(Compare::Eq, false),
        Op::INotEqual => Test(Compare::Ne, false),
        Op::ULessThan => Test(Compare::LtU, false),
        Op::ULessThanEqual => Test(Compare::LeU, false),
        Op::UGreaterThan => Test(Compare::LtU, true),
        Op::UGreaterThanEqual => Test(Compare::LeU, true),
        Op::SLessThan => Test(Compare::LtS, false),
        Op::SLessThanEqual => Test(Compare::LeS, false),
        Op::SGreaterThan => Test(Compare::LtS, true),
        Op::SGreaterThanEqual => Test(Compare::LeS, true),
        Op::FOrdEqual => Test(Compare::FEq, false),
        Op::FUnordNotEqual => Test(Compare::FNe, false),
        Op::FOrdLessThan => Test(Compare::FLt, false),
        Op::FOrdLessThanEqual => Test(Compare::FLe, false),
        Op::FOrdGreaterThan => Test(Compare::FLt, true),
        Op::FOrdGreaterThanEqual => Test(Compare::FLe, true),
        Op::FUnordGreaterThanEqual => Untrue(Compare::FLt, false),
        Op::FUnordGreaterThan => Untrue(Compare::FLe, false),
        Op::FUnordLessThanEqual => Untrue(Compare::FLt, true),
        Op::FUnordLessThan => Untrue(Compare::FLe, true),
        Op::FOrdNotEqual | Op::LessOrGreater => BuiltIn("islessgreater", Unsigned),
        Op::Ordered => BuiltIn("isordered", Unsigned),
        Op::Unordered => BuiltIn("isunordered", Unsigned),
        Op::IsNan => BuiltIn("isnan", Unsigned),
        Op::IsInf => BuiltIn("isinf", Unsigned),
        Op::IsFinite => BuiltIn("isfinite", Unsigned),
        Op::IsNormal => BuiltIn("isnormal", Unsigned),
        Op::SignBitSet => BuiltIn("signbit", Unsigned),
        Op::FRem => BuiltIn("fmod", Unsigned),
        Op::BitCount => BuiltIn("popcount", Unsigned),
        Op::BitReverse => BuiltIn("bit_reverse", Unsigned),
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub(super) fn arithmetic(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, mut operands, .. } = step;
        if let Some(form) = form(op) {
            return self.of_form(form, ty, operands).map(Some);
        }
        Ok(Some(match op {
            Op::SNegate | Op::Not => {
                let ([a], stored) =
                    (self.alike(&mut operands, ty)?, ty.integer()?.element.stored());
                let result =
                    if op == Op::Not { self.builder.not(a) } else { self.builder.negate(a) };
                self.builder.wrap(result, stored)
            }
            Op::FNegate => match (self.alike(&mut operands, ty)?, ty.float()?.element) {
                ([a], Element::Half) => self.builder.binary_with(Binary::Xor, a, HALF_SIGN),
                ([a], _) => self.builder.unary(Unary::FNeg, a),
            },
            Op::LogicalNot => {
                let [a] = self.alike(&mut operands, Type::Bool(ty.lanes()))?;
                self.builder.not(a)
            }
            Op::LogicalEqual | Op::FUnordEqual => {
                let opposite =
                    if op == Op::LogicalEqual { Op::LogicalNotEqual } else { Op::FOrdNotEqual };
                ty.expect(Type::Bool(ty.lanes()))?;
                let differ = self.compute(Step { op: opposite, ..step })?;
                self.builder.not(differ)
            }
            Op::Any | Op::All => {
                let join = if op == Op::Any { Binary::Or } else { Binary::And };
                let lanes = self.vector(&mut operands, Type::BOOL)?;
                lanes[1..].iter().fold(lanes[0], |all, &lane| self.builder.binary(join, all, lane))
            }
            Op::SMod | Op::FMod => self.modulus(step)?,
            Op::VectorTimesScalar => {
                let [vector] = self.alike(&mut operands, ty)?;
                let [scalar] = self.alike(&mut operands, ty.with_lanes(1))?;
                let spread = self.builder.splat(scalar, ty.lanes());
                self.float_binary(Binary::FMul, ty.float()?, [vector, spread])
            }
            Op::Dot => self.dot(ty, operands)?,
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.with_overflow(step)?
            }
            Op::BitFieldInsert => self.bit_field("bitfield_insert", 2, ty, operands)?,
            Op::BitFieldSExtract => self.bit_field("bitfield_extract_signed", 1, ty, operands)?,
            Op::BitFieldUExtract => self.bit_field("bitfield_extract_unsigned", 1, ty, operands)?,
            Op::SDot | Op::SDotAccSat => self.integer_dot([Signed, Signed], step)?,
            Op::UDot | Op::UDotAccSat => self.integer_dot([Unsigned, Unsigned], step)?,
            Op::SUDot | Op::SUDotAccSat => self.integer_dot([Signed, Unsigned], step)?,
            _ => return Ok(None),
        }))
    }

    fn of_form(&mut self, form: Form, ty: Type, mut operands: Operands) -> Result<Value> {
        Ok(match form {
            Form::Integer(op, sign) => {
                let stored = ty.integer()?.element.stored();
                let ([value], mut right) =
                    (self.alike(&mut operands, ty)?, self.next(&mut operands)?);
                if matches!(op, Binary::Shl | Binary::ShrU | Binary::ShrS) {
                    right = Typed { value: self.resize(right, ty, false)?, ty };
                }
                right.ty.expect(ty)?;
                let [a, b] = [Typed { value, ty }, right].map(|it| self.extend(it, sign == Signed));
                let result = self.builder.binary(op, a, b);
                self.builder.wrap(result, stored)
            }
            Form::Float(op) => {
                let pair = self.alike(&mut operands, ty)?;
                self.float_binary(op, ty.float()?, pair)
            }
            Form::Logical(op) => {
                let [a, b] = self.alike(&mut operands, Type::Bool(ty.lanes()))?;
                self.builder.binary(op, a, b)
            }
            Form::Test(op, is_swapped) => self.test(op, is_swapped, operands)?,
            Form::Untrue(op, is_swapped) => {
                let holds = self.test(op, is_swapped, operands)?;
                self.builder.not(holds)
            }
            Form::BuiltIn(name, sign) => {
                let args = self.all(operands.rest())?;
                self.built_in(name, sign, &args, ty)?
            }
        })
    }

    /// A float as the IR computes with it, which for a half is as an `F32`.
    pub(super) fn widened(&mut self, value: Value, number: Number) -> Value {
        match number.element {
            Element::Half => self.builder.widen_half(value),
            _ => value,
        }
    }

    fn float_binary(&mut self, op: Binary, number: Number, pair: [Value; 2]) -> Value {
        let [a, b] = pair.map(|value| self.widened(value, number));
        let result = self.builder.binary(op, a, b);
        if number.element == Element::Half { self.builder.round_to_half(result) } else { result }
    }

    fn test(&mut self, op: Compare, is_swapped: bool, mut operands: Operands) -> Result<Value> {
        let Typed { value, ty } = self.next(&mut operands)?;
        let pair = [value, self.value(operands.word()?, ty)?];
        let [a, b] = if matches!(op, Compare::FEq | Compare::FNe | Compare::FLt | Compare::FLe) {
            let number = ty.float()?;
            pair.map(|value| self.widened(value, number))
        } else {
            ty.integer()?;
            pair.map(|value| {
                self.extend(Typed { value, ty }, matches!(op, Compare::LtS | Compare::LeS))
            })
        };
        Ok(if is_swapped { self.builder.compare(op, b, a) } else { self.builder.compare(op, a, b) })
    }

    /// A remainder that has the sign of the divisor.
    fn modulus(&mut self, step: Step) -> Result<Value> {
        let Step { op, ty, mut operands, .. } = step;
        let [_, divisor] = self.alike(&mut operands, ty)?;
        if op == Op::SMod {
            let rest = self.compute(Step { op: Op::SRem, ..step })?;
            let [a, b] = [rest, divisor].map(|value| self.extend(Typed { value, ty }, true));
            let signs = self.builder.binary(Binary::Xor, a, b);
            let differ = self.builder.compare_with(Compare::LtS, signs, 0);
            let remains = self.builder.compare_with(Compare::Ne, rest, 0);
            let is_wrong = self.builder.binary(Binary::And, differ, remains);
            let moved = self.builder.binary(Binary::Add, a, b);
            let moved = self.builder.wrap(moved, ty.carried().1);
            return Ok(self.builder.select(is_wrong, moved, rest));
        }
        let (number, rest) = (ty.float()?, self.compute(Step { op: Op::FRem, ..step })?);
        let pair = [rest, divisor].map(|value| Typed { value, ty });
        let signed = self.built_in("copysign", Unsigned, &pair, ty)?;
        let [a, b] = [rest, signed].map(|value| self.widened(value, number));
        let is_right = self.builder.compare(Compare::FEq, a, b);
        let moved = self.float_binary(Binary::FAdd, number, [rest, divisor]);
        Ok(self.builder.select(is_right, signed, moved))
    }

    /// OpenCL C's `dot` takes up to four lanes.
    fn dot(&mut self, ty: Type, mut operands: Operands) -> Result<Value> {
        let (number, a, b) =
            (ty.float()?, self.vector(&mut operands, ty)?, self.vector(&mut operands, ty)?);
        require!(a.len() == b.len(), "the vectors differ in length");
        let mut sum = None;
        for (a, b) in a.chunks(4).zip(b.chunks(4)) {
            let piece = ty.with_lanes(a.len() as u8);
            let pair = [a, b].map(|lanes| Typed { value: self.builder.build(lanes), ty: piece });
            let part = self.built_in("dot", Unsigned, &pair, ty)?;
            sum =
                Some(sum.map_or(part, |sum| self.float_binary(Binary::FAdd, number, [sum, part])));
        }
        Ok(sum.expect("a vector has lanes"))
    }

    /// A struct of the result, and of what did not fit in it.
    fn with_overflow(&mut self, step: Step) -> Result<Value> {
        let (_, ty) = self.cx.types.part(step.ty, 0)?;
        let (op, sign) = match step.op {
            Op::IAddCarry => (Binary::Add, Unsigned),
            Op::ISubBorrow => (Binary::Sub, Unsigned),
            Op::UMulExtended => (Binary::Mul, Unsigned),
            _ => (Binary::Mul, Signed),
        };
        let low = self.of_form(Form::Integer(op, Unsigned), ty, step.operands)?;
        let [a, b] = self.alike(&mut { step.operands }, ty)?;
        let high = if op == Binary::Mul {
            self.built_in("mul_hi", sign, &[a, b].map(|value| Typed { value, ty }), ty)?
        } else {
            let (less, greater) = if op == Binary::Add { (low, a) } else { (a, b) };
            let carries = self.builder.compare(Compare::LtU, less, greater);
            let carry = self.number_for(carries);
            self.builder.resize(carry, ty.lowered().scalar, false)
        };
        self.construct(step.ty, &[low, high].map(|value| Typed { value, ty }))
    }

    /// The operands are `values` integers, an offset and a count.
    fn bit_field(
        &mut self,
        name: &str,
        values: usize,
        ty: Type,
        mut operands: Operands,
    ) -> Result<Value> {
        let mut args = Vec::new();
        for index in 0..values + 2 {
            args.push(match index < values {
                true => self.next(&mut operands)?,
                false => self.count(&mut operands, Type::INT, false)?,
            });
        }
        self.built_in(name, Unsigned, &args, ty)
    }

    fn integer_dot(&mut self, signs: [Sign; 2], step: Step) -> Result<Value> {
        let Step { op, ty, mut operands, .. } = step;
        let bytes = Type::scalar(Element::UChar).with_lanes(4);
        let mut args = Vec::new();
        for sign in signs {
            let mut factor = self.next(&mut operands)?;
            if factor.ty == Type::INT {
                factor = Typed { value: self.reinterpret(factor, bytes)?, ty: bytes };
            }
            factor.ty.expect(bytes)?;
            args.push(self.argument(factor, sign)?);
        }
        let value = self.call_built_in("dot", &args, Type::INT)?;
        let value = self.resize(Typed { value, ty: Type::INT }, ty, signs[0] == Signed)?;
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(value);
        }
        let accumulator = self.next(&mut operands)?;
        self.built_in("add_sat", signs[0], &[Typed { value, ty }, accumulator], ty)
    }
}
