//! `struct`, `union` and `enum` specifiers.

use super::Parser;
use crate::compiler::builtins::Element;
use crate::compiler::front::check::{Attributes, Entity, Field, Tag, wrapped};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Keyword, Kind};
use crate::compiler::front::types::Type;

impl Parser<'_, '_> {
    /// Reads what follows the keyword, and gives the type and how it is spelled.
    pub(super) fn tagged_type(
        &mut self,
        keyword: Keyword,
    ) -> Result<(Type, Option<(&'static str, Name)>)> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let pos = self.pos();
        let tag = if self.kind() == Kind::OpenBrace { None } else { Some(self.identifier()?) };
        let (word, ty) = match keyword {
            Keyword::Enum => ("enum ", self.enumeration(tag, attributes, pos)?),
            Keyword::Union => ("union ", self.record(tag, true, attributes, pos)?),
            _ => ("struct ", self.record(tag, false, attributes, pos)?),
        };
        Ok((ty, tag.map(|tag| (word, tag))))
    }

    /// `('{' member-declaration* '}' attributes)?`
    fn record(
        &mut self,
        tag: Option<Name>,
        is_union: bool,
        mut attributes: Attributes,
        pos: Pos,
    ) -> Result<Type> {
        let is_own = matches!(self.kind(), Kind::OpenBrace | Kind::Semicolon);
        let id = self.check.record(tag, is_union, is_own, pos)?;
        if self.kind() == Kind::OpenBrace {
            self.apply_pragmas();
            self.advance();
            let (pack, mut fields) = (self.pack, Vec::new());
            while !matches!(self.kind(), Kind::CloseBrace | Kind::End) {
                self.recovering(|this| this.member_declaration(&mut fields))?;
            }
            self.expect(Kind::CloseBrace)?;
            self.attributes(&mut attributes)?;
            self.check.define_record(id, &fields, &attributes, pack, pos)?;
        }
        Ok(Type::Record(id))
    }

    /// `specifiers (declarator (',' declarator)*)? ';'`
    fn member_declaration(&mut self, fields: &mut Vec<Field>) -> Result<()> {
        if self.eat(Kind::Semicolon) || self.static_assertion()? {
            return Ok(());
        }
        let pos = self.pos();
        let specifiers = self.specifiers()?;
        if self.eat(Kind::Semicolon) {
            if matches!(specifiers.ty.ty, Type::Record(_)) && specifiers.spelling.is_none() {
                let field =
                    Field { name: None, pos, ty: specifiers.ty, attributes: specifiers.attributes };
                self.check.check_field(&field)?;
                fields.push(field);
            }
            return Ok(());
        }
        loop {
            let declared = self.object_declarator(&specifiers)?;
            if self.kind() == Kind::Colon {
                return self.check.error(self.pos(), "OpenCL C has no bit-fields");
            }
            let name = Some(self.required_name(&declared)?);
            let field =
                Field { name, pos: declared.pos, ty: declared.ty, attributes: declared.attributes };
            self.check.check_field(&field)?;
            fields.push(field);
            if !self.eat(Kind::Comma) {
                // The last member may go without its semicolon.
                return if self.kind() == Kind::CloseBrace {
                    Ok(())
                } else {
                    self.expect(Kind::Semicolon)
                };
            }
        }
    }

    /// `('{' name ('=' constant)? (',' ...)* ','? '}' attributes)?`
    ///
    /// An enumerator is an `int` if it fits one. Otherwise it has the type of the enumeration,
    /// which is as wide as its values need.
    fn enumeration(
        &mut self,
        tag: Option<Name>,
        mut attributes: Attributes,
        pos: Pos,
    ) -> Result<Type> {
        let has_body = self.eat(Kind::OpenBrace);
        match tag.and_then(|tag| self.check.lookup_tag(tag, has_body)) {
            Some(Tag::Enum(ty)) if !has_body => return Ok(ty),
            Some(_) => return self.check.error(pos, "this tag is already defined"),
            None if !has_body => return Ok(Type::UINT),
            None => {}
        }
        let (mut low, mut high, mut next) = (0, 0, 0);
        let mut wide = Vec::new();
        while self.kind() != Kind::CloseBrace {
            let (pos, name) = (self.pos(), self.identifier()?);
            self.attributes(&mut Attributes::default())?;
            let value =
                if self.eat(Kind::Equal) { self.integer_constant("an enumerator")? } else { next };
            (low, high, next) = (value.min(low), value.max(high), value + 1);
            let ty = if wrapped(value, Type::INT) == value {
                Type::INT
            } else {
                holding(value, value, 32)
            };
            self.check.bind(name, constant(ty, value), pos)?;
            if ty != Type::INT {
                wide.push((name, value));
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::CloseBrace)?;
        self.attributes(&mut attributes)?;
        let ty = holding(low, high, if attributes.packed { 8 } else { 32 });
        for (name, value) in wide {
            self.check.rebind(name, constant(ty, value));
        }
        if let Some(tag) = tag {
            self.check.bind_tag(tag, Tag::Enum(ty));
        }
        Ok(ty)
    }
}

fn constant(ty: Type, value: i128) -> Entity {
    Entity::Constant(ty, value as u64 & ty.lowered().scalar.ones())
}

/// The narrowest integer of at least `least_bits` that holds both bounds; signed only if need be.
fn holding(low: i128, high: i128, least_bits: u32) -> Type {
    let integer = |bits| Type::scalar(Element::integer(bits, low >= 0));
    let mut types = [8, 16, 32].into_iter().filter(|&bits| bits >= least_bits).map(integer);
    types.find(|&ty| wrapped(low, ty) == low && wrapped(high, ty) == high).unwrap_or(integer(64))
}
