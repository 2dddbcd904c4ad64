//! Memory: where variables and their parts lie, and loading, storing and copying them.

use super::Lowering;
use crate::compiler::front::tree::{
    Expr, ExprId, ExprKind, Initializer, Picks, Storage, VariableId,
};
use crate::compiler::front::types::{Qualified, Type};
use crate::compiler::ir::{self, Args, Location, Slot, Space, Value};

#[derive(Clone, Copy)]
pub enum Home {
    Slot(Slot),
    /// A struct parameter that is only read, where the caller put it.
    Borrowed(Value),
}

/// What an assignment stores to: a number or pointer, or some lanes of a vector.
#[derive(Clone, Copy)]
pub struct Target {
    place: Location,
    ty: Type,
    /// With how many there are.
    picks: Option<(Picks, u8)>,
    /// It is in a private variable, so its other lanes may be stored again.
    is_own: bool,
}

impl Lowering<'_> {
    fn typed(&self, address: Value, space: Space, ty: Qualified) -> Location {
        Location {
            address,
            space,
            is_volatile: ty.quals.is_volatile,
            align: self.tree.types.align(ty),
        }
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Location {
        let align = self.tree.types.align(ty.into());
        self.builder.temporary(self.tree.types.size(ty), align)
    }

    /// The constant table that stands in for a private array that never changes.
    fn stand_in(&self, id: VariableId) -> Option<VariableId> {
        let variable = &self.tree.variables[id];
        let is_fixed =
            variable.ty.quals.is_const || !variable.is_written && !variable.has_address_taken;
        match variable.storage {
            Storage::Automatic { table } if is_fixed => table,
            _ => None,
        }
    }

    fn variable(&mut self, id: VariableId) -> Location {
        let variable = &self.tree.variables[self.stand_in(id).unwrap_or(id)];
        let (ty, types) = (variable.ty, &self.tree.types);
        let address = match &variable.storage {
            Storage::Static { symbol, .. } => self.builder.address(symbol),
            Storage::Automatic { .. } => {
                let new = || Home::Slot(self.builder.add_slot(types.size(ty.ty), types.align(ty)));
                match *self.homes.entry(id).or_insert_with(new) {
                    Home::Slot(slot) => self.builder.slot_address(slot),
                    Home::Borrowed(address) => address,
                }
            }
        };
        self.typed(address, ty.space(), ty)
    }

    /// Where a place lies. Any other value is first put somewhere.
    pub(super) fn place(&mut self, id: ExprId) -> Location {
        let expr = &self.tree[id];
        match self.nested(expr.pos, |this| this.locate(id, expr)) {
            Some(place) => place,
            None => Location::private(self.builder.undef(ir::Type::POINTER), 1),
        }
    }

    fn locate(&mut self, id: ExprId, &Expr { kind, ty, pos, .. }: &Expr) -> Location {
        let tree = self.tree;
        match kind {
            ExprKind::Variable(variable) => self.variable(variable),
            ExprKind::Literal(variable, steps) => {
                self.inner_steps(&tree.steps[steps]);
                self.variable(variable)
            }
            ExprKind::Deref(pointer) => {
                let address = self.value(pointer);
                self.set_line(pos);
                self.typed(address, ty.space(), ty)
            }
            ExprKind::Member(record, offset) => {
                let whole = self.place(record);
                let address = self.builder.part_of(whole, offset).address;
                self.typed(address, whole.space, ty)
            }
            ExprKind::Element(array, index) => {
                let (whole, index) = (self.place(array), self.value(index));
                self.set_line(pos);
                let address = self.builder.element(whole.address, index, tree.types.size(ty.ty));
                self.typed(address, whole.space, ty)
            }
            _ if !ty.ty.is_aggregate() => {
                let place = self.temporary(ty.ty);
                self.store_value(place, id);
                place
            }
            ExprKind::Read(place) => self.place(place),
            ExprKind::Assign(place, value) => {
                let (from, to) = (self.place(value), self.place(place));
                self.copy(to, from, ty.ty);
                to
            }
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.place(second)
            }
            ExprKind::Block(steps, Some(last)) => {
                self.inner_steps(&tree.steps[steps]);
                self.place(last)
            }
            ExprKind::Call(function, ref args) => {
                let place = self.temporary(ty.ty);
                self.call(function, tree.list(args), Some(place.address), pos);
                place
            }
            ExprKind::Choose(condition, then, otherwise) => {
                let place = self.temporary(ty.ty);
                self.either(condition, |this, holds| {
                    this.store_value(place, if holds { then } else { otherwise });
                    Args::new()
                });
                place
            }
            _ => unreachable!("nothing else gives an aggregate"),
        }
    }

    fn load(&mut self, place: Location, ty: Type) -> Value {
        self.builder.load(ty.lowered(), place.access((ty.lowered(), ty.stored())), place.address)
    }

    fn store(&mut self, place: Location, ty: Type, mut value: Value) {
        // Filling the padding of a vector of three lets neighbours' stores join.
        if self.builder.ty(value).lanes == 3 && matches!(place.space, Space::Global | Space::Local)
        {
            let lanes = self.builder.lanes(value);
            value = self.builder.build(&[lanes[0], lanes[1], lanes[2], lanes[2]]);
        }
        self.builder.store(place.access((ty.lowered(), ty.stored())), place.address, value);
    }

    pub(super) fn store_value(&mut self, place: Location, id: ExprId) {
        let Expr { kind, ty, .. } = self.tree[id];
        match kind {
            ExprKind::Zero => self.clear(place, ty.ty),
            _ if ty.ty.is_aggregate() => {
                let from = self.place(id);
                self.copy(place, from, ty.ty);
            }
            _ => {
                let value = self.value(id);
                self.store(place, ty.ty, value);
            }
        }
    }

    pub(super) fn target(&mut self, id: ExprId) -> Target {
        let (whole, picks) = match self.tree[id].kind {
            ExprKind::Swizzle(vector, picks) => {
                (vector, Some((picks, self.tree[id].ty.ty.lanes())))
            }
            _ => (id, None),
        };
        let place = self.place(whole);
        let is_own = picks.is_some()
            && place.space == Space::Private
            && !place.is_volatile
            && self.tree.variable_of(whole).is_some();
        Target { place, ty: self.tree[whole].ty.ty, picks, is_own }
    }

    pub(super) fn read(&mut self, id: ExprId) -> Value {
        if let ExprKind::Swizzle(vector, picks) = self.tree[id].kind
            && !self.tree[vector].kind.is_place()
        {
            let value = self.value(vector);
            return self.pick(value, picks, self.tree[id].ty.ty.lanes());
        }
        let target = self.target(id);
        self.read_target(target)
    }

    fn read_target(&mut self, Target { place, ty, picks, is_own }: Target) -> Value {
        match picks {
            None => self.load(place, ty),
            Some((picks, 1)) if !is_own => {
                let lane = self
                    .builder
                    .part_of(place, u64::from(picks.get(0)) * u64::from(ty.lane_bytes()));
                self.load(lane, ty.lane())
            }
            Some((picks, count)) => {
                let vector = self.load(place, ty);
                self.pick(vector, picks, count)
            }
        }
    }

    /// The fourth lane of a vector of three reads as its third.
    fn pick(&mut self, vector: Value, picks: Picks, count: u8) -> Value {
        let last = self.builder.ty(vector).lanes - 1;
        let lanes: Args = (0..count)
            .map(|index| self.builder.extract(vector, picks.get(index).min(last)))
            .collect();
        self.builder.build(&lanes)
    }

    pub(super) fn write(&mut self, Target { place, ty, picks, is_own }: Target, value: Value) {
        let Some((picks, count)) = picks else { return self.store(place, ty, value) };
        let mut whole = is_own.then(|| self.load(place, ty));
        for index in (0..count).filter(|&index| picks.get(index) < ty.lanes()) {
            let (lane, scalar) = (picks.get(index), self.builder.extract(value, index));
            match &mut whole {
                Some(whole) => *whole = self.builder.insert(*whole, lane, scalar),
                None => {
                    let part =
                        self.builder.part_of(place, u64::from(lane) * u64::from(ty.lane_bytes()));
                    self.store(part, ty.lane(), scalar);
                }
            }
        }
        if let Some(whole) = whole {
            self.store(place, ty, whole);
        }
    }

    pub(super) fn update(&mut self, place: ExprId, value: ExprId, gives_old: bool) -> Value {
        let target = self.target(place);
        let outer = self.current.replace((target, None));
        let new = self.value(value);
        let old = std::mem::replace(&mut self.current, outer).and_then(|(_, old)| old);
        self.write(target, new);
        old.filter(|_| gives_old).unwrap_or(new)
    }

    pub(super) fn current(&mut self) -> Value {
        let (target, _) = self.current.expect("it is inside an update");
        let old = self.read_target(target);
        self.current = Some((target, Some(old)));
        old
    }

    /// Visits the numbers and pointers of a type, unless it has a union or they are too many.
    fn collect_parts(
        &self,
        ty: Type,
        offset: u64,
        visits: &mut usize,
        parts: &mut Vec<(u64, Type)>,
    ) -> Option<()> {
        let types = &self.tree.types;
        *visits = visits.checked_sub(1).filter(|_| parts.len() < Location::MOST_TYPED_PARTS)?;
        match (ty, types.array(ty)) {
            (Type::Record(id), _) if types.records[id].is_union => None,
            (Type::Record(id), _) => types.records[id].members.iter().try_for_each(|member| {
                self.collect_parts(member.ty.ty, offset + member.offset, visits, parts)
            }),
            (_, Some(array)) => (0..array.length.unwrap_or(0)).try_for_each(|index| {
                self.collect_parts(
                    array.element,
                    offset + index * types.size(array.element),
                    visits,
                    parts,
                )
            }),
            _ => {
                parts.push((offset, ty));
                Some(())
            }
        }
    }

    fn typed_parts(&self, ty: Type) -> Option<Vec<(u64, Type)>> {
        let mut parts = Vec::new();
        self.collect_parts(ty, 0, &mut (4 * Location::MOST_TYPED_PARTS), &mut parts).map(|()| parts)
    }

    pub(super) fn copy(&mut self, to: Location, from: Location, ty: Type) {
        let Some(parts) = self.typed_parts(ty) else {
            let (size, align) = (self.tree.types.size(ty), to.align.min(from.align));
            return self.builder.copy(
                (to.address, to.space),
                (from.address, from.space),
                size,
                align,
            );
        };
        // All loads come first, so that no store stands between them.
        let mut values = Args::new();
        for &(offset, ty) in &parts {
            let part = self.builder.part_of(from, offset);
            values.push(self.load(part, ty));
        }
        for ((offset, ty), value) in parts.into_iter().zip(values) {
            let part = self.builder.part_of(to, offset);
            self.store(part, ty, value);
        }
    }

    fn clear(&mut self, place: Location, ty: Type) {
        let Some(parts) = self.typed_parts(ty) else {
            return self.builder.clear(
                (place.address, place.space),
                self.tree.types.size(ty),
                place.align,
            );
        };
        for (offset, ty) in parts {
            let (part, zero) =
                (self.builder.part_of(place, offset), self.builder.constant(ty.lowered(), 0));
            self.store(part, ty, zero);
        }
    }

    pub(super) fn initialize(&mut self, id: VariableId, initializer: &Initializer) {
        let (tree, variable) = (self.tree, &self.tree.variables[id]);
        if self.stand_in(id).is_some() || !self.has_room(variable.pos) {
            return;
        }
        let (place, ty) = (self.variable(id), variable.ty.ty);
        if let Storage::Automatic { table: Some(table) } = variable.storage {
            let table = self.variable(table);
            return self.copy(place, table, ty);
        }
        let sizes = initializer.items.iter().map(|&(_, item)| tree.types.size(tree[item].ty.ty));
        if initializer.has_designators || sizes.fold(0, u64::saturating_add) < tree.types.size(ty) {
            self.clear(place, ty);
        }
        for &(offset, item) in &initializer.items {
            if self.has_room(tree[item].pos) {
                let part = self.builder.part_of(place, offset);
                self.store_value(part, item);
            }
        }
    }

    /// Gives a parameter its home.
    pub(super) fn receive(&mut self, id: VariableId, value: Value) {
        let variable = &self.tree.variables[id];
        let ty = variable.ty.ty;
        if ty.is_aggregate() && !variable.is_written && !variable.has_address_taken {
            self.homes.insert(id, Home::Borrowed(value));
        } else if self.has_room(variable.pos) {
            let place = self.variable(id);
            match ty.is_aggregate() {
                true => {
                    self.copy(place, Location::private(value, self.tree.types.align(ty.into())), ty)
                }
                false => self.store(place, ty, value),
            }
        }
    }

    /// The address of a private copy of a struct, which nothing changes during a call.
    pub(super) fn pass_aggregate(&mut self, id: ExprId) -> Value {
        let (tree, from, ty) = (self.tree, self.place(id), self.tree[id].ty.ty);
        let is_unshared = match tree[id].kind {
            ExprKind::Call(..) | ExprKind::Choose(..) => true,
            ExprKind::Read(place) => {
                tree.variable_of(place).is_some_and(|it| !tree.variables[it].has_address_taken)
            }
            _ => false,
        };
        if is_unshared && from.space == Space::Private && from.align >= tree.types.align(ty.into())
        {
            return from.address;
        }
        let copy = self.temporary(ty);
        self.copy(copy, from, ty);
        copy.address
    }
}
