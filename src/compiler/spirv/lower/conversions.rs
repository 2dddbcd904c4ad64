//! Conversions between numbers, between pointers, and between the two.

use super::atomics::FENCE_FLAGS_SHIFT;
use super::built_ins::Sign::{self, Signed, Unsigned};
use super::{Lowering, Step, Typed};
use crate::compiler::builtins::{Number, Ty};
use crate::compiler::ir::{Binary, Space, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::decorations::Flag;
use crate::compiler::spirv::types::Type;
use spirv::{FPRoundingMode, Op};

/// What the names of built-ins end with.
pub fn rounding_suffix(mode: FPRoundingMode) -> &'static str {
    match mode {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    }
}

impl Lowering<'_, '_> {
    pub(super) fn conversion(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, id, mut operands } = step;
        // The signs of the operand and of the result; a float has none.
        let signs = match op {
            Op::UConvert => (Some(Unsigned), Some(Unsigned)),
            Op::SConvert => (Some(Signed), Some(Signed)),
            Op::SatConvertSToU => (Some(Signed), Some(Unsigned)),
            Op::SatConvertUToS => (Some(Unsigned), Some(Signed)),
            Op::ConvertFToU => (None, Some(Unsigned)),
            Op::ConvertFToS => (None, Some(Signed)),
            Op::ConvertUToF => (Some(Unsigned), None),
            Op::ConvertSToF => (Some(Signed), None),
            Op::FConvert => (None, None),
            Op::ConvertPtrToU => {
                let pointer = self.next(&mut operands)?;
                let value = self.reinterpret(pointer, Type::LONG)?;
                return self.resize(Typed { value, ty: Type::LONG }, ty, false).map(Some);
            }
            Op::ConvertUToPtr => {
                return Ok(Some(self.count(&mut operands, Type::LONG, false)?.value));
            }
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                let source = operands.word()?;
                let given = self.get(source)?;
                let pointee = self.cx.types.pointee(given.ty).ok().map(|(_, pointee)| pointee);
                let original = self.cast_from.get(&source).copied().or(pointee);
                self.cast_from.extend(original.map(|pointee| (id, pointee)));
                return self.reinterpret(given, ty).map(Some);
            }
            Op::GenericCastToPtrExplicit => {
                let name = match ty {
                    Type::Pointer(Space::Global, _) => "to_global",
                    Type::Pointer(Space::Local, _) => "to_local",
                    Type::Pointer(Space::Private, _) => "to_private",
                    other => return Err(format!("it cannot give {other}")),
                };
                let pointer = self.next(&mut operands)?;
                return self.call_built_in(name, &[self.untyped(pointer)?], ty).map(Some);
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.next(&mut operands)?;
                let flags =
                    self.call_built_in("get_fence", &[self.untyped(pointer)?], Type::INT)?;
                return Ok(Some(self.builder.binary_with(Binary::Shl, flags, FENCE_FLAGS_SHIFT)));
            }
            _ => return Ok(None),
        };
        let given = self.next(&mut operands)?;
        self.convert(given, signs, step).map(Some)
    }

    fn convert(
        &mut self,
        given: Typed,
        signs: (Option<Sign>, Option<Sign>),
        step: Step,
    ) -> Result<Value> {
        let number =
            |ty: Type, sign: Option<Sign>| if sign.is_some() { ty.integer() } else { ty.float() };
        let (from, to) = (number(given.ty, signs.0)?, number(step.ty, signs.1)?);
        require!(from.lanes == to.lanes, "{} cannot become {}", given.ty, step.ty);
        let decorated = self.cx.decorations.of(step.id);
        let saturates = signs.1.is_some()
            && (decorated.is(Flag::Saturated)
                || matches!(step.op, Op::SatConvertSToU | Op::SatConvertUToS));
        if saturates || decorated.rounding.is_some() {
            let name = format!(
                "convert_{}{}{}",
                Ty::Number(signs.1.unwrap_or(Unsigned).applied_to(to)),
                if saturates { "_sat" } else { "" },
                decorated.rounding.map_or("", rounding_suffix),
            );
            return self.built_in(&name, signs.0.unwrap_or(Unsigned), &[given], step.ty);
        }
        let [from, to] = [(from, signs.0), (to, signs.1)]
            .map(|(number, sign)| sign.unwrap_or(Unsigned).applied_to(number).element);
        let extended = self.extend(given, signs.0 == Some(Signed));
        let converted = from.convert(&mut self.builder, extended, to);
        Ok(self.builder.wrap(converted, step.ty.carried().1))
    }

    /// A narrow integer as an `I32` that has the same value, read with or without a sign.
    pub(super) fn extend(&mut self, Typed { value, ty }: Typed, is_signed: bool) -> Value {
        match ty {
            Type::Number(number) if is_signed => {
                self.builder.wrap(value, Signed.applied_to(number).element.stored())
            }
            _ => value,
        }
    }

    /// An integer made wider or narrower.
    pub(super) fn resize(&mut self, given: Typed, ty: Type, is_signed: bool) -> Result<Value> {
        let (from, to) = (given.ty.integer()?, ty.integer()?);
        require!(from.lanes == to.lanes, "{} cannot become {ty}", given.ty);
        let extended = self.extend(given, is_signed);
        let resized = self.builder.resize(extended, to.element.scalar(), is_signed);
        Ok(self.builder.wrap(resized, to.element.stored()))
    }

    pub(super) fn reinterpret(&mut self, given: Typed, ty: Type) -> Result<Value> {
        let bits = |ty| match ty {
            Type::Number(Number { element, lanes }) => Some(element.bits() * u32::from(lanes)),
            Type::Pointer(..) => Some(u64::BITS),
            _ => None,
        };
        require!(
            bits(ty).is_some() && bits(ty) == bits(given.ty),
            "{} cannot become {ty}",
            given.ty
        );
        let (lowered, stored) = ty.carried();
        Ok(self.builder.reinterpret(given.value, given.ty.carried().1, lowered, stored))
    }
}
