//! Lowers functions to IR, one instruction at a time.
//!
//! The type of every operand is checked before the builder sees it, and the verifier then finds
//! any use that its definition does not dominate.

mod arithmetic;
mod atomics;
mod built_ins;
mod calls;
mod composites;
mod conversions;
mod extended;
mod flow;
mod groups;
mod images;
mod irreducible;
mod memory;
mod pipes;

use super::constants::Constant;
use super::declarations::Function;
use super::types::Type;
use super::words::{Id, Operands};
use super::{Context, Entity, Result};
use crate::compiler::ir::{self, Args, Builder, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Copy)]
struct Typed {
    value: Value,
    ty: Type,
}

/// An instruction. Without a result, its type is `Void` and its id is zero.
#[derive(Clone, Copy)]
struct Step<'m> {
    op: Op,
    ty: Type,
    id: Id,
    operands: Operands<'m>,
}

/// Lowers one function, or one operation on constants.
struct Lowering<'a, 'm> {
    cx: &'a mut Context<'m>,
    builder: Builder,
    values: FxHashMap<Id, Typed>,
    /// What a pointer pointed to before it was cast.
    cast_from: FxHashMap<Id, Type>,
    callees: Vec<Rc<Function<'m>>>,
}

impl<'m> Context<'m> {
    /// Lowers these functions, and all that they call.
    pub(super) fn lower_functions(&mut self, mut wanted: Vec<Rc<Function<'m>>>) -> Result {
        let mut seen = FxHashSet::default();
        while let Some(function) = wanted.pop() {
            if function.body.is_empty() || !seen.insert(function.id) {
                continue;
            }
            let mut lowering = Lowering::new(self, calls::signature(&function));
            lowering.body(&function)?;
            let size = lowering.size();
            let Lowering { mut builder, callees, .. } = lowering;
            function.declaration.read(|_| {
                ir::verify(&builder.function).map_err(|_| {
                    "a value is used where its definition does not dominate".to_string()
                })?;
                self.spend(size)
            })?;
            irreducible::keep_values_in_slots(&mut builder);
            wanted.extend(callees);
            let lowered = Arc::new(builder.finish());
            self.output.module.functions.insert(function.symbol.clone(), lowered);
        }
        Ok(())
    }
}

/// The result of an operation on constants, read off the builder's folding.
pub fn evaluate(
    cx: &mut Context,
    op: Op,
    ty: Type,
    id: Id,
    operands: Operands,
) -> Result<Constant> {
    let mut lowering = Lowering::new(cx, Builder::new(Default::default(), &[], ir::Type::VOID));
    require!(!ty.is_aggregate() && has_result(op), "Op{op:?} does not give a constant");
    let result = lowering.compute(Step { op, ty, id, operands })?;
    let (size, lanes) = (lowering.size(), lowering.builder.lanes(result));
    let function = lowering.builder.finish();
    cx.spend(size)?;
    let constant = |lane: Value| {
        let (base, offset) = function.split_offset(lane);
        match function[base].op {
            ir::Op::Const(bits) => Ok(Constant::Bits(bits.wrapping_add(offset as u64))),
            ir::Op::Address(name) if ty.lanes() == 1 => {
                Ok(Constant::Address(function.symbols[name].clone(), offset as u64))
            }
            _ => Err(format!("Op{op:?} does not give a constant here")),
        }
    };
    match lanes[..] {
        [only] => constant(only),
        _ if ty.lanes() == 1 => Err(format!("{ty} cannot be a constant")),
        _ => Ok(Constant::Composite(lanes.into_iter().map(constant).collect::<Result<_>>()?)),
    }
}

fn has_result(op: Op) -> bool {
    use Op::*;
    !matches!(
        op,
        Nop | Line
            | NoLine
            | LifetimeStart
            | LifetimeStop
            | SelectionMerge
            | LoopMerge
            | AssumeTrueKHR
            | Store
            | CopyMemory
            | CopyMemorySized
            | ControlBarrier
            | MemoryBarrier
            | AtomicStore
            | AtomicFlagClear
            | ImageWrite
            | GroupWaitEvents
            | CommitReadPipe
            | CommitWritePipe
            | GroupCommitReadPipe
            | GroupCommitWritePipe
    )
}

impl<'a, 'm> Lowering<'a, 'm> {
    fn new(cx: &'a mut Context<'m>, builder: Builder) -> Self {
        let (values, cast_from) = Default::default();
        Self { cx, builder, values, cast_from, callees: Vec::new() }
    }

    fn size(&self) -> usize {
        self.builder.function.values.len() + self.builder.function.blocks.len()
    }

    fn check_room(&self) -> Result {
        self.cx.check_room(self.size())
    }

    /// Lowers any instruction but a label, a phi or a block's last.
    fn instruction(&mut self, op: Op, mut operands: Operands) -> Result {
        let (ty, id) = match has_result(op) {
            true => (self.cx.types.get(operands.word()?)?, operands.word()?),
            false => (Type::Void, 0),
        };
        let may_be_void = !has_result(op) || matches!(op, Op::FunctionCall | Op::ExtInst);
        require!(ty.has_values() || may_be_void, "its result cannot be {ty}");
        let value = self.compute(Step { op, ty, id, operands })?;
        if ty.has_values() {
            self.define(id, Typed { value, ty })?;
        }
        self.check_room()
    }

    /// Each family gives nothing for an instruction that is not its own.
    fn compute(&mut self, step: Step) -> Result<Value> {
        let families = [
            Self::plain,
            Self::access,
            Self::arithmetic,
            Self::conversion,
            Self::composite,
            Self::atomic,
            Self::image,
            Self::group,
            Self::pipe,
        ];
        for family in families {
            if let Some(value) = family(self, step)? {
                return Ok(value);
            }
        }
        Err("it is not supported here".into())
    }

    fn plain(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, id, mut operands } = step;
        Ok(Some(match op {
            Op::Line => {
                [_, self.builder.line] = operands.words()?;
                self.nothing()
            }
            Op::Nop
            | Op::NoLine
            | Op::LifetimeStart
            | Op::LifetimeStop
            | Op::SelectionMerge
            | Op::LoopMerge
            | Op::AssumeTrueKHR => self.nothing(),
            Op::Undef => self.materialise(id, ty, &Constant::Zero)?,
            Op::CopyObject | Op::ExpectKHR => self.value(operands.word()?, ty)?,
            Op::FunctionCall => self.call(ty, operands)?,
            Op::ExtInst => self.extended(ty, operands)?,
            _ => return Ok(None),
        }))
    }

    /// The result of an instruction that has none.
    fn nothing(&mut self) -> Value {
        self.builder.undef(ir::Type::I32)
    }

    fn define(&mut self, id: Id, typed: Typed) -> Result {
        require!(self.builder.ty(typed.value) == typed.ty.lowered(), "it cannot give {}", typed.ty);
        require!(self.values.insert(id, typed).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn get(&mut self, id: Id) -> Result<Typed> {
        if let Some(&typed) = self.values.get(&id) {
            return Ok(typed);
        }
        let (ty, value) = match self.cx.entities.get(&id).cloned() {
            Some(Entity::Constant(ty, constant)) => (ty, self.materialise(id, ty, &constant)?),
            Some(Entity::BuiltIn(pointer, built_in)) => {
                let (space, ty) = self.cx.types.pointee(pointer)?;
                require!(space == Space::Private, "a built-in that is no Input can only be loaded");
                let value = self.work_item_fact(built_in, ty)?;
                (pointer, self.spill(Typed { value, ty })?)
            }
            _ => return Err(format!("%{id} is not a value here")),
        };
        Ok(Typed { value, ty })
    }

    fn next(&mut self, operands: &mut Operands) -> Result<Typed> {
        self.get(operands.word()?)
    }

    fn all(&mut self, ids: &[Id]) -> Result<Vec<Typed>> {
        ids.iter().map(|&id| self.check_room().and_then(|()| self.get(id))).collect()
    }

    fn value(&mut self, id: Id, wanted: Type) -> Result<Value> {
        let Typed { value, ty } = self.get(id)?;
        ty.expect(wanted).map(|()| value)
    }

    /// The next operands, each of type `ty`.
    fn alike<const N: usize>(&mut self, operands: &mut Operands, ty: Type) -> Result<[Value; N]> {
        let mut values = [self.nothing(); N];
        for value in &mut values {
            *value = self.value(operands.word()?, ty)?;
        }
        Ok(values)
    }

    /// The next operand, a scalar integer of any width, as one of type `ty`.
    fn count(&mut self, operands: &mut Operands, ty: Type, signed: bool) -> Result<Typed> {
        let given = self.next(operands)?;
        Ok(Typed { value: self.resize(given, ty, signed)?, ty })
    }

    fn materialise(&mut self, id: Id, ty: Type, constant: &Constant) -> Result<Value> {
        if ty.is_aggregate() {
            let symbol = self.cx.internal_symbol(id);
            if let Some(known) = self.cx.output.module.globals.get(&symbol) {
                require!(known.size == self.cx.types.size(ty), "%{id} is defined twice");
            } else {
                self.cx.add_global(symbol.clone(), Space::Constant, None, (ty, constant))?;
            }
            return Ok(self.builder.address(&symbol));
        }
        Ok(match *constant {
            Constant::Zero => self.builder.constant(ty.lowered(), 0),
            Constant::Bits(bits) => self.builder.constant(ty.lowered(), bits),
            Constant::Address(ref symbol, offset) => {
                let start = self.builder.address(symbol);
                self.builder.offset(start, offset as i64)
            }
            Constant::Composite(ref lanes) => {
                let lanes = lanes.iter().map(|lane| self.materialise(id, ty.with_lanes(1), lane));
                let lanes: Args = lanes.collect::<Result<_>>()?;
                self.builder.build(&lanes)
            }
        })
    }

    /// One for each lane that holds, and otherwise zero.
    fn number_for(&mut self, holds: Value) -> Value {
        let ty = self.builder.ty(holds).with_scalar(ir::Scalar::I32);
        let [yes, no] = [1, 0].map(|number| self.builder.int(ty, number));
        self.builder.select(holds, yes, no)
    }

    /// Turns a value into what `Type::carried` says, and back.
    fn pack(&mut self, Typed { value, ty }: Typed) -> Value {
        if let Type::Bool(_) = ty { self.number_for(value) } else { value }
    }

    fn unpack(&mut self, carried: Value, ty: Type) -> Value {
        match ty {
            Type::Bool(_) => self.builder.compare_with(ir::Compare::Ne, carried, 0),
            _ => carried,
        }
    }
}
