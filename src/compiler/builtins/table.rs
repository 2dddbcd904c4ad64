//! The rows of the built-in tables: how a name is matched, how a family of signatures becomes
//! overloads, and how a definition is run for one of them.

use super::convert::Rounding;
use super::emit::{Emitter, Options};
use super::expr::V;
use super::{Element, Number, Overload, Ty};
use crate::compiler::ir::{Access, Module, Space, Symbol};
use Element::{Char, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort};

pub const NUMBERS: &[Element] =
    &[Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];
/// By size, the signed one first.
pub const INTEGERS: &[Element] = NUMBERS.split_at(8).0;
pub const FLOATS: &[Element] = NUMBERS.split_at(8).1;

pub const WIDTHS: &[u8] = &[1, 2, 3, 4, 8, 16];
pub const VECTORS: &[u8] = WIDTHS.split_at(1).1;

pub const READABLE: &[Space] =
    &[Space::Private, Space::Global, Space::Local, Space::Generic, Space::Constant];
pub const WRITABLE: &[Space] = READABLE.split_at(4).0;

/// A type in a signature, in terms of the generic type that the row is instantiated with.
#[derive(Clone, Copy)]
pub enum Shape {
    /// The generic type.
    T,
    /// One lane of it.
    Lane,
    /// This element, in its width.
    Each(Element),
    /// The element that the name spells out, in its width.
    Named,
    /// The integer of its size.
    Signed,
    Unsigned,
    /// The integer of twice its size.
    Doubled,
    /// The result of comparing it.
    Truth,
    Fixed(Ty),
    Reads(&'static Shape, &'static [Space]),
    Writes(&'static Shape, &'static [Space]),
    /// The generic type at each width that `shuffle` takes.
    Shuffled,
}

pub const fn number(element: Element, lanes: u8) -> Shape {
    Shape::Fixed(Ty::Number(Number { element, lanes }))
}

pub const VOID: Shape = Shape::Fixed(Ty::Void);
pub const INT: Shape = number(Int, 1);
pub const UINT: Shape = number(UInt, 1);
pub const SIZE: Shape = number(ULong, 1);

const SHUFFLED_WIDTHS: [u8; 4] = [2, 4, 8, 16];

impl Shape {
    /// The number of types that it stands for.
    fn choices(self) -> usize {
        match self {
            Self::Reads(_, spaces) | Self::Writes(_, spaces) => spaces.len(),
            Self::Shuffled => SHUFFLED_WIDTHS.len(),
            _ => 1,
        }
    }

    fn instantiate(self, generic: Number, suffixes: Suffixes, choice: usize) -> Ty {
        let Number { element, lanes } = generic;
        let integer = |bits, unsigned| (Element::integer(bits, unsigned), lanes);
        let (element, lanes) = match self {
            Self::T => (element, lanes),
            Self::Lane => (element, 1),
            Self::Shuffled => (element, SHUFFLED_WIDTHS[choice]),
            Self::Each(element) => (element, lanes),
            Self::Named => (suffixes.element.unwrap_or(element), lanes),
            Self::Truth if lanes == 1 => (Int, 1),
            Self::Signed | Self::Truth => integer(element.bits(), false),
            Self::Unsigned => integer(element.bits(), true),
            Self::Doubled => integer(2 * element.bits(), element.is_unsigned()),
            Self::Fixed(ty) => return ty,
            Self::Reads(to, spaces) | Self::Writes(to, spaces) => {
                let Ty::Number(to) = to.instantiate(generic, suffixes, 0) else {
                    unreachable!("built-ins take pointers to numbers")
                };
                let writes = matches!(self, Self::Writes(..));
                return Ty::Pointer { to, space: spaces[choice % spaces.len()], writes };
            }
        };
        Ty::Number(Number { element, lanes })
    }
}

/// What the wildcards of a name stood for.
#[derive(Clone, Copy, Default)]
pub struct Suffixes {
    element: Option<Element>,
    lanes: Option<u8>,
    rounding: Option<Rounding>,
}

const WIDTH_SUFFIXES: [(&str, u8); 6] =
    [("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16), ("", 1)];
const ROUNDING_SUFFIXES: [(&str, Option<Rounding>); 5] = [
    ("_rte", Some(Rounding::Nearest)),
    ("_rtz", Some(Rounding::Zero)),
    ("_rtp", Some(Rounding::Up)),
    ("_rtn", Some(Rounding::Down)),
    ("", None),
];
const WILDCARDS: [char; 4] = ['%', '$', '#', '~'];

/// The texts that a wildcard matches, each with its meaning added to `found`.
fn expansions(wildcard: char, found: Suffixes) -> Vec<(&'static str, Suffixes)> {
    let named = |&element: &Element| (element.name(), Suffixes { element: Some(element), ..found });
    match wildcard {
        '%' => NUMBERS.iter().map(named).collect(),
        '$' => INTEGERS.iter().map(named).collect(),
        '#' => WIDTH_SUFFIXES.map(|(text, n)| (text, Suffixes { lanes: Some(n), ..found })).into(),
        _ => {
            ROUNDING_SUFFIXES.map(|(text, rounding)| (text, Suffixes { rounding, ..found })).into()
        }
    }
}

fn match_pattern(pattern: &str, name: &str) -> Option<Suffixes> {
    let mut found = Suffixes::default();
    let mut rest = name;
    for letter in pattern.chars() {
        if WILDCARDS.contains(&letter) {
            (rest, found) = expansions(letter, found)
                .into_iter()
                .find_map(|(text, found)| Some((rest.strip_prefix(text)?, found)))?;
        } else {
            rest = rest.strip_prefix(letter)?;
        }
    }
    rest.is_empty().then_some(found)
}

fn spellings(pattern: &str) -> Vec<String> {
    let Some(wildcard) = pattern.chars().find(|letter| WILDCARDS.contains(letter)) else {
        return vec![pattern.into()];
    };
    let texts = expansions(wildcard, Suffixes::default());
    texts.iter().flat_map(|(text, _)| spellings(&pattern.replacen(wildcard, text, 1))).collect()
}

/// One call, as a definition sees it.
pub struct Call<'a> {
    pub emitter: &'a Emitter,
    pub args: Vec<V<'a>>,
    pub overload: Overload,
    /// The rounding mode in the name.
    pub rounding: Option<Rounding>,
}

impl<'a> Call<'a> {
    pub fn result(&self) -> Number {
        match self.overload.result {
            Ty::Number(number) => number,
            other => unreachable!("{other} is no number"),
        }
    }

    pub fn pointer(&self, index: usize) -> Pointer<'a> {
        match self.overload.params[index] {
            Ty::Pointer { to, space, .. } => Pointer::new(self.args[index], to, space),
            other => unreachable!("{other} is no pointer"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pointer<'a> {
    pub address: V<'a>,
    pub to: Number,
    pub access: Access,
}

impl<'a> Pointer<'a> {
    pub fn new(address: V<'a>, to: Number, space: Space) -> Self {
        Self { address, to, access: Access::new(space).stored_as(to.element.stored()) }
    }

    /// Moved by a count of single lanes.
    pub fn advanced(self, lanes: V<'a>) -> Self {
        let (address, bytes) = (self.address, self.to.element.bits() / 8);
        let moved = address.emitter.with(|ir| ir.element(address.value, lanes.value, bytes.into()));
        Self { address: address.like(moved), ..self }
    }

    pub fn load(self, lanes: u8) -> V<'a> {
        let (emitter, element) = (self.address.emitter, self.to.element);
        let ty = Ty::Number(Number { element, lanes }).lowered();
        emitter.value(element, |ir| ir.load(ty, self.access, self.address.value))
    }

    /// A float is rounded if this points to halves.
    pub fn store(self, stored: V<'a>) {
        let stored = if self.to.element == Half { stored.to(Half) } else { stored };
        self.address.emitter.with(|ir| ir.store(self.access, self.address.value, stored.value));
    }
}

pub type Unary = for<'a> fn(V<'a>) -> V<'a>;
pub type Binary = for<'a> fn(V<'a>, V<'a>) -> V<'a>;
pub type Ternary = for<'a> fn(V<'a>, V<'a>, V<'a>) -> V<'a>;

/// A definition. Its result is cut to the result's type, and `Bool` lanes become OpenCL C's truth
/// values. The first three get scalar arguments spread to the width of the others.
#[derive(Clone, Copy)]
pub enum Body {
    One(Unary),
    Two(Binary),
    Three(Ternary),
    General(for<'a> fn(&Call<'a>) -> V<'a>),
    Effect(fn(&Call)),
}

#[derive(Clone, Copy)]
pub struct Row {
    /// In a name, `%` stands for any element type, `$` for any integer type, `#` for a width or
    /// nothing, and `~` for a rounding suffix or nothing.
    pub names: &'static [&'static str],
    pub elements: &'static [Element],
    pub widths: &'static [u8],
    /// Each signature is its result, followed by its parameters.
    pub signatures: &'static [&'static [Shape]],
    pub body: Body,
    /// The body takes and gives halves as they are. Otherwise it sees floats in their place, and
    /// its result is rounded.
    pub keeps_halves: bool,
}

impl Row {
    /// A row whose signatures follow from its body: parameters and result all of the generic type.
    pub const fn new(
        names: &'static [&'static str],
        elements: &'static [Element],
        body: Body,
    ) -> Self {
        use Shape::T;
        let signatures: &[&[Shape]] = match body {
            Body::Two(_) => &[&[T, T, T]],
            Body::Three(_) => &[&[T, T, T, T]],
            _ => &[&[T, T]],
        };
        Self { names, elements, widths: WIDTHS, signatures, body, keeps_halves: false }
    }

    /// A row with no generic type.
    pub const fn fixed(
        names: &'static [&'static str],
        signatures: &'static [&'static [Shape]],
        body: Body,
    ) -> Self {
        Self { names, elements: &[Int], widths: &[1], signatures, body, keeps_halves: false }
    }

    pub const fn typed(self, signatures: &'static [&'static [Shape]]) -> Self {
        Self { signatures, ..self }
    }

    pub const fn wide(self, widths: &'static [u8]) -> Self {
        Self { widths, ..self }
    }

    pub const fn keeping_halves(self) -> Self {
        Self { keeps_halves: true, ..self }
    }

    pub fn matches(&self, name: &str) -> Option<Suffixes> {
        let mut alike =
            self.names.iter().filter(|own| own.as_bytes().first() == name.as_bytes().first());
        let suffixes = alike.find_map(|pattern| match_pattern(pattern, name))?;
        suffixes.lanes.is_none_or(|lanes| self.widths.contains(&lanes)).then_some(suffixes)
    }

    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let all = self.names.iter().flat_map(|pattern| spellings(pattern));
        all.filter(|name| self.matches(name).is_some())
    }

    pub fn overloads(&self, suffixes: Suffixes) -> impl Iterator<Item = Overload> {
        let named = move |lanes: &&u8| suffixes.lanes.is_none_or(|wanted| wanted == **lanes);
        self.elements.iter().flat_map(move |&element| {
            let widths = self.widths.iter().filter(named);
            widths.flat_map(move |&lanes| self.instances(Number { element, lanes }, suffixes))
        })
    }

    fn instances(&self, generic: Number, suffixes: Suffixes) -> Vec<Overload> {
        let mut found: Vec<Overload> = Vec::new();
        for signature in self.signatures {
            for choice in 0..signature.iter().map(|shape| shape.choices()).max().unwrap_or(1) {
                let ty = |shape: &Shape| shape.instantiate(generic, suffixes, choice);
                let params = signature[1..].iter().map(ty).collect();
                // Signatures that differ for vectors may agree for scalars.
                if found.iter().all(|earlier| earlier.params != params) {
                    found.push(Overload { params, result: ty(&signature[0]) });
                }
            }
        }
        found
    }

    /// The signature that the body works with.
    fn as_seen(&self, overload: &Overload) -> Overload {
        let seen = |&ty: &Ty| match ty {
            Ty::Number(Number { element: Half, lanes }) if !self.keeps_halves => {
                Ty::Number(Number { element: Float, lanes })
            }
            _ => ty,
        };
        Overload {
            params: overload.params.iter().map(seen).collect(),
            result: seen(&overload.result),
        }
    }

    pub fn define(
        &self,
        symbol: &Symbol,
        overload: &Overload,
        suffixes: Suffixes,
        options: Options,
    ) -> Module {
        let seen = self.as_seen(overload);
        // The specification relaxes no bound for halves.
        let relaxed = options.relaxed && seen.params == overload.params;
        Emitter::define(symbol, overload, Options { relaxed, ..options }, |emitter, mut args| {
            if !self.keeps_halves {
                args.iter_mut().for_each(|arg| *arg = arg.widened());
            }
            let widest = args.iter().map(|arg| arg.lanes()).max().unwrap_or(1);
            let call = Call { emitter, args, overload: seen, rounding: suffixes.rounding };
            let arg = |index: usize| call.args[index].splat(widest);
            let result = match self.body {
                Body::One(body) => body(arg(0)),
                Body::Two(body) => body(arg(0), arg(1)),
                Body::Three(body) => body(arg(0), arg(1), arg(2)),
                Body::General(body) => body(&call),
                Body::Effect(body) => {
                    body(&call);
                    return None;
                }
            };
            Some(match overload.result {
                Ty::Number(Number { element, lanes }) if result.is_bool() => {
                    let zero = emitter.constant(element, 0).splat(lanes);
                    zero.unless(result, if lanes == 1 { 1 } else { -1 })
                }
                Ty::Number(Number { element: Half, .. }) if result.is_float() => result.to(Half),
                Ty::Number(Number { element, .. }) => result.wrapped_to(element),
                _ => result,
            })
        })
    }
}
