//! Memory: private variables, addresses, and loading, storing and copying.

use super::{Lowering, Step, Typed};
use crate::compiler::builtins::Element;
use crate::compiler::ir::{self, Access, Args, Binary, Compare, Location, Space, Stored, Value};
use crate::compiler::spirv::decorations::Flag;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::{Id, Operands};
use crate::compiler::spirv::{Entity, Result};
use spirv::{MemoryAccess, Op};

/// Applies the memory operands that come next, if there are any.
fn qualified(mut place: Location, operands: &mut Operands) -> Result<Location> {
    let mask = MemoryAccess::from_bits_truncate(operands.optional().unwrap_or(0));
    place.is_volatile |= mask.contains(MemoryAccess::VOLATILE);
    if mask.contains(MemoryAccess::ALIGNED) {
        place.align = 1 << (operands.word()? | 1 << 31).trailing_zeros();
    }
    Ok(place)
}

impl Lowering<'_, '_> {
    pub(super) fn access(&mut self, step: Step) -> Result<Option<Value>> {
        let Step { op, ty, id, mut operands } = step;
        Ok(Some(match op {
            Op::Variable => {
                let ((space, pointee), _) = (self.cx.types.pointee(ty)?, operands.word()?);
                require!(space == Space::Private, "a variable inside a function must be private");
                let place = self.temporary(pointee, self.cx.decorations.of(id).alignment);
                if let Some(initial) = operands.optional() {
                    let value = self.value(initial, pointee)?;
                    self.store(place, Typed { value, ty: pointee })?;
                }
                place.address
            }
            Op::Load => {
                let pointer = operands.word()?;
                if let Some(&Entity::BuiltIn(_, built_in)) = self.cx.entities.get(&pointer) {
                    return self.work_item_fact(built_in, ty).map(Some);
                }
                let (place, pointee) = self.place(pointer)?;
                pointee.expect(ty)?;
                self.load(qualified(place, &mut operands)?, ty)?
            }
            Op::Store => {
                let (place, ty) = self.place(operands.word()?)?;
                let value = self.value(operands.word()?, ty)?;
                self.store(qualified(place, &mut operands)?, Typed { value, ty })?;
                value
            }
            Op::CopyMemory | Op::CopyMemorySized => {
                self.copy_memory(op == Op::CopyMemorySized, operands)?;
                self.nothing()
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.chain(ty, false, operands)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.chain(ty, true, operands)?,
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                let a = self.next(&mut operands)?;
                let (_, pointee) = self.cx.types.pointee(a.ty)?;
                let (a, b) = (a.value, self.value(operands.word()?, a.ty)?);
                match op {
                    Op::PtrEqual => self.builder.compare(Compare::Eq, a, b),
                    Op::PtrNotEqual => self.builder.compare(Compare::Ne, a, b),
                    _ => {
                        let bytes = self.builder.binary(Binary::Sub, a, b);
                        let stride = self.cx.types.size(pointee) as i64;
                        let value = self.builder.binary_with(Binary::DivS, bytes, stride);
                        self.resize(Typed { value, ty: Type::LONG }, ty, true)?
                    }
                }
            }
            Op::SizeOf => {
                let pointer = self.next(&mut operands)?;
                let size = self.cx.types.size(self.cx.types.pointee(pointer.ty)?.1);
                let value = self.builder.constant(ir::Type::I64, size);
                self.resize(Typed { value, ty: Type::LONG }, ty, false)?
            }
            _ => return Ok(None),
        }))
    }

    /// With `steps_first`, the first index moves over whole objects.
    fn chain(&mut self, result: Type, steps_first: bool, mut operands: Operands) -> Result<Value> {
        let base = self.next(&mut operands)?;
        let (space, mut ty) = self.cx.types.pointee(base.ty)?;
        result.expect(Type::Pointer(space, 0))?;
        let (mut address, mut element) = (base.value, steps_first.then_some(ty));
        while !operands.rest().is_empty() {
            let index = self.count(&mut operands, Type::LONG, true)?.value;
            if let Some(element) = element.take().or_else(|| self.cx.types.element(ty)) {
                ty = element;
                address = self.builder.element(address, index, self.cx.types.size(ty));
                continue;
            }
            let member =
                self.builder.function.bits(index).ok_or("a member's index must be constant")?;
            let offset;
            (offset, ty) = self.cx.types.part(ty, member)?;
            address = self.builder.offset(address, offset as i64);
        }
        Ok(address)
    }

    pub(super) fn pointed_to(&self, pointer: Typed) -> Result<(Location, Type)> {
        let types = &self.cx.types;
        let (space, ty) = types.pointee(pointer.ty)?;
        let align = if types.has_packed { 1 } else { types.align(ty) };
        Ok((Location { address: pointer.value, space, is_volatile: false, align }, ty))
    }

    fn place(&mut self, id: Id) -> Result<(Location, Type)> {
        let pointer = self.get(id)?;
        let (place, ty) = self.pointed_to(pointer)?;
        Ok((Location { is_volatile: self.cx.decorations.of(id).is(Flag::Volatile), ..place }, ty))
    }

    /// Where an aggregate value lies.
    pub(super) fn home(&self, aggregate: Typed) -> Location {
        let function = &self.builder.function;
        let is_constant = matches!(function[function.root(aggregate.value)].op, ir::Op::Address(_));
        let align = if self.cx.types.has_packed { 1 } else { self.cx.types.align(aggregate.ty) };
        let space = if is_constant { Space::Constant } else { Space::Private };
        Location { space, ..Location::private(aggregate.value, align) }
    }

    pub(super) fn temporary(&mut self, ty: Type, align: Option<u32>) -> Location {
        let align = self.cx.types.align(ty).max(align.unwrap_or(1));
        self.builder.temporary(self.cx.types.size(ty), align)
    }

    /// The address of a new private variable that holds the value.
    pub(super) fn spill(&mut self, typed: Typed) -> Result<Value> {
        let place = self.temporary(typed.ty, None);
        self.store(place, typed).map(|()| place.address)
    }

    pub(super) fn load(&mut self, place: Location, ty: Type) -> Result<Value> {
        if ty.is_aggregate() {
            let copy = self.temporary(ty, None);
            return self.copy(copy, place, ty).map(|()| copy.address);
        }
        require!(ty.has_values(), "{ty} cannot be loaded");
        let carried = self.builder.load(ty.carried().0, place.access(ty.carried()), place.address);
        Ok(self.unpack(carried, ty))
    }

    pub(super) fn store(&mut self, place: Location, typed: Typed) -> Result {
        if typed.ty.is_aggregate() {
            return self.copy(place, self.home(typed), typed.ty);
        }
        let carried = self.pack(typed);
        self.builder.store(place.access(typed.ty.carried()), place.address, carried);
        Ok(())
    }

    /// Visits all that is not an aggregate in a type, unless that is too much.
    fn collect_parts(
        &self,
        (offset, ty): (u64, Type),
        visits: &mut usize,
        parts: &mut Vec<(u64, Type)>,
    ) -> Option<()> {
        *visits = visits.checked_sub(1).filter(|_| parts.len() < Location::MOST_TYPED_PARTS)?;
        if !ty.is_aggregate() {
            parts.push((offset, ty));
            return Some(());
        }
        (0..self.cx.types.count(ty)).try_for_each(|index| {
            let (within, part) = self.cx.types.part(ty, index).ok()?;
            self.collect_parts((offset + within, part), visits, parts)
        })
    }

    fn typed_parts(&self, ty: Type) -> Option<Vec<(u64, Type)>> {
        let mut parts = Vec::new();
        self.collect_parts((0, ty), &mut (4 * Location::MOST_TYPED_PARTS), &mut parts)
            .map(|()| parts)
    }

    pub(super) fn copy(&mut self, to: Location, from: Location, ty: Type) -> Result {
        self.check_room()?;
        let Some(parts) = self.typed_parts(ty) else {
            self.copy_bytes(to, from, self.cx.types.size(ty));
            return Ok(());
        };
        // All loads come first, so that no store stands between them.
        let mut values = Args::new();
        for &(offset, ty) in &parts {
            let part = self.builder.part_of(from, offset);
            values.push(self.load(part, ty)?);
        }
        parts.into_iter().zip(values).try_for_each(|((offset, ty), value)| {
            let part = self.builder.part_of(to, offset);
            self.store(part, Typed { value, ty })
        })
    }

    fn copy_bytes(&mut self, to: Location, from: Location, size: u64) {
        let align = to.align.min(from.align);
        self.builder.copy((to.address, to.space), (from.address, from.space), size, align);
    }

    fn copy_memory(&mut self, is_sized: bool, mut operands: Operands) -> Result {
        let ids = operands.words::<2>()?;
        let ((to, ty), (from, _)) = (self.place(ids[0])?, self.place(ids[1])?);
        let size = is_sized.then(|| self.count(&mut operands, Type::LONG, false)).transpose()?;
        let mut first_operands = operands;
        let to = qualified(to, &mut operands)?;
        let has_second = !operands.rest().is_empty();
        let from = qualified(from, if has_second { &mut operands } else { &mut first_operands })?;
        let Some(size) = size else { return self.copy(to, from, ty) };
        let Some(bytes) = self.builder.function.bits(size.value) else {
            self.copy_counted(to, from, size.value);
            return Ok(());
        };
        // Copied part by part, a private object can become values. The parts must be all of its
        // bytes, since what is padding to one type may be a member of a union.
        let is_exact = |ty: &Type| {
            let carried = |&(_, ty): &(u64, Type)| match ty {
                Type::Bool(_) | Type::Void | Type::Opaque => 0,
                _ => u64::from(to.access(ty.carried()).bytes(ty.lowered())),
            };
            let covered = self.typed_parts(*ty).map(|parts| parts.iter().map(carried).sum());
            self.cx.types.size(*ty) == bytes && covered == Some(bytes)
        };
        match ids.iter().filter_map(|id| self.cast_from.get(id).copied()).chain([ty]).find(is_exact)
        {
            Some(ty) => self.copy(to, from, ty),
            None => {
                self.copy_bytes(to, from, bytes);
                Ok(())
            }
        }
    }

    /// Copies a number of bytes that is only known at run time, as whole words if it can.
    fn copy_counted(&mut self, to: Location, from: Location, size: Value) {
        let is_words = self.builder.function[size].facts.ones & 3 == 0;
        let (step, stored) = match is_words && to.align.min(from.align) >= 4 {
            true => (4, Stored::Whole),
            false => (1, Stored::U8),
        };
        let access = |place: Location| Access {
            stored,
            ..place.access(Type::scalar(Element::UChar).carried())
        };
        let has_bytes = self.builder.compare_with(Compare::Ne, size, 0);
        let copy = |builder: &mut ir::Builder| {
            let start = builder.int(ir::Type::I64, 0);
            builder.repeat(&[start], |builder, done| {
                let [target, source] = [to, from].map(|it| builder.ptr_add(it.address, done[0]));
                let piece = builder.load(ir::Type::I32, access(from), source);
                builder.store(access(to), target, piece);
                let next = builder.binary_with(Binary::Add, done[0], step);
                (builder.compare(Compare::LtU, next, size), [next].into())
            });
            Args::new()
        };
        self.builder.if_else(has_bytes, copy, |_| Args::new());
    }
}
