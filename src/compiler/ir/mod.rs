//! The typed SSA form at which every front end and back end meets.
//!
//! One IR serves a single work-item's code, the widened work-group function and the machine-sized
//! form that the back ends read. No operation traps and none has undefined results, so every
//! variant of a kernel computes the same bits.

mod builder;
mod cfg;
pub mod eval;
mod facts;
mod fold;
mod function;
mod half;
pub mod interpret;
mod location;
mod memory;
mod module;
mod op;
mod text;
mod types;
mod verify;

pub use builder::{Builder, Label};
pub use cfg::{Cfg, Loop};
pub use facts::Facts;
pub use function::{
    Args, Block, BlockData, Edge, Exit, Function, Inlining, Inst, Place, Slot, SlotData, SymbolRef,
    Unroll, Value,
};
pub use half::HALF_SIGN;
pub use location::Location;
pub use module::{Global, Module, Relocation, Symbol};
pub use op::{
    Access, Atomic, Binary, Cast, Collective, Compare, Op, Packed, Query, Service, Space, Stored,
    Unary,
};
pub use types::{Scalar, Type};
pub use verify::verify;
