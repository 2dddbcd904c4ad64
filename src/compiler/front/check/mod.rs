//! The type checker. The parser calls it for each declaration and operator that it reads, and it
//! builds the tree or reports what is wrong.

mod calls;
mod conversions;
mod functions;
mod operators;
mod overloads;
mod places;
mod pointer_calls;
mod records;
mod scopes;
mod variables;

pub use calls::is_intrinsic;
pub use conversions::wrapped;
pub use functions::Parameter;
pub use records::Field;
pub use scopes::{Entity, Tag};

use super::Context;
use super::diagnostics::Result;
use super::limits::{MAX_EXPRESSIONS, MAX_OBJECT_BYTES, MAX_TYPE_DEPTH};
use super::lower::Evaluator;
use super::names::Name;
use super::predeclared;
use super::source::Pos;
use super::tree::{Expr, ExprId, ExprKind, ExprList, FunctionId, KernelHints, Tree, VariableId};
use super::types::{Qualified, Type};
use crate::compiler::ir::{Space, Unroll};
use rustc_hash::{FxHashMap, FxHashSet};
use scopes::Scopes;
use std::fmt::Display;

pub struct Checker<'a, 'o> {
    pub cx: &'a mut Context<'o>,
    pub tree: Tree,
    /// The function whose body is being read.
    pub function: Option<FunctionId>,
    /// `FP_CONTRACT` is on.
    pub contracts: bool,
    scopes: Scopes,
    /// The latest function, or the variable, of each name that has linkage.
    linked: FxHashMap<Name, Entity>,
    builtins: FxHashMap<Name, overloads::Builtin>,
    strings: FxHashMap<Vec<u8>, VariableId>,
    static_bytes: u64,
    /// The variables that are zero unless a later declaration gives them a value.
    tentative: FxHashSet<VariableId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    Unstated,
    Typedef,
    Extern,
    Static,
}

/// What `__attribute__` lists say.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub packed: bool,
    /// Or 0.
    pub align: u32,
    pub always_inline: bool,
    pub overloadable: bool,
    pub unroll: Option<Unroll>,
    pub vector_lanes: Option<u8>,
    pub hints: KernelHints,
}

/// One declared name, with all that its specifiers and declarator say.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub name: Name,
    pub pos: Pos,
    /// For a function, its result.
    pub ty: Qualified,
    pub storage: StorageClass,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

impl<'a, 'o> Checker<'a, 'o> {
    pub fn new(cx: &'a mut Context<'o>, tag: u64) -> Self {
        Self {
            contracts: cx.options.contracts_by_default(),
            cx,
            tree: Tree { tag, ..Tree::default() },
            function: None,
            scopes: Scopes::default(),
            linked: FxHashMap::default(),
            builtins: FxHashMap::default(),
            strings: FxHashMap::default(),
            static_bytes: 0,
            tentative: FxHashSet::default(),
        }
    }

    pub fn add(&mut self, kind: ExprKind, ty: impl Into<Qualified>, pos: Pos) -> ExprId {
        use ExprKind::*;
        let tree = &self.tree;
        let all = |operands: &[ExprId]| operands.iter().all(|&operand| tree[operand].is_constant);
        let is_constant = match kind {
            Const(_) | Zero => true,
            Variable(variable) => {
                matches!(tree.variables[variable].ty.space(), Space::Constant | Space::Global)
            }
            Read(place) => {
                matches!(tree[place].kind, Swizzle(vector, _) if !tree[vector].kind.is_place())
                    && all(&[place])
            }
            Deref(a)
            | Member(a, _)
            | Swizzle(a, _)
            | Address(a)
            | Convert(a)
            | Reinterpret(a)
            | Splat(a)
            | Negate(a)
            | Complement(a) => all(&[a]),
            Element(a, b)
            | Arithmetic(_, a, b)
            | Compare(_, a, b)
            | And(a, b)
            | Or(a, b)
            | Offset(a, b)
            | Distance(a, b) => all(&[a, b]),
            Choose(a, b, c) => all(&[a, b, c]),
            Vector(list) => all(tree.list(&list)),
            _ => false,
        };
        self.tree.exprs.push(Expr { kind, ty: ty.into(), pos, is_constant })
    }

    /// Fails if adding `more` expressions would pass the limit.
    pub fn check_room(&self, more: usize, pos: Pos) -> Result<()> {
        if self.tree.exprs.len() + more > MAX_EXPRESSIONS {
            return self.cx.log.past_limit(pos, "the number of expressions", MAX_EXPRESSIONS);
        }
        Ok(())
    }

    pub fn int(&mut self, ty: Type, number: i128, pos: Pos) -> ExprId {
        self.add(ExprKind::Const(number as u64 & ty.lowered().scalar.ones()), ty, pos)
    }

    fn list(&mut self, items: &[ExprId]) -> ExprList {
        ExprList::from_slice(items, &mut self.tree.lists)
    }

    pub fn ty(&self, expr: ExprId) -> Type {
        self.tree[expr].ty.ty
    }

    pub fn pos(&self, expr: ExprId) -> Pos {
        self.tree[expr].pos
    }

    /// A type in quotes, for a message.
    pub fn show(&self, ty: Type) -> String {
        format!("'{}'", self.tree.types.show(ty, &self.cx.names))
    }

    /// A name in quotes, for a message.
    pub fn quote(&self, name: Name) -> String {
        format!("'{}'", self.cx.names.text(name))
    }

    pub fn error<T>(&self, pos: Pos, message: impl Display) -> Result<T> {
        self.cx.log.error(pos, message)
    }

    /// Reports a name that means nothing here.
    pub fn unknown<T>(&self, name: Name, problem: &str, pos: Pos) -> Result<T> {
        let problem = match predeclared::needs_device_enqueue(&self.cx.names.text(name)) {
            true => "is part of device-side enqueue, which is not supported",
            false => problem,
        };
        self.error(pos, format_args!("{} {problem}", self.quote(name)))
    }

    /// The bits of a scalar value, if they are known now.
    fn known_bits(&self, value: ExprId) -> Option<u64> {
        match self.tree[value].kind {
            ExprKind::Const(bits) => Some(bits),
            _ => Evaluator::new(self.cx, &self.tree).evaluate(value)?[0].number(),
        }
    }

    /// The number that an integer constant expression stands for.
    pub fn integer_constant(&mut self, expr: ExprId, what: &str) -> Result<i128> {
        let value = self.value(expr)?;
        match Some(value).filter(|&it| self.ty(it).is_integer()).and_then(|it| self.known_bits(it))
        {
            Some(bits) => Ok(self.ty(value).integer(bits)),
            None => self.error(self.pos(expr), format_args!("{what} must be an integer constant")),
        }
    }

    /// Like `integer_constant`, for a value that need not be one.
    fn known_integer(&self, value: ExprId) -> Option<i128> {
        let ty = self.ty(value);
        let bits =
            (ty.is_integer() && self.tree[value].is_constant).then(|| self.known_bits(value))??;
        Some(ty.integer(bits))
    }

    pub fn require_complete(&self, ty: Type, pos: Pos) -> Result<()> {
        if !self.tree.types.is_complete(ty) {
            return self.error(pos, format_args!("type {} is incomplete", self.show(ty)));
        }
        Ok(())
    }

    /// Passes a newly derived type that is within the limits.
    fn limited(&self, ty: Type, pos: Pos) -> Result<Type> {
        if self.tree.types.depth(ty) > MAX_TYPE_DEPTH {
            return self.cx.log.past_limit(pos, "the depth of this type", MAX_TYPE_DEPTH);
        }
        if self.tree.types.size(ty) > MAX_OBJECT_BYTES {
            return self.cx.log.past_limit(pos, "the size of this type in bytes", MAX_OBJECT_BYTES);
        }
        Ok(ty)
    }

    pub fn pointer_to(&mut self, to: Qualified, pos: Pos) -> Result<Type> {
        if to.ty.is_opaque() {
            return self.error(pos, format_args!("there are no pointers to {}", self.show(to.ty)));
        }
        let pointer = self.tree.types.pointer(to);
        self.limited(pointer, pos)
    }

    /// A pointer as a declarator writes it, where the address space may be left out.
    pub fn declared_pointer(&mut self, mut to: Qualified, pos: Pos) -> Result<Type> {
        if self.cx.options.has_version_2() {
            to.quals.space.get_or_insert(Space::Generic);
        }
        self.pointer_to(to, pos)
    }

    pub fn pipe_of(&mut self, packet: Type, pos: Pos) -> Result<Type> {
        self.require_complete(packet, pos)?;
        if !packet.is_numeric() && !packet.is_aggregate() {
            return self.error(pos, format_args!("there are no pipes of {}", self.show(packet)));
        }
        Ok(self.tree.types.pipe_of(packet))
    }

    pub fn array_of(&mut self, element: Type, length: Option<u64>, pos: Pos) -> Result<Type> {
        self.require_complete(element, pos)?;
        if element.is_opaque() {
            return self.error(pos, format_args!("there are no arrays of {}", self.show(element)));
        }
        let array = self.tree.types.array_of(element, length);
        self.limited(array, pos)
    }
}
