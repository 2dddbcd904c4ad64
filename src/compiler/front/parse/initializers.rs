//! Initialisers, with designators and left-out braces, flattened to values at byte offsets.

use super::Parser;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::Kind;
use crate::compiler::front::tree::{ExprId, ExprKind, Initializer};
use crate::compiler::front::types::Type;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
struct Object {
    ty: Type,
    offset: u64,
}

/// The part that comes next: for the braced aggregate and each one entered since, an index in it.
type Path = SmallVec<(Object, u64), 4>;

impl Parser<'_, '_> {
    /// Also gives the type, with an array's missing length filled in.
    pub(super) fn initializer(&mut self, mut ty: Type) -> Result<(Type, Initializer)> {
        let (pos, mut found) = (self.pos(), Initializer::default());
        let unsized_array = self.check.tree.types.array(ty).filter(|array| array.length.is_none());
        if unsized_array.is_none() {
            self.check.require_complete(ty, pos)?;
        }
        let object = Object { ty, offset: 0 };
        let length = match self.kind() {
            Kind::OpenBrace => self.braced(object, &mut found)?,
            _ if self.takes_string(ty, 0) => self.characters(object, &mut found)?,
            _ if matches!(ty, Type::Array(_)) => {
                return self.expected("'{' to begin the array's elements");
            }
            _ => self
                .assignment()
                .and_then(|expr| self.item(object, expr, &mut found))
                .map(|()| 1)?,
        };
        if let Some(array) = unsized_array {
            ty = self.check.array_of(array.element, Some(length), pos)?;
        }
        Ok((ty, found))
    }

    fn item(&mut self, object: Object, expr: ExprId, found: &mut Initializer) -> Result<()> {
        let ty = match object.ty {
            Type::Atomic(element) => Type::scalar(element),
            ty => ty,
        };
        found.items.push((object.offset, self.check.convert_implicitly(expr, ty)?));
        Ok(())
    }

    /// Undoes whatever a designator has put in an object that is now given whole.
    fn restart(&mut self, object: Object, found: &mut Initializer) {
        if found.has_designators {
            found
                .items
                .push((object.offset, self.check.add(ExprKind::Zero, object.ty, self.pos())));
        }
    }

    /// `ty` is an array of characters, and a string alone comes at `distance`.
    fn takes_string(&self, ty: Type, distance: usize) -> bool {
        let is_text = |ty: Type| ty.is_integer() && ty != Type::Bool && ty.lane_bytes() == 1;
        self.ahead(distance).kind == Kind::String
            && self.ahead(distance + 1).kind != Kind::OpenBracket
            && self.check.tree.types.array(ty).is_some_and(|array| is_text(array.element))
    }

    /// Fills an array from a string, and gives the length that it needs.
    fn characters(&mut self, object: Object, found: &mut Initializer) -> Result<u64> {
        let (pos, text) = (self.pos(), self.string()?);
        let array = self.check.tree.types.array(object.ty).expect("it takes a string");
        let room = array.length.unwrap_or(u64::MAX);
        if text.len() as u64 > room {
            self.check.cx.log.warn(pos, "this string is too long for its array");
        }
        self.check.check_room(2 * text.len(), pos)?;
        self.restart(object, found);
        for (&byte, index) in text.iter().zip(0..room) {
            let character = self.check.int(Type::INT, byte.into(), pos);
            self.item(
                Object { ty: array.element, offset: object.offset + index },
                character,
                found,
            )?;
        }
        Ok(text.len() as u64 + 1)
    }

    /// `'{' (designator* '=')? initializer (',' ...)* ','? '}'`. Gives the number of elements.
    fn braced(&mut self, object: Object, found: &mut Initializer) -> Result<u64> {
        let pos = self.pos();
        self.expect(Kind::OpenBrace)?;
        let length = self.nested(|this| match object.ty {
            _ if this.takes_string(object.ty, 0) => this.characters(object, found),
            ty if ty.is_aggregate() => this.parts(object, found),
            _ if this.kind() == Kind::OpenBrace => this.braced(object, found),
            _ => this.braced_value(object, pos, found).map(|()| 1),
        })?;
        self.eat(Kind::Comma);
        self.expect(Kind::CloseBrace)?;
        Ok(length)
    }

    /// What is between the braces of a scalar or vector.
    fn braced_value(&mut self, object: Object, pos: Pos, found: &mut Initializer) -> Result<()> {
        let mut parts = Vec::new();
        while self.kind() != Kind::CloseBrace {
            parts.push(self.assignment()?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        let value = match parts[..] {
            [] => self.check.add(ExprKind::Zero, object.ty, pos),
            _ if object.ty.is_vector() => self.check.vector_literal(object.ty, &parts, pos)?,
            [only] => only,
            [first, second, ..] => {
                self.warn_of_excess(self.check.pos(second));
                first
            }
        };
        match parts[..] {
            [] => found.items.push((object.offset, value)),
            _ => self.item(object, value, found)?,
        }
        Ok(())
    }

    fn warn_of_excess(&self, pos: Pos) {
        self.check.cx.log.warn(pos, "there is no room for this initialiser");
    }

    /// What is between the braces of an array or record.
    fn parts(&mut self, whole: Object, found: &mut Initializer) -> Result<u64> {
        self.restart(whole, found);
        let mut path: Path = [(whole, 0)].into();
        let mut length = 0;
        while self.kind() != Kind::CloseBrace {
            if matches!(self.kind(), Kind::Dot | Kind::OpenBracket) {
                found.has_designators = true;
                path = self.designation(whole)?;
            }
            self.next_part(&mut path, found)?;
            length = length.max(path[0].1 + 1);
            self.move_on(&mut path);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(length)
    }

    /// Reads the initialiser of the part at `path`, entering aggregates whose braces are left out.
    fn next_part(&mut self, path: &mut Path, found: &mut Initializer) -> Result<()> {
        let pos = self.pos();
        let mut expr = None;
        while let Some(part) = self.part(path) {
            if !self.check.tree.types.is_complete(part.ty) {
                return self
                    .check
                    .error(pos, "an array member without a length cannot be initialised");
            }
            if expr.is_none() {
                match self.kind() {
                    Kind::OpenBrace => return self.braced(part, found).map(drop),
                    _ if self.takes_string(part.ty, 0) => {
                        return self.characters(part, found).map(drop);
                    }
                    Kind::String if part.ty.is_aggregate() => {}
                    _ => expr = Some(self.assignment()?),
                }
            }
            match (expr, part.ty) {
                (Some(expr), Type::Record(_)) if self.check.ty(expr) == part.ty => {
                    return self.item(part, expr, found);
                }
                (Some(expr), ty) if !ty.is_aggregate() => return self.item(part, expr, found),
                _ => path.push((part, 0)),
            }
        }
        self.warn_of_excess(pos);
        match self.kind() {
            _ if expr.is_some() => Ok(()),
            Kind::OpenBrace => self.skip_braces(),
            _ => self.assignment().map(drop),
        }
    }

    fn skip_braces(&mut self) -> Result<()> {
        self.expect(Kind::OpenBrace)?;
        while !matches!(self.kind(), Kind::CloseBrace | Kind::End) {
            match self.kind() {
                Kind::OpenBrace => self.nested(Self::skip_braces)?,
                _ => _ = self.advance(),
            }
        }
        self.expect(Kind::CloseBrace)
    }

    /// The part that a path leads to, unless that is past the end.
    fn part(&self, path: &Path) -> Option<Object> {
        let types = &self.check.tree.types;
        let &(whole, index) = path.last()?;
        let (ty, offset) = match whole.ty {
            Type::Record(id) => {
                let member = types.records[id].members.get(usize::try_from(index).ok()?)?;
                (member.ty.ty, member.offset)
            }
            ty => {
                let array = types
                    .array(ty)
                    .filter(|array| array.length.is_none_or(|length| index < length))?;
                // An offset that saturates is in an array too large to pass the limit.
                (array.element, index.saturating_mul(types.size(array.element)).min(u64::MAX / 2))
            }
        };
        Some(Object { ty, offset: whole.offset + offset })
    }

    fn move_on(&self, path: &mut Path) {
        loop {
            let (whole, index) = path.last_mut().expect("the braced aggregate stays");
            *index = match whole.ty {
                Type::Record(id) if self.check.tree.types.records[id].is_union => u32::MAX.into(),
                _ => *index + 1,
            };
            if path.len() == 1 || self.part(path).is_some() {
                return;
            }
            path.pop();
        }
    }

    /// `('.' name | '[' constant ']')+ '='`
    fn designation(&mut self, mut object: Object) -> Result<Path> {
        let mut path = Path::new();
        loop {
            let pos = self.pos();
            if self.eat(Kind::Dot) {
                let name = self.identifier()?;
                loop {
                    let (index, member) = self.check.find_member(object.ty, name, pos)?;
                    path.push((object, index as u64));
                    object = Object { ty: member.ty.ty, offset: object.offset + member.offset };
                    if member.name.is_some() {
                        break;
                    }
                }
            } else if self.eat(Kind::OpenBracket) {
                let index = i64::try_from(self.integer_constant("a designator")?)
                    .ok()
                    .filter(|&index| index >= 0);
                self.expect(Kind::CloseBracket)?;
                let is_array = matches!(object.ty, Type::Array(_));
                path.push((object, index.unwrap_or(0) as u64));
                match self.part(&path) {
                    Some(element) if is_array && index.is_some() => object = element,
                    _ => {
                        return self.check.error(
                            pos,
                            format_args!("{} has no such element", self.check.show(object.ty)),
                        );
                    }
                }
            } else {
                return self.expect(Kind::Equal).map(|()| path);
            }
        }
    }
}
