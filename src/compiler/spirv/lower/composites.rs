//! Making vectors, arrays and structs, taking them apart, and choosing between values.

use super::{Lowering, Step, Typed};
use crate::compiler::front::limits::with_stack;
use crate::compiler::ir::{Args, Compare, Location, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::Operands;
use spirv::Op;

/// In a shuffle, a lane whose value does not matter.
const ANY_LANE: u32 = u32::MAX;

impl Lowering<'_, '_> {
    pub(super) fn composite(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, mut operands, .. } = step;
        Ok(Some(match op {
            Op::CompositeConstruct => {
                let parts = self.all(operands.rest())?;
                self.construct(ty, &parts)?
            }
            Op::CompositeExtract => {
                let whole = self.next(&mut operands)?;
                let part = self.extract(whole, operands.rest())?;
                part.ty.expect(ty).map(|()| part.value)?
            }
            Op::CompositeInsert => {
                let (part, whole) = (self.next(&mut operands)?, self.value(operands.word()?, ty)?);
                self.insert(Typed { value: whole, ty }, operands.rest(), part)?
            }
            Op::VectorShuffle => self.shuffle(ty, operands)?,
            Op::VectorExtractDynamic => {
                let vector = self.vector(&mut operands, ty)?;
                let picks = self.picks(&mut operands, vector.len())?;
                let first = vector[0];
                let lanes = picks.into_iter().zip(vector).skip(1);
                lanes.fold(first, |other, (is_picked, lane)| {
                    self.builder.select(is_picked, lane, other)
                })
            }
            Op::VectorInsertDynamic => {
                let vector = self.vector(&mut operands, ty.with_lanes(1))?;
                let new = self.value(operands.word()?, ty.with_lanes(1))?;
                let lanes = self.picks(&mut operands, vector.len())?.into_iter().zip(vector);
                let lanes: Args = lanes
                    .map(|(is_picked, old)| self.builder.select(is_picked, new, old))
                    .collect();
                self.builder.build(&lanes)
            }
            Op::Select => self.select(ty, operands)?,
            Op::CopyLogical => {
                let given = self.next(&mut operands)?;
                require!(given.ty.is_aggregate() && ty.is_aggregate(), "it takes aggregates");
                let copy = self.temporary(ty, None);
                self.copy_logical((copy, ty), (self.home(given), given.ty))?;
                copy.address
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn construct(&mut self, ty: Type, parts: &[Typed]) -> Result<Value> {
        let count = self.cx.types.count(ty);
        if ty.is_aggregate() {
            require!(parts.len() as u64 == count, "{ty} has {count} parts");
            let whole = self.temporary(ty, None);
            for (index, &part) in (0..).zip(parts) {
                let (offset, wanted) = self.cx.types.part(ty, index)?;
                let place = self.builder.part_of(whole, offset);
                part.ty.expect(wanted).and_then(|()| self.store(place, part))?;
            }
            return Ok(whole.address);
        }
        let given: u64 = parts.iter().map(|part| u64::from(part.ty.lanes())).sum();
        require!(count > 0 && given == count, "{ty} cannot be made of {given} lanes");
        let mut lanes = Args::new();
        for part in parts {
            part.ty.with_lanes(ty.lanes()).expect(ty)?;
            lanes.extend(self.builder.lanes(part.value));
        }
        Ok(self.builder.build(&lanes))
    }

    fn extract(&mut self, mut whole: Typed, path: &[u32]) -> Result<Typed> {
        for &index in path {
            let (offset, ty) = self.cx.types.part(whole.ty, index.into())?;
            let value = if whole.ty.is_aggregate() {
                let place = self.builder.part_of(self.home(whole), offset);
                if ty.is_aggregate() { place.address } else { self.load(place, ty)? }
            } else {
                self.builder.extract(whole.value, index as u8)
            };
            whole = Typed { value, ty };
        }
        Ok(whole)
    }

    fn insert(&mut self, whole: Typed, path: &[u32], part: Typed) -> Result<Value> {
        let (offset, wanted) = path.iter().try_fold((0, whole.ty), |(offset, ty), &index| {
            self.cx.types.part(ty, index.into()).map(|(within, ty)| (offset + within, ty))
        })?;
        part.ty.expect(wanted)?;
        Ok(match path {
            [] => part.value,
            &[lane] if !whole.ty.is_aggregate() => {
                self.builder.insert(whole.value, lane as u8, part.value)
            }
            _ => {
                let copy = self.temporary(whole.ty, None);
                self.store(copy, whole)?;
                let place = self.builder.part_of(copy, offset);
                self.store(place, part).map(|()| copy.address)?
            }
        })
    }

    /// The lanes of the next operand, a vector of `lane`.
    pub(super) fn vector(&mut self, operands: &mut Operands, lane: Type) -> Result<Args> {
        let vector = self.next(operands)?;
        require!(vector.ty.lanes() > 1, "expected a vector, found {}", vector.ty);
        vector.ty.with_lanes(1).expect(lane).map(|()| self.builder.lanes(vector.value))
    }

    /// For each of `count` lanes, whether the next operand is its index.
    fn picks(&mut self, operands: &mut Operands, count: usize) -> Result<Args> {
        let index = self.count(operands, Type::INT, false)?.value;
        Ok((0..count as i64)
            .map(|lane| self.builder.compare_with(Compare::Eq, index, lane))
            .collect())
    }

    fn shuffle(&mut self, ty: Type, mut operands: Operands) -> Result<Value> {
        let mut choices = self.vector(&mut operands, ty.with_lanes(1))?;
        choices.extend(self.vector(&mut operands, ty.with_lanes(1))?);
        require!(operands.rest().len() == ty.lanes().into(), "{ty} has another number of lanes");
        let pick = |&index: &u32| {
            let lane = choices.get(if index == ANY_LANE { 0 } else { index as usize });
            lane.copied().ok_or_else(|| format!("there is no lane {index}"))
        };
        let lanes: Args = operands.rest().iter().map(pick).collect::<Result<_>>()?;
        Ok(self.builder.build(&lanes))
    }

    fn select(&mut self, ty: Type, mut operands: Operands) -> Result<Value> {
        let condition = self.next(&mut operands)?;
        if condition.ty != Type::BOOL {
            condition.ty.expect(Type::Bool(ty.lanes()))?;
        }
        let arms: [Value; 2] = self.alike(&mut operands, ty)?;
        if !ty.is_aggregate() {
            return Ok(self.builder.select(condition.value, arms[0], arms[1]));
        }
        let chosen = self.temporary(ty, None);
        self.either(condition.value, |this, holds| {
            this.store(chosen, Typed { value: arms[usize::from(!holds)], ty }).map(|()| Args::new())
        })?;
        Ok(chosen.address)
    }

    /// Lowers both arms of a branch, and gives the values of the one that runs.
    pub(super) fn either(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Args>,
    ) -> Result<Args> {
        let [yes, no, join] = [(); 3].map(|()| self.builder.label());
        self.builder.goto_if(condition, (yes, &[]), (no, &[]));
        for (label, holds) in [(yes, true), (no, false)] {
            if self.builder.enter(label).is_some() {
                let values = arm(self, holds)?;
                self.builder.goto(join, &values);
            }
        }
        Ok(self.builder.enter(join).expect("one arm runs"))
    }

    /// Copies between types that have the same parts, perhaps at other offsets.
    fn copy_logical(
        &mut self,
        (to, ty): (Location, Type),
        (from, given): (Location, Type),
    ) -> Result {
        self.cx.spend(1)?;
        if ty == given || !ty.is_aggregate() || !given.is_aggregate() {
            return given.expect(ty).and_then(|()| self.copy(to, from, ty));
        }
        (0..self.cx.types.count(ty)).try_for_each(|index| {
            let (target, source) =
                (self.cx.types.part(ty, index)?, self.cx.types.part(given, index)?);
            let to = (self.builder.part_of(to, target.0), target.1);
            let from = (self.builder.part_of(from, source.0), source.1);
            with_stack(|| self.copy_logical(to, from))
        })
    }
}
