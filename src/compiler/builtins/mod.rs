//! The built-in functions.
//!
//! A front end asks for the overloads of a name, and calls the one that it picks by its symbol.
//! A definition is made only when a kernel that calls it is first launched.

use super::ir::{Module, Space, Symbol};
use super::program::{ImageAccess, ImageKind};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

/// A scalar (one lane) or vector type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    pub element: Element,
    pub lanes: u8,
}

/// A type in a built-in's signature. In the IR, a sampler is an `I32`; an event, an image and a
/// pointer are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Number(Number),
    /// Also takes pointers to `volatile`, and, unless it `writes`, to `const`.
    Pointer {
        to: Number,
        space: Space,
        writes: bool,
    },
    Event,
    EventPointer,
    Image(ImageKind, ImageAccess),
    Sampler,
}

#[derive(Clone, Debug)]
pub struct Overload {
    pub params: Vec<Ty>,
    pub result: Ty,
}

/// The build options that choose between definitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    /// `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations`.
    pub relaxed: bool,
    /// The caller is itself part of the library, and so sees its private helpers.
    pub library: bool,
}

/// Every form of `name`; none if it is not a built-in.
pub fn overloads(_name: &str, _mode: Mode) -> Vec<Overload> {
    Vec::new()
}

/// What to call for one overload of `name`.
pub fn symbol(name: &str, _overload: &Overload, _mode: Mode) -> Symbol {
    name.into()
}

/// A module that defines the function or variable `symbol`, if the library has it. What that
/// module refers to is either in it, or found by this function in turn.
pub fn define(_symbol: &Symbol) -> Option<Arc<Module>> {
    None
}
