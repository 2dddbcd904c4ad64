//! IR values with operators, so that a definition reads as its formula and serves every type and
//! width. Each operation emits one instruction, chosen by the type of its left operand.

use super::emit::{Emitter, values};
use super::{Element, Number};
use crate::compiler::ir::{Binary, Cast, Compare, Op, Scalar, Type, Unary, Value};
use std::ops;

/// A scalar or vector of `element`, or the `Bool` lanes from comparing such. Arithmetic on types
/// narrower than `int` keeps 32 bits until `wrapped_to` cuts it.
#[derive(Clone, Copy)]
pub struct V<'a> {
    pub emitter: &'a Emitter,
    pub value: Value,
    pub element: Element,
}

/// A value or a number, which takes the width (and a number the type) of the other operand.
pub trait Operand<'a>: Copy {
    fn beside(self, other: V<'a>) -> V<'a>;
}

impl<'a> Operand<'a> for V<'a> {
    fn beside(self, other: Self) -> Self {
        self.splat(other.lanes())
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: V<'a>) -> V<'a> {
        other.like(other.emitter.with(|ir| ir.float(ir.ty(other.value), self)))
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: V<'a>) -> V<'a> {
        if other.is_float() {
            return (self as f64).beside(other);
        }
        other.like(other.emitter.with(|ir| ir.int(ir.ty(other.value), self)))
    }
}

/// Types and lanes.
impl<'a> V<'a> {
    /// Another value of the same element type.
    pub fn like(self, value: Value) -> Self {
        Self { value, ..self }
    }

    pub fn constant(self, number: impl Operand<'a>) -> Self {
        number.beside(self)
    }

    pub fn ty(self) -> Type {
        self.emitter.with(|ir| ir.ty(self.value))
    }

    pub fn lanes(self) -> u8 {
        self.ty().lanes
    }

    pub fn number(self) -> Number {
        Number { element: self.element, lanes: self.lanes() }
    }

    pub fn is_float(self) -> bool {
        self.ty().scalar.is_float()
    }

    pub fn is_bool(self) -> bool {
        self.ty().scalar == Scalar::Bool
    }

    /// The number of bits in the element type.
    pub fn width(self) -> i64 {
        self.element.bits().into()
    }

    pub fn splat(self, lanes: u8) -> Self {
        self.like(self.emitter.with(|ir| ir.splat(self.value, lanes)))
    }

    pub fn lane(self, lane: u8) -> Self {
        self.like(self.emitter.with(|ir| ir.extract(self.value, lane)))
    }

    pub fn split(self) -> Vec<Self> {
        (0..self.lanes()).map(|lane| self.lane(lane)).collect()
    }

    pub fn join(lanes: impl IntoIterator<Item = Self>) -> Self {
        let lanes: Vec<_> = lanes.into_iter().collect();
        lanes[0].like(lanes[0].emitter.with(|ir| ir.build(&values(&lanes))))
    }

    /// Combines all lanes into one.
    pub fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> Self {
        self.split().into_iter().reduce(combine).expect("a value has lanes")
    }

    pub fn any(self) -> Self {
        self.reduce(|a, b| a | b)
    }

    pub fn cast(self, op: Cast, element: Element) -> Self {
        self.emitter.value(element, |ir| ir.cast(op, self.value, element.scalar()))
    }

    /// The same bits as another type of the same size in the IR.
    pub fn bits_as(self, element: Element) -> Self {
        self.cast(Cast::Bits, element)
    }

    /// The same bits as a signed integer.
    pub fn bits(self) -> Self {
        self.bits_as(Element::integer(self.element.bits(), false))
    }

    pub fn unsigned(self) -> Self {
        self.bits_as(Element::integer(self.element.bits(), true))
    }

    /// Labelled as `element`, and cut to its size.
    pub fn wrapped_to(self, element: Element) -> Self {
        self.emitter.value(element, |ir| ir.wrap(self.value, element.stored()))
    }

    /// The float for a half, and any other value as it is.
    pub fn widened(self) -> Self {
        if self.element == Element::Half {
            self.cast(Cast::HalfToFloat, Element::Float)
        } else {
            self
        }
    }

    /// What a cast gives in C.
    pub fn to(self, element: Element) -> Self {
        self.emitter.value(element, |ir| self.element.convert(ir, self.value, element))
    }
}

/// Operations.
impl<'a> V<'a> {
    pub fn unary(self, op: Unary) -> Self {
        self.like(self.emitter.with(|ir| ir.unary(op, self.value)))
    }

    pub fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        self.like(self.emitter.with(|ir| ir.binary(op, self.value, other.value)))
    }

    pub fn ternary(self, op: Op, b: impl Operand<'a>, c: impl Operand<'a>) -> Self {
        let (ty, args) = (self.ty(), values(&[self, b.beside(self), c.beside(self)]));
        self.like(self.emitter.with(|ir| ir.emit(op, ty, &args)))
    }

    /// The one of a float, a signed and an unsigned operation that suits this value.
    pub fn suited<T>(self, [float, signed, unsigned]: [T; 3]) -> T {
        match (self.is_float(), self.element.is_unsigned()) {
            (true, _) => float,
            (false, false) => signed,
            (false, true) => unsigned,
        }
    }

    fn compare(self, ops: [Compare; 3], a: impl Operand<'a>, b: impl Operand<'a>) -> Self {
        let (op, a, b) = (self.suited(ops), a.beside(self), b.beside(self));
        self.like(self.emitter.with(|ir| ir.compare(op, a.value, b.value)))
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.compare([Compare::FEq, Compare::Eq, Compare::Eq], self, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.compare([Compare::FNe, Compare::Ne, Compare::Ne], self, other)
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.compare([Compare::FLt, Compare::LtS, Compare::LtU], self, other)
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.compare([Compare::FLe, Compare::LeS, Compare::LeU], self, other)
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        Self { element: self.element, ..other.beside(self) }.lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Self {
        Self { element: self.element, ..other.beside(self) }.le(self)
    }

    /// `self ? a : b`.
    pub fn select(self, a: Self, b: impl Operand<'a>) -> Self {
        let b = b.beside(a);
        a.like(self.emitter.with(|ir| ir.select(self.value, a.value, b.value)))
    }

    /// This value, but `other` where `condition` holds.
    pub fn unless(self, condition: Self, other: impl Operand<'a>) -> Self {
        self.like(condition.select(other.beside(self), self).value)
    }

    /// Gives `other` if either is NaN.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.binary(self.suited([Binary::FMin, Binary::MinS, Binary::MinU]), other)
    }

    /// Gives `other` if either is NaN.
    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.binary(self.suited([Binary::FMax, Binary::MaxS, Binary::MaxU]), other)
    }

    /// Like `min`, but a NaN stays.
    pub fn at_most(self, limit: f64) -> Self {
        self.constant(limit).min(self)
    }

    /// Like `max`, but a NaN stays.
    pub fn at_least(self, limit: f64) -> Self {
        self.constant(limit).max(self)
    }

    /// Gives `low` for a NaN.
    pub fn clamp(self, low: impl Operand<'a>, high: impl Operand<'a>) -> Self {
        self.max(low).min(high)
    }

    /// A right shift that brings in zeros, whatever the type.
    pub fn shift_down(self, count: impl Operand<'a>) -> Self {
        self.binary(Binary::ShrU, count)
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::FAbs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    pub fn trunc(self) -> Self {
        self.unary(Unary::Trunc)
    }

    pub fn rint(self) -> Self {
        self.unary(Unary::Rint)
    }

    /// `self * b + c`, fused where the CPU can.
    pub fn mad(self, b: impl Operand<'a>, c: impl Operand<'a>) -> Self {
        if self.emitter.options.features.fma { self.ternary(Op::Fma, b, c) } else { self * b + c }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident: $float:ident $signed:ident $unsigned:ident;)*) => {$(
        impl<'a, Other: Operand<'a>> ops::$name<Other> for V<'a> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.binary(self.suited([Binary::$float, Binary::$signed, Binary::$unsigned]), other)
            }
        }
    )*};
}

operators! {
    Add add: FAdd Add Add;
    Sub sub: FSub Sub Sub;
    Mul mul: FMul Mul Mul;
    Div div: FDiv DivS DivU;
    Rem rem: RemS RemS RemU;
    BitAnd bitand: And And And;
    BitOr bitor: Or Or Or;
    BitXor bitxor: Xor Xor Xor;
    Shl shl: Shl Shl Shl;
    Shr shr: ShrS ShrS ShrU;
}

macro_rules! number_first {
    ($($number:ident $name:ident $method:ident;)*) => {$(
        impl<'a> ops::$name<V<'a>> for $number {
            type Output = V<'a>;

            fn $method(self, other: V<'a>) -> V<'a> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

number_first! {
    f64 Sub sub;
    f64 Div div;
    i64 Sub sub;
}

impl ops::Neg for V<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_float() { self.unary(Unary::FNeg) } else { 0 - self }
    }
}

impl ops::Not for V<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}
