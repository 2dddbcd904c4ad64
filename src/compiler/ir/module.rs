//! Modules: functions and variables that refer to each other by name.

use super::{Function, Space};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A name that is unique across a linked program and the built-in library. A front end makes
/// names with internal linkage unique by adding a tag of their unit.
pub type Symbol = Arc<str>;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: FxHashMap<Symbol, Arc<Function>>,
    pub globals: FxHashMap<Symbol, Arc<Global>>,
}

/// A variable of the program, or, in `Space::Local`, of each work-group.
#[derive(Clone, Debug)]
pub struct Global {
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The first bytes of the initial value; the rest is zero. Empty for local variables.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// The address of `target` is added to the eight bytes at `offset`.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: Symbol,
}
