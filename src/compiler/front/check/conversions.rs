//! Every conversion: reading a place, promotion, assignment, casts and vector literals.

use super::Checker;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{Expr, ExprId, ExprKind};
use crate::compiler::front::types::{Qualified, Type};
use crate::compiler::ir::{Space, eval};
use smallvec::SmallVec;

/// How well a value fits a type that it is assigned or passed to, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Exact,
    /// A pointer gains `const` or `volatile`.
    Qualified,
    Promoted,
    Converted,
    /// A scalar fills a vector.
    Widened,
    // The rest draw a warning.
    DropsQualifiers,
    OtherSign,
    OtherPointee,
    IntegerAndPointer,
}

/// The type that a scalar is promoted to.
pub fn promoted(ty: Type) -> Type {
    if ty.is_integer() && ty.lane_bytes() < 4 { Type::INT } else { ty }
}

/// Orders the scalar number types as the usual arithmetic conversions do.
pub fn rank(ty: Type) -> (bool, u32, bool) {
    (ty.is_float(), if ty == Type::Bool { 0 } else { ty.lane_bytes() }, !ty.is_signed())
}

impl Checker<'_, '_> {
    /// Reads a place, or takes the address of an array's first element.
    pub fn value(&mut self, expr: ExprId) -> Result<ExprId> {
        let Expr { kind, ty, pos, .. } = self.tree[expr];
        if let ExprKind::Callee(name) = kind {
            return self
                .error(pos, format_args!("function {} can only be called", self.quote(name)));
        }
        if !kind.is_place() {
            return Ok(expr);
        }
        if let Some(array) = self.tree.types.array(ty.ty) {
            let first = self.tree.types.part(ty, array.element.into(), 0);
            return self.address_as(expr, first, pos);
        }
        if let ExprKind::Variable(id) = kind
            && let Some(known) = self.tree.variables[id].known
        {
            return Ok(self.add(self.tree[known].kind, ty.ty, pos));
        }
        self.require_complete(ty.ty, pos)?;
        Ok(self.add(ExprKind::Read(expr), ty.ty, pos))
    }

    /// An expression whose value is not used.
    pub fn discarded(&mut self, expr: ExprId) -> Result<ExprId> {
        match self.tree[expr].kind {
            ExprKind::Variable(_) if !self.tree[expr].ty.quals.is_volatile => {
                Ok(self.int(Type::INT, 0, self.pos(expr)))
            }
            _ => self.value(expr),
        }
    }

    /// A value to branch on.
    pub fn condition(&mut self, expr: ExprId) -> Result<ExprId> {
        let value = self.value(expr)?;
        if !self.ty(value).is_scalar() {
            let found = self.show(self.ty(value));
            return self
                .error(self.pos(expr), format_args!("a condition must be a scalar, not {found}"));
        }
        Ok(value)
    }

    /// An integer to switch on.
    pub fn selector(&mut self, expr: ExprId) -> Result<ExprId> {
        let value = self.value(expr)?;
        if !self.ty(value).is_integer() {
            let found = self.show(self.ty(value));
            return self
                .error(self.pos(expr), format_args!("'switch' needs an integer, not {found}"));
        }
        Ok(self.convert(value, promoted(self.ty(value))))
    }

    /// Converts a value in a way that is known to be allowed.
    pub fn convert(&mut self, value: ExprId, to: Type) -> ExprId {
        let Expr { kind, ty, pos, .. } = self.tree[value];
        let from = ty.ty;
        match kind {
            _ if from == to => value,
            _ if to.is_vector() && !from.is_vector() => {
                let mut lane = self.convert(value, to.lane());
                if from == Type::Bool && !to.is_float() {
                    lane = self.add(ExprKind::Negate(lane), to.lane(), pos);
                }
                self.add(ExprKind::Splat(lane), to, pos)
            }
            // The commonest case by far, and all of most tables.
            ExprKind::Const(bits) if from.is_integer() && to.is_integer() && to != Type::Bool => {
                self.int(to, wrapped(from.integer(bits), to), pos)
            }
            _ => self.add(ExprKind::Convert(value), to, pos),
        }
    }

    /// A zero that stands for a null pointer of any type.
    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let is_plain = |ty| {
            self.tree.types.pointee(ty).is_some_and(|to| {
                to.ty == Type::Void && matches!(to.space(), Space::Private | Space::Generic)
            })
        };
        match self.tree[value].kind {
            ExprKind::Convert(operand) if is_plain(self.ty(value)) => {
                self.known_integer(operand) == Some(0)
            }
            _ => self.known_integer(value) == Some(0),
        }
    }

    /// The types are the same, but for array lengths that are left out and stated alignments.
    pub fn are_compatible(&self, a: Type, b: Type) -> bool {
        let types = &self.tree.types;
        if a == b {
            return true;
        }
        if let (Some(a), Some(b)) = (types.pointee(a), types.pointee(b)) {
            return a.quals == b.quals && self.are_compatible(a.ty, b.ty);
        }
        matches!((types.array(a), types.array(b)), (Some(a), Some(b))
            if a.length.zip(b.length).is_none_or(|(a, b)| a == b) && self.are_compatible(a.element, b.element))
    }

    /// How a value would convert implicitly, if it can.
    pub(super) fn fit(&self, value: ExprId, to: Type) -> Option<Fit> {
        let from = self.ty(value);
        Some(match to {
            Type::Void => return None,
            _ if from == to => Fit::Exact,
            _ if to.is_numeric() && from.is_arithmetic() => match to {
                _ if to.is_vector() => Fit::Widened,
                _ if to == promoted(from) || (from, to) == (Type::FLOAT, Type::DOUBLE) => {
                    Fit::Promoted
                }
                _ => Fit::Converted,
            },
            Type::Bool if from.is_pointer() => Fit::Converted,
            Type::Pointer(_) | Type::Event if self.is_null(value) => Fit::Converted,
            Type::Pointer(_) if from.is_integer() => Fit::IntegerAndPointer,
            Type::Pointer(_) => return self.pointer_fit(from, to),
            _ if to.is_integer() && from.is_pointer() => Fit::IntegerAndPointer,
            Type::Sampler if from.is_integer() => Fit::Converted,
            _ => return None,
        })
    }

    pub(super) fn pointer_fit(&self, from: Type, to: Type) -> Option<Fit> {
        self.pointee_fit(self.tree.types.pointee(from)?, self.tree.types.pointee(to)?)
    }

    pub(super) fn pointee_fit(&self, from: Qualified, to: Qualified) -> Option<Fit> {
        if !to.space().holds(from.space()) {
            return None;
        }
        let drops = from.quals.is_const && !to.is_read_only()
            || from.quals.is_volatile && !to.quals.is_volatile;
        let target = match (from.ty, to.ty) {
            (a, b) if self.are_compatible(a, b) => {
                if from.quals == to.quals {
                    Fit::Exact
                } else if from.space() != to.space() {
                    Fit::Promoted
                } else {
                    Fit::Qualified
                }
            }
            (Type::Void, _) | (_, Type::Void) => Fit::Converted,
            (a, b) if a.is_integer() && b.is_integer() && a.lane_bytes() == b.lane_bytes() => {
                Fit::OtherSign
            }
            _ => Fit::OtherPointee,
        };
        Some(if drops { target.max(Fit::DropsQualifiers) } else { target })
    }

    /// Converts as assignment does.
    pub fn convert_implicitly(&mut self, expr: ExprId, to: Type) -> Result<ExprId> {
        let value = self.value(expr)?;
        let (from, pos) = (self.ty(value), self.pos(value));
        let Some(fit) = self.fit(value, to) else { return self.cannot_convert(from, to, pos) };
        let risk = match fit {
            Fit::DropsQualifiers => "drops qualifiers",
            Fit::OtherSign => "changes the sign of what it points to",
            Fit::OtherPointee => "changes the type that it points to",
            Fit::IntegerAndPointer => "needs a cast",
            Fit::Converted if self.loses_literal(value, to) => "changes this constant's value",
            _ => return Ok(self.convert(value, to)),
        };
        self.cx
            .log
            .warn(pos, format_args!("converting {} to {} {risk}", self.show(from), self.show(to)));
        Ok(self.convert(value, to))
    }

    /// A bare constant has a fraction, or more bits than an integer type has.
    fn loses_literal(&self, value: ExprId, to: Type) -> bool {
        let (ExprKind::Const(bits), from) = (self.tree[value].kind, self.ty(value)) else {
            return false;
        };
        if to == Type::Bool || !to.is_integer() {
            return false;
        }
        if from.is_half() {
            return false;
        }
        if from.is_float() {
            return eval::float(from.lowered().scalar, bits).fract() != 0.0;
        }
        let count = 1 << (8 * to.lane_bytes());
        !(-count / 2..count).contains(&from.integer(bits))
    }

    fn cannot_convert<T>(&self, from: Type, to: Type, pos: Pos) -> Result<T> {
        let reason = match () {
            _ if from.is_pointer() && to.is_pointer() => ": the address spaces differ",
            _ if from.is_vector() && to.lanes() == from.lanes() => {
                ": use a convert_ or as_ function"
            }
            _ => "",
        };
        self.error(
            pos,
            format_args!("cannot convert {} to {}{reason}", self.show(from), self.show(to)),
        )
    }

    pub fn cast(&mut self, expr: ExprId, to: Type, pos: Pos) -> Result<ExprId> {
        if to == Type::Void {
            let value = self.discarded(expr)?;
            return Ok(self.add(ExprKind::Convert(value), to, pos));
        }
        let value = self.value(expr)?;
        // Only a cast makes a generic pointer specific.
        match self.fit(value, to).or_else(|| self.pointer_fit(to, self.ty(value))) {
            Some(_) => Ok(self.convert(value, to)),
            None => self.cannot_convert(self.ty(value), to, pos),
        }
    }

    /// `(type)(parts)`.
    pub fn vector_literal(&mut self, ty: Type, parts: &[ExprId], pos: Pos) -> Result<ExprId> {
        if let [only] = *parts {
            return self.cast(only, ty, pos);
        }
        let mut values = SmallVec::<ExprId, 16>::new();
        for &part in parts {
            let wanted =
                ty.element().map_or(ty, |element| Type::vector(element, self.ty(part).lanes()));
            values.push(self.convert_implicitly(part, wanted)?);
        }
        let lanes: usize = values.iter().map(|&value| usize::from(self.ty(value).lanes())).sum();
        if lanes != ty.lanes().into() {
            return self.error(
                pos,
                format_args!(
                    "{} needs {} components, but is given {lanes}",
                    self.show(ty),
                    ty.lanes()
                ),
            );
        }
        let values = self.list(&values);
        Ok(self.add(ExprKind::Vector(values), ty, pos))
    }

    /// `as_type`.
    pub fn reinterpret(&mut self, expr: ExprId, to: Type, pos: Pos) -> Result<ExprId> {
        let value = self.value(expr)?;
        let (from, types) = (self.ty(value), &self.tree.types);
        let has_bits = |ty| matches!(ty, Type::Number(_) | Type::Pointer(_));
        if !has_bits(from) || !has_bits(to) || types.size(from) != types.size(to) {
            let (from, to) = (self.show(from), self.show(to));
            return self.error(
                pos,
                format_args!("cannot reinterpret {from} as {to}: they must be numbers of one size"),
            );
        }
        Ok(self.add(ExprKind::Reinterpret(value), to, pos))
    }

    /// `__builtin_convertvector`.
    pub fn convert_lanes(&mut self, expr: ExprId, to: Type, pos: Pos) -> Result<ExprId> {
        let value = self.value(expr)?;
        if !to.is_vector() || self.ty(value).lanes() != to.lanes() {
            return self.cannot_convert(self.ty(value), to, pos);
        }
        Ok(self.convert(value, to))
    }

    /// An index as a `long`.
    pub(super) fn index(&mut self, value: ExprId) -> Result<ExprId> {
        if !self.ty(value).is_integer() {
            let found = self.show(self.ty(value));
            return self
                .error(self.pos(value), format_args!("an index must be an integer, not {found}"));
        }
        Ok(self.convert(value, Type::LONG))
    }
}

/// The number that an integer type holds in place of `number`.
pub fn wrapped(number: i128, ty: Type) -> i128 {
    let unused = 128 - 8 * ty.lane_bytes();
    if ty.is_signed() {
        number << unused >> unused
    } else {
        ((number << unused) as u128 >> unused) as i128
    }
}
