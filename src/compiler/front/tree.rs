//! A checked unit: typed expressions with every conversion made explicit, and each function's
//! statements as a flat list of steps and labels.

use super::names::Name;
use super::source::Pos;
use super::types::{Qualified, Type, Types};
use crate::compiler::ir::{Global, Inlining, Symbol, Unroll};
use crate::compiler::program::Param;
use cranelift_entity::{EntityList, ListPool, PrimaryMap, entity_impl};
use std::ops::Index;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExprId(u32);
entity_impl!(ExprId, "expr");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId(u32);
entity_impl!(VariableId, "variable");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BuiltinId(u32);
entity_impl!(BuiltinId, "builtin");

/// A run of steps inside an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepsId(u32);
entity_impl!(StepsId, "steps");

/// A place that steps jump to, numbered within its function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label, "label");

pub type ExprList = EntityList<ExprId>;

#[derive(Default)]
pub struct Tree {
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub lists: ListPool<ExprId>,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub builtins: PrimaryMap<BuiltinId, Symbol>,
    pub steps: PrimaryMap<StepsId, Vec<Step>>,
    /// Tells this unit's internal names from those of others.
    pub tag: u64,
}

#[derive(Clone, Copy)]
pub struct Expr {
    pub kind: ExprKind,
    /// Only a place has qualifiers.
    pub ty: Qualified,
    pub pos: Pos,
    /// Its value, or for a place its address, may be known before the program runs.
    pub is_constant: bool,
}

#[derive(Clone, Copy)]
pub enum ExprKind {
    // Places.
    Variable(VariableId),
    Deref(ExprId),
    /// At a byte offset in a record.
    Member(ExprId, u64),
    /// Of an array or vector, at a `long` index.
    Element(ExprId, ExprId),
    Swizzle(ExprId, Picks),
    /// A compound literal: the variable, after the steps that fill it.
    Literal(VariableId, StepsId),

    // Values.
    /// A scalar's bits, as the IR has them.
    Const(u64),
    /// All bits zero, in any type.
    Zero,
    Read(ExprId),
    Address(ExprId),
    /// From one scalar type to another, or lane by lane, or to `void`.
    Convert(ExprId),
    Reinterpret(ExprId),
    Splat(ExprId),
    /// The lanes of these scalars and vectors, one after another.
    Vector(ExprList),
    Negate(ExprId),
    Complement(ExprId),
    /// The operands have the type of the result.
    Arithmetic(Arithmetic, ExprId, ExprId),
    /// The operands have one type. Gives 1 for scalars, and -1 in a vector's lanes.
    Compare(Comparison, ExprId, ExprId),
    /// The operands are scalars, and the second may not be evaluated.
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    /// A vector condition chooses each lane by its top bit.
    Choose(ExprId, ExprId, ExprId),
    Comma(ExprId, ExprId),
    /// A pointer moved by a `long` number of elements.
    Offset(ExprId, ExprId),
    /// The number of elements from the second pointer to the first.
    Distance(ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// Stores a value made from the place's `Current` one.
    Update {
        place: ExprId,
        value: ExprId,
        gives_old: bool,
    },
    Current,
    Call(FunctionId, ExprList),
    Builtin(BuiltinId, ExprList),
    Printf(ExprList),
    /// A statement expression.
    Block(StepsId, Option<ExprId>),
    /// The name of a function, which can only be called.
    Callee(Name),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    /// A floating product that may be fused with the sum that it is an operand of.
    FusibleMul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// Up to sixteen lane numbers. The fourth lane of a vector of three may be among them.
#[derive(Clone, Copy)]
pub struct Picks(u64);

impl Picks {
    pub fn get(self, index: u8) -> u8 {
        (self.0 >> (4 * index)) as u8 & 15
    }
}

impl FromIterator<u8> for Picks {
    fn from_iter<I: IntoIterator<Item = u8>>(lanes: I) -> Self {
        Self(lanes.into_iter().zip(0..16).map(|(lane, at)| u64::from(lane) << (4 * at)).sum())
    }
}

pub enum Step {
    Evaluate(ExprId),
    Initialize(VariableId, Box<Initializer>),
    /// Only earlier steps lead here.
    Label(Label),
    /// A loop's header or a named label, which later steps may lead to as well.
    Header(Label, Unroll),
    Goto(Label),
    /// To the first label if the scalar is not zero.
    Branch(ExprId, Label, Label),
    /// To a case, or else to the label. The cases are in order, and apart.
    Switch(ExprId, Box<[Case]>, Label),
    Return(Option<ExprId>),
}

#[derive(Clone, Copy)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: Label,
}

#[derive(Default)]
pub struct Initializer {
    /// Values at their byte offsets, later ones replacing earlier ones. The rest is zero.
    pub items: Vec<(u64, ExprId)>,
    /// Items may overlap.
    pub has_designators: bool,
}

pub struct Variable {
    pub name: Name,
    pub ty: Qualified,
    pub pos: Pos,
    pub storage: Storage,
    /// The constant that reading it always gives.
    pub known: Option<ExprId>,
    pub is_written: bool,
    pub has_address_taken: bool,
}

pub enum Storage {
    /// It belongs to one call, and may start as a copy of a constant table.
    Automatic { table: Option<VariableId> },
    /// Without a definition, it is another unit's.
    Static { symbol: Symbol, definition: Option<Arc<Global>> },
}

pub struct Function {
    pub name: Name,
    /// Of its definition, or else its first declaration.
    pub pos: Pos,
    pub params: Vec<Type>,
    pub result: Type,
    pub is_static: bool,
    /// Every declaration so far says `inline` and none `extern`, so other units may define it too.
    pub is_only_inline: bool,
    pub is_overloadable: bool,
    /// The previous function of its name.
    pub overloads: Option<FunctionId>,
    pub inlining: Inlining,
    pub kernel: Option<KernelInfo>,
    pub body: Option<Body>,
}

#[derive(Default)]
pub struct KernelInfo {
    pub params: Vec<Param>,
    pub hints: KernelHints,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct KernelHints {
    pub required_size: Option<[u32; 3]>,
    pub likely_size: Option<[u32; 3]>,
    pub vector_type: Option<Type>,
}

pub struct Body {
    pub params: Vec<VariableId>,
    pub steps: Vec<Step>,
}

impl Tree {
    pub fn list(&self, list: &ExprList) -> &[ExprId] {
        list.as_slice(&self.lists)
    }

    /// The variable that a place lies in, unless it is reached through a pointer.
    pub fn variable_of(&self, mut place: ExprId) -> Option<VariableId> {
        loop {
            match self[place].kind {
                ExprKind::Variable(variable) | ExprKind::Literal(variable, _) => {
                    return Some(variable);
                }
                ExprKind::Member(whole, _)
                | ExprKind::Element(whole, _)
                | ExprKind::Swizzle(whole, _) => place = whole,
                _ => return None,
            }
        }
    }
}

impl Index<ExprId> for Tree {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl ExprKind {
    /// Its value has to be read. A part of a value that is in no variable counts too.
    pub fn is_place(self) -> bool {
        use ExprKind::*;
        matches!(
            self,
            Variable(_) | Deref(_) | Member(..) | Element(..) | Swizzle(..) | Literal(..)
        )
    }
}
