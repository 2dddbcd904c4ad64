//! Declares and lays out structs and unions.

use super::{Attributes, Checker, Tag};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_OBJECT_BYTES;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::types::{Layout, Member, Qualified, Record, RecordId, Type};

/// A member as it is declared.
pub struct Field {
    pub name: Option<Name>,
    pub pos: Pos,
    pub ty: Qualified,
    pub attributes: Attributes,
}

impl Checker<'_, '_> {
    /// The record that a tag names, declared if need be. With `is_own`, outer scopes do not count.
    pub fn record(
        &mut self,
        tag: Option<Name>,
        is_union: bool,
        is_own: bool,
        pos: Pos,
    ) -> Result<RecordId> {
        match tag.and_then(|tag| self.lookup_tag(tag, is_own)) {
            Some(Tag::Record(id)) if self.tree.types.records[id].is_union == is_union => Ok(id),
            Some(_) => self.error(pos, "this tag already names another kind of type"),
            None => {
                let record = Record { tag, is_union, members: Vec::new(), layout: None, depth: 0 };
                let id = self.tree.types.records.push(record);
                if let Some(tag) = tag {
                    self.bind_tag(tag, Tag::Record(id));
                }
                Ok(id)
            }
        }
    }

    pub fn check_field(&self, field: &Field) -> Result<()> {
        let ty = self.tree.types.innermost(field.ty.ty);
        if ty.is_opaque() || ty == Type::Event {
            return self
                .error(field.pos, format_args!("a member cannot be of type {}", self.show(ty)));
        }
        if field.ty.quals.space.is_some() {
            return self.error(field.pos, "a member cannot have an address space");
        }
        self.require_complete(ty, field.pos)
    }

    /// `pack` is the greatest alignment that `#pragma pack` allows, or 0.
    pub fn define_record(
        &mut self,
        id: RecordId,
        fields: &[Field],
        attributes: &Attributes,
        pack: u32,
        pos: Pos,
    ) -> Result<()> {
        let types = &self.tree.types;
        if types.records[id].layout.is_some() {
            return self
                .error(pos, format_args!("{} is already defined", self.show(Type::Record(id))));
        }
        let mut layout = Layout { size: 0, align: attributes.align.max(1) };
        let mut members = Vec::with_capacity(fields.len());
        for (index, field) in fields.iter().enumerate() {
            if index + 1 < fields.len() {
                self.require_complete(field.ty.ty, field.pos)?;
            }
            let natural = if attributes.packed || field.attributes.packed {
                1
            } else {
                types.align(field.ty)
            };
            let align =
                natural.max(field.attributes.align).min(if pack == 0 { u32::MAX } else { pack });
            let offset = if types.records[id].is_union {
                0
            } else {
                layout.size.next_multiple_of(align.into())
            };
            layout.size =
                layout.size.max(offset + types.size(field.ty.ty)).min(MAX_OBJECT_BYTES + 1);
            layout.align = layout.align.max(align);
            members.push(Member { name: field.name, ty: field.ty, offset });
        }
        layout.size = layout.size.next_multiple_of(layout.align.into());
        let depth = 1 + members.iter().map(|member| types.depth(member.ty.ty)).max().unwrap_or(0);
        for (index, (member, field)) in members.iter().zip(fields).enumerate() {
            self.index_member(id, index, member, field.pos);
        }
        let record = &mut self.tree.types.records[id];
        (record.members, record.layout, record.depth) = (members, Some(layout), depth);
        self.limited(Type::Record(id), pos).map(drop)
    }

    /// Makes a member, or those that it lends, findable by name.
    fn index_member(&mut self, record: RecordId, index: usize, member: &Member, pos: Pos) {
        match (member.name, member.ty.ty) {
            (Some(name), _)
                if self.tree.types.member_indices.insert((record, name), index).is_some() =>
            {
                self.cx
                    .log
                    .report(pos, format_args!("member {} is declared twice", self.quote(name)));
            }
            (None, Type::Record(inner)) => {
                for lent in self.tree.types.records[inner].members.clone() {
                    self.index_member(record, index, &lent, pos);
                }
            }
            _ => {}
        }
    }

    /// The member of `ty` that has or lends `name`, with its index.
    pub fn find_member(&self, ty: Type, name: Name, pos: Pos) -> Result<(usize, Member)> {
        if let Type::Record(id) = ty
            && let Some(&index) = self.tree.types.member_indices.get(&(id, name))
        {
            return Ok((index, self.tree.types.records[id].members[index]));
        }
        self.require_complete(ty, pos)?;
        self.error(pos, format_args!("{} has no member {}", self.show(ty), self.quote(name)))
    }
}
