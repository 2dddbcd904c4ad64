//! Constants, with the host's values for specialisation constants, and their bytes in memory.

use super::lower::evaluate;
use super::types::Type;
use super::words::{Id, Operands};
use super::{Context, Entity, Result};
use crate::compiler::front::limits::{MAX_CONSTANT_BYTES, with_stack};
use crate::compiler::image::{SAMPLER_LINEAR, SAMPLER_NEAREST, SAMPLER_NORMALIZED};
use crate::compiler::ir::{Global, Relocation, Space, Symbol};
use spirv::{Op, SamplerAddressingMode};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub enum Constant {
    /// Of any type. It also stands for undefined values.
    Zero,
    Bits(u64),
    /// An offset into a variable.
    Address(Symbol, u64),
    /// Every part of a vector, array or struct.
    Composite(Rc<[Constant]>),
}

impl Constant {
    pub fn part(&self, index: u64) -> Self {
        match self {
            Self::Composite(parts) => parts[index as usize].clone(),
            _ => Self::Zero,
        }
    }
}

fn sampler(mut operands: Operands) -> Result<Constant> {
    let addressing = operands.choice(SamplerAddressingMode::from_u32)? as u32;
    let [is_normalized, is_linear] = operands.words()?.map(|word| word != 0);
    let filter = if is_linear { SAMPLER_LINEAR } else { SAMPLER_NEAREST };
    let coordinates = if is_normalized { SAMPLER_NORMALIZED } else { 0 };
    // OpenCL C numbers the addressing modes in the same order, one bit higher.
    Ok(Constant::Bits((addressing << 1 | filter | coordinates).into()))
}

impl Context<'_> {
    pub(super) fn constant(&self, id: Id) -> Result<(Type, Constant)> {
        match self.entities.get(&id) {
            Some(Entity::Constant(ty, constant)) => Ok((*ty, constant.clone())),
            _ => Err(format!("%{id} is not a constant")),
        }
    }

    pub(super) fn integer_constant(&self, id: Id) -> Result<u64> {
        let (ty, constant) = self.constant(id)?;
        match (ty.integer()?.lanes, constant) {
            (1, Constant::Zero) => Ok(0),
            (1, Constant::Bits(bits)) => Ok(bits),
            _ => Err(format!("%{id} is not a known number")),
        }
    }

    pub(super) fn declare_constant(&mut self, op: Op, mut operands: Operands) -> Result {
        let (ty, id) = (self.types.of_values(operands.word()?)?, operands.word()?);
        let spec_id = self.decorations.of(id).spec_id;
        let given = spec_id.and_then(|spec_id| self.specializations.get(&spec_id)).copied();
        let truth = |holds: bool| ty.expect(Type::BOOL).map(|()| Constant::Bits(holds.into()));
        let constant = match op {
            Op::ConstantTrue | Op::ConstantFalse => truth(op == Op::ConstantTrue)?,
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                truth(given.map_or(op == Op::SpecConstantTrue, |bits| bits != 0))?
            }
            Op::Constant | Op::SpecConstant => {
                require!(matches!(ty, Type::Number(it) if it.lanes == 1), "{ty} is not a scalar");
                let bits = 8 * self.types.size(ty) as u32;
                let given = given.filter(|_| op == Op::SpecConstant);
                Constant::Bits(given.unwrap_or(operands.number(bits)?) & u64::MAX >> (64 - bits))
            }
            Op::ConstantSampler => ty.expect(Type::Sampler).and_then(|()| sampler(operands))?,
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let count = self.types.count(ty);
                require!(ty.is_aggregate() || count > 0, "{ty} is not a composite");
                require!(operands.rest().len() as u64 == count, "{ty} has {count} parts");
                let parts = (0..).zip(operands.rest()).map(|(index, &part)| {
                    let (part_ty, constant) = self.constant(part)?;
                    part_ty.expect(self.types.part(ty, index)?.1).map(|()| constant)
                });
                Constant::Composite(parts.collect::<Result<_>>()?)
            }
            Op::SpecConstantOp => self.operate(ty, id, operands)?,
            _ => Constant::Zero,
        };
        self.define(id, Entity::Constant(ty, constant))
    }

    /// Operations on aggregates are done here, and the others by lowering them.
    fn operate(&mut self, ty: Type, id: Id, mut operands: Operands) -> Result<Constant> {
        let op = operands.choice(Op::from_u32)?;
        let (found, constant) = match op {
            Op::CompositeExtract => {
                let whole = self.constant(operands.word()?)?;
                operands.rest().iter().try_fold(whole, |(ty, whole), &index| {
                    self.types.part(ty, index.into()).map(|(_, ty)| (ty, whole.part(index.into())))
                })?
            }
            Op::CompositeInsert => {
                let [part, whole] = operands.words()?.map(|operand| self.constant(operand));
                let whole = whole?;
                (whole.0, self.insert(whole, operands.rest(), part?)?)
            }
            Op::Select if ty.is_aggregate() => {
                let [condition, then, otherwise] = operands.words()?;
                let holds = matches!(self.constant(condition)?.1, Constant::Bits(1));
                self.constant(if holds { then } else { otherwise })?
            }
            _ => (ty, evaluate(self, op, ty, id, operands)?),
        };
        found.expect(ty).map(|()| constant)
    }

    fn insert(
        &mut self,
        (ty, whole): (Type, Constant),
        path: &[u32],
        part: (Type, Constant),
    ) -> Result<Constant> {
        let Some((&index, path)) = path.split_first() else {
            return part.0.expect(ty).map(|()| part.1);
        };
        let inner = (self.types.part(ty, index.into())?.1, whole.part(index.into()));
        let count = self.types.count(ty);
        self.spend(count as usize)?;
        let mut parts: Vec<_> = (0..count).map(|index| whole.part(index)).collect();
        parts[index as usize] = with_stack(|| self.insert(inner, path, part))?;
        Ok(Constant::Composite(parts.into()))
    }

    /// Adds a variable that starts with the given value.
    pub(super) fn add_global(
        &mut self,
        symbol: Symbol,
        space: Space,
        align: Option<u32>,
        (ty, initial): (Type, &Constant),
    ) -> Result {
        let (size, align) = (self.types.size(ty), self.types.align(ty).max(align.unwrap_or(1)));
        if space != Space::Local {
            self.storage = self.storage.checked_sub(size).ok_or_else(|| {
                format!("the variables' size in bytes exceeds the limit of {MAX_CONSTANT_BYTES}")
            })?;
        }
        let mut global = Global { space, size, align, bytes: Vec::new(), relocations: Vec::new() };
        self.write(&mut global, 0, ty, initial)?;
        self.output.module.globals.insert(symbol, Arc::new(global));
        Ok(())
    }

    fn write(&mut self, global: &mut Global, offset: u64, ty: Type, constant: &Constant) -> Result {
        let bits = match constant {
            Constant::Zero => return Ok(()),
            Constant::Bits(bits) => bits,
            Constant::Address(target, bits) => {
                let space = self.output.module.globals.get(target).map(|it| it.space);
                require!(space != Some(Space::Local), "a local variable has no constant address");
                global.relocations.push(Relocation { offset, target: target.clone() });
                bits
            }
            Constant::Composite(parts) => {
                self.spend(parts.len())?;
                return (0..).zip(&**parts).try_for_each(|(index, part)| {
                    let (within, ty) = self.types.part(ty, index)?;
                    with_stack(|| self.write(global, offset + within, ty, part))
                });
            }
        };
        // Parts are written in the order of their offsets.
        global.bytes.resize(offset as usize, 0);
        global.bytes.extend(&bits.to_le_bytes()[..self.types.size(ty) as usize]);
        Ok(())
    }
}
