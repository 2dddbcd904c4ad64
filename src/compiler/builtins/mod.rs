//! The built-in functions.
//!
//! A front end asks for the overloads of a name, and calls the one that it picks by its symbol.
//! A definition is made only when a kernel that calls it is first launched.
//!
//! Each family has a table with one row per built-in, whose definition serves every type and width.
//! Definitions are Rust code that emits IR, written with the operators of `expr`.

mod address_space;
mod atomic;
mod bits;
mod collective;
mod convert;
mod emit;
mod expr;
mod geometric;
mod image;
mod integer;
mod math;
mod pipe;
mod relational;
mod sub_group;
mod table;
mod vector_data;
mod work_item;

use super::ir::{Builder, Cast, Module, Scalar, Space, Stored, Symbol, Type, Value};
use super::program::{ImageAccess, ImageKind};
use super::target::Features;
use crate::lazy::Lazy;
use rustc_hash::FxHashMap;
use std::fmt::{self, Write};
use std::sync::{Arc, RwLock};
use table::{Row, Suffixes};

const FAMILIES: &[&[Row]] = &[
    work_item::ROWS,
    integer::ROWS,
    math::ROWS,
    geometric::ROWS,
    relational::ROWS,
    convert::ROWS,
    vector_data::ROWS,
    atomic::ROWS,
    image::ROWS,
    sub_group::ROWS,
    collective::ROWS,
    collective::ARITHMETIC,
    bits::ROWS,
    address_space::ROWS,
    pipe::ROWS,
];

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

/// A type in a built-in's signature. In the IR, a sampler is an `I32`; an event, an image, a
/// pipe, a reservation and a pointer are `I64`.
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
    /// Of any packet type.
    Pipe(ImageAccess),
    Reservation,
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
}

/// Every form of `name`; none if it is not a built-in.
pub fn overloads(name: &str, _: Mode) -> Vec<Overload> {
    rows_named(name).flat_map(|(row, suffixes)| row.overloads(suffixes)).collect()
}

/// What to call for one overload of `name`, such as `@ldexp(float4,int)`.
pub fn symbol(name: &str, overload: &Overload, mode: Mode) -> Symbol {
    let mut text = format!("{}{name}(", if mode.relaxed { RELAXED_MARK } else { MARK });
    for (index, param) in overload.params.iter().enumerate() {
        let _ = write!(text, "{}{param}", if index == 0 { "" } else { "," });
    }
    (text + ")").into()
}

/// The built-in's name in what `symbol` gave.
pub fn name_in(symbol: &str) -> &str {
    let rest = symbol.strip_prefix(RELAXED_MARK).or(symbol.strip_prefix(MARK));
    rest.and_then(|rest| rest.split_once('(')).map_or("", |(name, _)| name)
}

pub fn takes_pointer(symbol: &str) -> bool {
    symbol.contains('*')
}

/// A module that defines the function or variable `symbol`, if the library has it. What that
/// module refers to is either in it, or found by this function in turn.
pub fn define(symbol: &Symbol) -> Option<Arc<Module>> {
    static DEFINED: Lazy<RwLock<FxHashMap<Symbol, Arc<Module>>>> = Lazy::new(RwLock::default);
    // It never waits for the lock, which a fork may have caught taken.
    if let Some(known) = DEFINED.try_read().ok().and_then(|all| all.get(symbol).cloned()) {
        return Some(known);
    }
    let module = Arc::new(define_for(symbol, Features::host())?);
    if let Ok(mut all) = DEFINED.try_write() {
        all.insert(symbol.clone(), module.clone());
    }
    Some(module)
}

/// Like `define`, for a CPU with the given features.
pub fn define_for(wanted: &Symbol, features: Features) -> Option<Module> {
    let relaxed = wanted.starts_with(RELAXED_MARK);
    let mode = Mode { relaxed };
    let name = name_in(wanted);
    rows_named(name).find_map(|(row, suffixes)| {
        let overload = row.overloads(suffixes).find(|form| symbol(name, form, mode) == *wanted)?;
        Some(row.define(wanted, &overload, suffixes, emit::Options { features, relaxed }))
    })
}

/// The name of every built-in.
pub fn names() -> Vec<String> {
    let mut names: Vec<_> = FAMILIES.iter().copied().flatten().flat_map(Row::spellings).collect();
    names.sort();
    names.dedup();
    names
}

/// No identifier starts with these, so the library's symbols never meet a program's.
const MARK: &str = "@";
const RELAXED_MARK: &str = "@relaxed.";

fn rows_named(name: &str) -> impl Iterator<Item = (&'static Row, Suffixes)> {
    FAMILIES.iter().copied().flatten().filter_map(move |row| Some((row, row.matches(name)?)))
}

impl Element {
    /// The name, how a lane lies in memory, and its type as a value.
    const fn layout(self) -> (&'static str, Stored, Scalar) {
        match self {
            Self::Char => ("char", Stored::S8, Scalar::I32),
            Self::UChar => ("uchar", Stored::U8, Scalar::I32),
            Self::Short => ("short", Stored::S16, Scalar::I32),
            Self::UShort => ("ushort", Stored::U16, Scalar::I32),
            Self::Int => ("int", Stored::Whole, Scalar::I32),
            Self::UInt => ("uint", Stored::Whole, Scalar::I32),
            Self::Long => ("long", Stored::Whole, Scalar::I64),
            Self::ULong => ("ulong", Stored::Whole, Scalar::I64),
            Self::Half => ("half", Stored::U16, Scalar::I32),
            Self::Float => ("float", Stored::Whole, Scalar::F32),
            Self::Double => ("double", Stored::Whole, Scalar::F64),
        }
    }

    pub const fn name(self) -> &'static str {
        self.layout().0
    }

    pub const fn stored(self) -> Stored {
        self.layout().1
    }

    pub const fn scalar(self) -> Scalar {
        self.layout().2
    }

    pub fn bits(self) -> u32 {
        8 * self.stored().lane_bytes(Type::new(self.scalar(), 1))
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::UChar | Self::UShort | Self::UInt | Self::ULong)
    }

    pub fn integer(bits: u32, unsigned: bool) -> Self {
        table::INTEGERS[2 * (bits / 8).ilog2() as usize + usize::from(unsigned)]
    }

    /// A value of this type as one of `to`, as a cast in C makes it.
    pub fn convert(self, ir: &mut Builder, value: Value, to: Self) -> Value {
        let fits_signed = |element: Self| !element.is_unsigned() || element.bits() < 32;
        let scalar = to.scalar();
        let converted = match (self, to) {
            (Self::Half, Self::Half) => return value,
            (Self::Half, _) => {
                let single = ir.widen_half(value);
                Self::Float.convert(ir, single, to)
            }
            (Self::Float | Self::Double, Self::Half) => return ir.round_to_half(value),
            // An integer that a float would round is too great for a half.
            (_, Self::Half) => {
                let single = self.convert(ir, value, Self::Float);
                return ir.round_to_half(single);
            }
            _ => match (self.is_float(), to.is_float()) {
                (true, true) => ir.cast(Cast::FloatToFloat, value, scalar),
                (true, false) if fits_signed(to) => ir.cast(Cast::FloatToSigned, value, scalar),
                (true, false) => ir.float_to_unsigned(value, scalar),
                (false, true) if fits_signed(self) => ir.cast(Cast::SignedToFloat, value, scalar),
                (false, true) => ir.cast(Cast::UnsignedToFloat, value, scalar),
                (false, false) => ir.resize(value, scalar, fits_signed(self)),
            },
        };
        ir.wrap(converted, to.stored())
    }

    /// The least and the greatest value of an integer type.
    fn range(self) -> (i128, i128) {
        let count = 1 << self.bits();
        if self.is_unsigned() { (0, count - 1) } else { (-count / 2, count / 2 - 1) }
    }
}

impl Ty {
    /// The type of such a value in the IR.
    pub fn lowered(self) -> Type {
        match self {
            Self::Void => Type::VOID,
            Self::Number(number) => Type::new(number.element.scalar(), number.lanes),
            Self::Sampler => Type::I32,
            _ => Type::I64,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Number(Number { element, lanes: 1 }) => out.write_str(element.name()),
            Self::Number(Number { element, lanes }) => write!(out, "{}{lanes}", element.name()),
            Self::Pointer { to, space, .. } => write!(out, "{space:?}.{}*", Self::Number(to)),
            Self::Image(kind, access) => write!(out, "{access:?}.{kind:?}"),
            other => write!(out, "{other:?}"),
        }
    }
}
