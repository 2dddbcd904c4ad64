//! Places: members, elements and components, their addresses, and assignment to them.

use super::Checker;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::Kind;
use crate::compiler::front::tree::{Expr, ExprId, ExprKind, Picks};
use crate::compiler::front::types::{Qualified, Type};
use smallvec::SmallVec;

type Lanes = SmallVec<u8, 16>;

impl Checker<'_, '_> {
    pub fn deref(&mut self, expr: ExprId, pos: Pos) -> Result<ExprId> {
        let pointer = self.value(expr)?;
        match self.tree.types.pointee(self.ty(pointer)) {
            Some(to) => Ok(self.add(ExprKind::Deref(pointer), to, pos)),
            None => {
                self.error(pos, format_args!("{} is not a pointer", self.show(self.ty(pointer))))
            }
        }
    }

    pub fn subscript(&mut self, base: ExprId, index: ExprId, pos: Pos) -> Result<ExprId> {
        let (base, index) = if self.ty(base).is_integer() { (index, base) } else { (base, index) };
        let whole = self.tree[base].ty;
        let index = self.value(index)?;
        let lane = whole.ty.is_vector().then(|| self.known_integer(index)).flatten();
        let index = self.index(index)?;
        let element = match whole.ty {
            _ if let Some(array) = self.tree.types.array(whole.ty) => array.element,
            _ if let Some(lane) =
                lane.filter(|lane| (0..whole.ty.lanes().into()).contains(lane)) =>
            {
                return Ok(self.pick(base, &[lane as u8], pos));
            }
            ty if ty.is_vector() => ty.lane(),
            Type::Pointer(_) => {
                let pointer = self.value(base)?;
                let address = self.offset(pointer, index, pos)?;
                return self.deref(address, pos);
            }
            ty => return self.error(pos, format_args!("{} cannot be indexed", self.show(ty))),
        };
        let base = if matches!(self.tree[base].kind, ExprKind::Swizzle(..)) {
            self.value(base)?
        } else {
            base
        };
        let ty = self.tree.types.part(whole, element.into(), self.tree.types.size(element));
        Ok(self.add(ExprKind::Element(base, index), ty, pos))
    }

    /// `base.name`, for a record or a vector.
    pub fn member(&mut self, mut base: ExprId, name: Name, pos: Pos) -> Result<ExprId> {
        let ty = self.ty(base);
        if ty.is_vector() {
            return match components(self.cx.names.bytes(name), ty.lanes()) {
                Some(lanes) => Ok(self.pick(base, &lanes, pos)),
                None => self.error(
                    pos,
                    format_args!("{} has no components {}", self.show(ty), self.quote(name)),
                ),
            };
        }
        loop {
            let (_, member) = self.find_member(self.ty(base), name, pos)?;
            let ty = self.tree.types.part(self.tree[base].ty, member.ty, member.offset);
            base = self.add(ExprKind::Member(base, member.offset), ty, pos);
            if member.name.is_some() {
                return Ok(base);
            }
        }
    }

    pub(super) fn pick(&mut self, base: ExprId, lanes: &[u8], pos: Pos) -> ExprId {
        let Expr { kind, ty, .. } = self.tree[base];
        let element = ty.ty.element().expect("only vectors have components");
        let (vector, picks) = match kind {
            ExprKind::Swizzle(vector, inner) => {
                // Past the end of three picked lanes lies no lane of the vector, however long.
                let exists = lanes.iter().all(|&lane| lane < ty.ty.lanes());
                match exists {
                    true => (vector, lanes.iter().map(|&lane| inner.get(lane)).collect()),
                    false => (
                        self.add(ExprKind::Read(base), ty.ty, pos),
                        lanes.iter().copied().collect(),
                    ),
                }
            }
            ExprKind::Variable(id) if let Some(known) = self.tree.variables[id].known => {
                (known, lanes.iter().copied().collect())
            }
            _ => (base, lanes.iter().copied().collect::<Picks>()),
        };
        self.add(
            ExprKind::Swizzle(vector, picks),
            Qualified { ty: Type::vector(element, lanes.len() as u8), ..ty },
            pos,
        )
    }

    /// The place lies in a variable or behind a pointer, not in a passing value.
    fn is_object(&self, mut place: ExprId) -> bool {
        loop {
            match self.tree[place].kind {
                ExprKind::Member(whole, _)
                | ExprKind::Element(whole, _)
                | ExprKind::Swizzle(whole, _) => place = whole,
                kind => return kind.is_place(),
            }
        }
    }

    pub fn address(&mut self, place: ExprId, pos: Pos) -> Result<ExprId> {
        match self.tree[place].kind {
            ExprKind::Swizzle(..) => self.error(pos, "a vector's components have no address"),
            ExprKind::Callee(_) => self.value(place),
            _ if !self.is_object(place) => {
                self.error(pos, "only a variable or a part of one has an address")
            }
            _ => self.address_as(place, self.tree[place].ty, pos),
        }
    }

    pub(super) fn address_as(
        &mut self,
        place: ExprId,
        pointee: Qualified,
        pos: Pos,
    ) -> Result<ExprId> {
        if let Some(variable) = self.tree.variable_of(place) {
            self.tree.variables[variable].has_address_taken = true;
        }
        let ty = self.pointer_to(pointee, pos)?;
        Ok(self.add(ExprKind::Address(place), ty, pos))
    }

    /// Checks that a place may be assigned to, and notes that it is.
    fn write(&mut self, place: ExprId, pos: Pos) -> Result<Type> {
        let Expr { kind, ty, .. } = self.tree[place];
        let repeats = |picks: Picks| {
            let seen = (0..ty.ty.lanes()).fold(0u16, |seen, index| seen | 1 << picks.get(index));
            seen.count_ones() < ty.ty.lanes().into()
        };
        match (kind, ty.ty) {
            _ if ty.is_read_only() => {
                return self.error(pos, "cannot assign to something 'const' or 'constant'");
            }
            _ if !self.is_object(place) => {
                return self.error(pos, "this expression cannot be assigned to");
            }
            (ExprKind::Swizzle(_, picks), _) if repeats(picks) => {
                return self.error(pos, "cannot assign to the same component twice");
            }
            (
                _,
                Type::Array(_) | Type::Image(..) | Type::Pipe(..) | Type::Atomic(_) | Type::Void,
            ) => {
                return self.error(pos, format_args!("cannot assign to {}", self.show(ty.ty)));
            }
            _ => {}
        }
        if let Some(variable) = self.tree.variable_of(place) {
            self.tree.variables[variable].is_written = true;
        }
        Ok(ty.ty)
    }

    pub fn assign(&mut self, place: ExprId, expr: ExprId, pos: Pos) -> Result<ExprId> {
        let ty = self.write(place, pos)?;
        let value = self.convert_implicitly(expr, ty)?;
        Ok(self.add(ExprKind::Assign(place, value), ty, pos))
    }

    /// `place operator= operand`.
    pub fn update(
        &mut self,
        place: ExprId,
        operator: Kind,
        operand: ExprId,
        gives_old: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let ty = self.write(place, pos)?;
        let current = self.add(ExprKind::Current, ty, pos);
        let result = self.binary(operator, current, operand, pos)?;
        let value = self.convert_implicitly(result, ty)?;
        Ok(self.add(ExprKind::Update { place, value, gives_old }, ty, pos))
    }

    /// `++` or `--`.
    pub fn step(
        &mut self,
        place: ExprId,
        operator: Kind,
        gives_old: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let mut one = self.int(Type::INT, 1, pos);
        if self.ty(place).is_vector() {
            one = self.convert(one, self.ty(place));
        }
        let operator = if operator == Kind::PlusPlus { Kind::Plus } else { Kind::Minus };
        self.update(place, operator, one, gives_old, pos)
    }
}

/// The lanes that a component name picks from a vector of `count`.
fn components(name: &[u8], count: u8) -> Option<Lanes> {
    let half = count.div_ceil(2);
    let letters = |alphabet: &[u8], letters: &[u8]| -> Option<Lanes> {
        let lane = |letter| alphabet.iter().position(|it| it == letter).map(|lane| lane as u8);
        letters.iter().map(|letter| lane(letter).filter(|&lane| lane < count)).collect()
    };
    let lanes: Lanes = match name {
        b"lo" => (0..half).collect(),
        b"hi" => (half..2 * half).collect(),
        b"even" => (0..half).map(|lane| 2 * lane).collect(),
        b"odd" => (0..half).map(|lane| 2 * lane + 1).collect(),
        [b's' | b'S', digits @ ..] => {
            let lane = |&digit| {
                char::from(digit).to_digit(16).map(|lane| lane as u8).filter(|&lane| lane < count)
            };
            digits.iter().map(lane).collect::<Option<_>>()?
        }
        _ => letters(b"xyzw", name).or_else(|| letters(b"rgba", name))?,
    };
    matches!(lanes.len(), 1 | 2 | 3 | 4 | 8 | 16).then_some(lanes)
}
