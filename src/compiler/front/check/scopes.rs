//! What each name means at this point of the unit. Predeclared names are looked up on first use.

use super::Checker;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::predeclared;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{FunctionId, VariableId};
use crate::compiler::front::types::{Qualified, RecordId, Type};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entity {
    Variable(VariableId),
    /// The latest of its overloads.
    Function(FunctionId),
    Typedef(Qualified),
    /// A type and bits.
    Constant(Type, u64),
}

#[derive(Clone, Copy)]
pub enum Tag {
    Record(RecordId),
    Enum(Type),
}

/// One name space. Depth 0 holds what is predeclared, and depth 1 is the file.
struct Table<T: Copy> {
    bindings: SecondaryMap<Name, Option<(T, usize)>>,
    /// What each binding inside a block hid.
    hidden: Vec<(Name, Option<(T, usize)>)>,
}

impl<T: Copy> Default for Table<T> {
    fn default() -> Self {
        Self { bindings: SecondaryMap::new(), hidden: Vec::new() }
    }
}

impl<T: Copy> Table<T> {
    fn bind(&mut self, name: Name, meaning: T, depth: usize) {
        let old = self.bindings[name].replace((meaning, depth));
        if depth > 1 {
            self.hidden.push((name, old));
        }
    }

    fn unwind(&mut self, length: usize) {
        for (name, old) in self.hidden.drain(length..).rev() {
            self.bindings[name] = old;
        }
    }

    fn at_depth(&self, name: Name, depth: usize) -> Option<T> {
        self.bindings[name].filter(|binding| binding.1 == depth).map(|binding| binding.0)
    }
}

#[derive(Default)]
pub struct Scopes {
    /// Nothing, for a name that is known not to be predeclared.
    ordinary: Table<Option<Entity>>,
    tags: Table<Tag>,
    /// For each open block, how much each table had hidden before it.
    blocks: Vec<(usize, usize)>,
}

impl Checker<'_, '_> {
    pub fn open_scope(&mut self) {
        let Scopes { ordinary, tags, blocks } = &mut self.scopes;
        blocks.push((ordinary.hidden.len(), tags.hidden.len()));
    }

    pub fn close_scope(&mut self) {
        let (ordinary, tags) = self.scopes.blocks.pop().expect("a scope is open");
        self.scopes.ordinary.unwind(ordinary);
        self.scopes.tags.unwind(tags);
    }

    /// 1 for the file, and 2 for a function's outermost block.
    pub(super) fn depth(&self) -> usize {
        self.scopes.blocks.len() + 1
    }

    pub fn lookup(&mut self, name: Name) -> Option<Entity> {
        let binding = self.scopes.ordinary.bindings[name].get_or_insert_with(|| {
            let (text, options) = (self.cx.names.text(name), self.cx.options);
            let ty = predeclared::ty(&text, options).map(|ty| Entity::Typedef(ty.into()));
            let constant = || predeclared::constant(&text, options);
            (ty.or_else(|| constant().map(|(ty, bits)| Entity::Constant(ty, bits))), 0)
        });
        binding.0
    }

    /// Gives a name its meaning in this scope, where it may have no other.
    pub fn bind(&mut self, name: Name, entity: Entity, pos: Pos) -> Result<()> {
        match (self.scopes.ordinary.at_depth(name, self.depth()).flatten(), entity) {
            (None, _) | (Some(Entity::Function(_)), Entity::Function(_)) => {}
            (Some(old), Entity::Typedef(_) | Entity::Variable(_)) if old == entity => {}
            _ => return self.error(pos, format_args!("{} is already defined", self.quote(name))),
        }
        self.rebind(name, entity);
        Ok(())
    }

    /// Replaces whatever a name means in this scope.
    pub fn rebind(&mut self, name: Name, entity: Entity) {
        self.scopes.ordinary.bind(name, Some(entity), self.depth());
    }

    pub fn lookup_tag(&self, name: Name, in_this_scope: bool) -> Option<Tag> {
        match in_this_scope {
            true => self.scopes.tags.at_depth(name, self.depth()),
            false => self.scopes.tags.bindings[name].map(|binding| binding.0),
        }
    }

    pub fn bind_tag(&mut self, name: Name, tag: Tag) {
        self.scopes.tags.bind(name, tag, self.depth());
    }
}
