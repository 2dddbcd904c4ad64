//! The unary, binary and conditional operators, on scalars, vectors and pointers.

use super::Checker;
use super::conversions::{Fit, promoted, rank, wrapped};
use crate::compiler::builtins::Element;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::Kind;
use crate::compiler::front::tree::{Arithmetic, Comparison, ExprId, ExprKind};
use crate::compiler::front::types::{Qualified, Qualifiers, Type};

/// What comparing two values of `ty` gives.
fn truth_of(ty: Type) -> Type {
    match ty.is_vector() {
        true => Type::vector(Element::integer(8 * ty.lane_bytes(), false), ty.lanes()),
        false => Type::INT,
    }
}

impl Checker<'_, '_> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: Kind, expr: ExprId, pos: Pos) -> Result<ExprId> {
        let value = self.value(expr)?;
        let ty = promoted(self.ty(value));
        let kind = match operator {
            Kind::Bang if ty.is_numeric() || ty.is_pointer() => {
                return Ok(self.against_zero(Comparison::Eq, value, pos));
            }
            Kind::Plus if ty.is_numeric() => return Ok(self.convert(value, ty)),
            Kind::Minus if ty.is_numeric() => ExprKind::Negate(self.convert(value, ty)),
            Kind::Tilde if ty.lane().is_integer() => ExprKind::Complement(self.convert(value, ty)),
            _ => {
                return self.error(
                    pos,
                    format_args!("'{}' cannot be applied to {}", operator.text(), self.show(ty)),
                );
            }
        };
        Ok(self.add(kind, ty, pos))
    }

    fn against_zero(&mut self, comparison: Comparison, value: ExprId, pos: Pos) -> ExprId {
        let ty = self.ty(value);
        let zero = self.add(ExprKind::Zero, ty, pos);
        self.add(ExprKind::Compare(comparison, value, zero), truth_of(ty), pos)
    }

    pub fn binary(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let (a, b) = (self.ty(left), self.ty(right));
        let result = match operator {
            Kind::AmpAmp | Kind::PipePipe => self.logical(operator, left, right, pos)?,
            Kind::Shl => self.shift(Arithmetic::Shl, left, right, pos),
            Kind::Shr => self.shift(Arithmetic::Shr, left, right, pos),
            Kind::Plus | Kind::Minus if a.is_pointer() || b.is_pointer() => {
                self.pointer_arithmetic(operator, left, right, pos)?
            }
            _ if let Some(comparison) = comparison(operator) => {
                self.compare(comparison, left, right, pos)?
            }
            _ => self.arithmetic(operator, left, right, pos)?,
        };
        match result {
            Some(result) => Ok(result),
            None => self.bad_operands(&operator.text(), a, b, pos),
        }
    }

    fn bad_operands<T>(&self, operator: &str, a: Type, b: Type, pos: Pos) -> Result<T> {
        self.error(
            pos,
            format_args!("'{operator}' cannot be applied to {} and {}", self.show(a), self.show(b)),
        )
    }

    /// The usual arithmetic conversions, with a scalar widened to match a vector.
    fn balance(&mut self, left: ExprId, right: ExprId) -> Result<Option<(ExprId, ExprId)>> {
        let (a, b) = (self.ty(left), self.ty(right));
        let ty = match (a.is_vector(), b.is_vector()) {
            _ if !a.is_numeric() || !b.is_numeric() => return Ok(None),
            (false, false) => std::cmp::max_by_key(promoted(a), promoted(b), |&ty| rank(ty)),
            (true, true) if a == b => a,
            (true, true) => return Ok(None),
            (true, false) => self.check_widening(right, a)?,
            (false, true) => self.check_widening(left, b)?,
        };
        Ok(Some((self.convert(left, ty), self.convert(right, ty))))
    }

    /// A scalar may not outrank the lanes of the vector that it meets. Other compilers let a
    /// constant pass, so one that keeps its meaning draws only a warning.
    fn check_widening(&self, scalar: ExprId, vector: Type) -> Result<Type> {
        let (ty, pos) = (self.ty(scalar), self.pos(scalar));
        if rank(ty) > rank(vector.lane()) {
            let message = format!(
                "scalar {} has a greater rank than the components of {}",
                self.show(ty),
                self.show(vector)
            );
            let is_harmless = match self.known_integer(scalar) {
                Some(number) => wrapped(number, vector) == number,
                None => vector.is_float() && self.tree[scalar].is_constant,
            };
            if !is_harmless {
                return self.error(pos, message);
            }
            self.cx.log.warn(pos, message);
        }
        Ok(vector)
    }

    fn arithmetic(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let Some((left, right)) = self.balance(left, right)? else { return Ok(None) };
        let ty = self.ty(left);
        let operation = match operator {
            Kind::Plus => Arithmetic::Add,
            Kind::Minus => Arithmetic::Sub,
            Kind::Star if ty.is_float() && self.contracts => Arithmetic::FusibleMul,
            Kind::Star => Arithmetic::Mul,
            Kind::Slash => Arithmetic::Div,
            _ if ty.is_float() => return Ok(None),
            Kind::Percent => Arithmetic::Rem,
            Kind::Amp => Arithmetic::And,
            Kind::Pipe => Arithmetic::Or,
            _ => Arithmetic::Xor,
        };
        Ok(Some(self.add(ExprKind::Arithmetic(operation, left, right), ty, pos)))
    }

    fn shift(
        &mut self,
        operation: Arithmetic,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Option<ExprId> {
        let (ty, count) = (promoted(self.ty(left)), self.ty(right));
        if !ty.lane().is_integer()
            || !count.lane().is_integer()
            || count.is_vector() && count.lanes() != ty.lanes()
        {
            return None;
        }
        let right = self.convert(right, promoted(count));
        let (left, right) = (self.convert(left, ty), self.convert(right, ty));
        Some(self.add(ExprKind::Arithmetic(operation, left, right), ty, pos))
    }

    fn compare(
        &mut self,
        comparison: Comparison,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let operands = match self.ty(left).is_pointer() || self.ty(right).is_pointer() {
            true => self.balance_pointers(left, right, pos),
            false => self.balance(left, right)?,
        };
        Ok(operands.map(|(left, right)| {
            self.add(ExprKind::Compare(comparison, left, right), truth_of(self.ty(left)), pos)
        }))
    }

    /// Brings two operands, of which at least one is a pointer, to one pointer type.
    fn balance_pointers(
        &mut self,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Option<(ExprId, ExprId)> {
        let (a, b) = (self.ty(left), self.ty(right));
        let (ty, is_clean) = match (self.tree.types.pointee(a), self.tree.types.pointee(b)) {
            (Some(_), _) if self.is_null(right) => (a, true),
            (_, Some(_)) if self.is_null(left) => (b, true),
            (Some(mut x), Some(y)) => {
                if y.space().holds(x.space()) {
                    x = x.in_space(y.space());
                }
                let quals = Qualifiers {
                    is_const: x.quals.is_const || y.quals.is_const,
                    is_volatile: x.quals.is_volatile || y.quals.is_volatile,
                    ..x.quals
                };
                let is_clean = self.pointee_fit(y, x)? < Fit::OtherSign;
                let ty = if self.are_compatible(x.ty, y.ty) { x.ty } else { Type::Void };
                let align = if x.align == y.align {
                    x.align
                } else {
                    self.tree.types.align(x).min(self.tree.types.align(y))
                };
                (self.tree.types.pointer(Qualified { ty, quals, align }), is_clean)
            }
            _ if b.is_integer() => (a, false),
            _ if a.is_integer() => (b, false),
            _ => return None,
        };
        if !is_clean {
            self.cx.log.warn(
                pos,
                format_args!("operands {} and {} do not match", self.show(a), self.show(b)),
            );
        }
        Some((self.convert(left, ty), self.convert(right, ty)))
    }

    fn logical(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let is_and = operator == Kind::AmpAmp;
        if self.ty(left).is_scalar() && self.ty(right).is_scalar() {
            let kind = if is_and { ExprKind::And(left, right) } else { ExprKind::Or(left, right) };
            return Ok(Some(self.add(kind, Type::INT, pos)));
        }
        let Some((left, right)) = self.balance(left, right)? else { return Ok(None) };
        let [left, right] =
            [left, right].map(|operand| self.against_zero(Comparison::Ne, operand, pos));
        self.arithmetic(if is_and { Kind::Amp } else { Kind::Pipe }, left, right, pos)
    }

    fn pointer_arithmetic(
        &mut self,
        operator: Kind,
        left: ExprId,
        right: ExprId,
        pos: Pos,
    ) -> Result<Option<ExprId>> {
        let (a, b) = (self.ty(left), self.ty(right));
        let (pointer, count) = match (self.tree.types.pointee(a), self.tree.types.pointee(b)) {
            (Some(_), None) if b.is_integer() => (left, right),
            (None, Some(_)) if a.is_integer() && operator == Kind::Plus => (right, left),
            (Some(x), Some(y))
                if operator == Kind::Minus
                    && (x.space().holds(y.space()) || y.space().holds(x.space()))
                    && self.are_compatible(x.ty, y.ty) =>
            {
                self.check_stride(a, pos)?;
                return Ok(Some(self.add(ExprKind::Distance(left, right), Type::LONG, pos)));
            }
            _ => return Ok(None),
        };
        let mut count = self.index(count)?;
        if operator == Kind::Minus {
            count = self.add(ExprKind::Negate(count), Type::LONG, pos);
        }
        self.offset(pointer, count, pos).map(Some)
    }

    fn check_stride(&self, pointer: Type, pos: Pos) -> Result<()> {
        match self.tree.types.pointee(pointer) {
            Some(to) if to.ty != Type::Void => self.require_complete(to.ty, pos),
            _ => Ok(()),
        }
    }

    pub(super) fn offset(&mut self, pointer: ExprId, count: ExprId, pos: Pos) -> Result<ExprId> {
        self.check_stride(self.ty(pointer), pos)?;
        Ok(self.add(ExprKind::Offset(pointer, count), self.ty(pointer), pos))
    }

    pub fn comma(&mut self, left: ExprId, right: ExprId, pos: Pos) -> Result<ExprId> {
        let (left, right) = (self.discarded(left)?, self.value(right)?);
        Ok(self.add(ExprKind::Comma(left, right), self.ty(right), pos))
    }

    /// `condition ? then : otherwise`.
    pub fn choose(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
        let (a, b) = (self.ty(then), self.ty(otherwise));
        if self.ty(condition).is_vector() {
            return self.choose_lanes(condition, then, otherwise, pos);
        }
        let condition = self.condition(condition)?;
        let arms = match (a, b) {
            (Type::Void, _) | (_, Type::Void) => {
                Some((self.convert(then, Type::Void), self.convert(otherwise, Type::Void)))
            }
            _ if a.is_numeric() && b.is_numeric() => self.balance(then, otherwise)?,
            _ if a == b => Some((then, otherwise)),
            _ => self
                .balance_pointers(then, otherwise, pos)
                .filter(|_| a.is_pointer() || b.is_pointer()),
        };
        let Some((then, otherwise)) = arms else { return self.bad_operands("?:", a, b, pos) };
        Ok(self.add(ExprKind::Choose(condition, then, otherwise), self.ty(then), pos))
    }

    fn choose_lanes(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let condition = self.value(condition)?;
        let (mask, a, b) = (self.ty(condition), self.ty(then), self.ty(otherwise));
        let arms = match std::cmp::max_by_key(a, b, |&ty| rank(ty)).element() {
            Some(element) if a.is_arithmetic() && b.is_arithmetic() => {
                let ty = Type::vector(element, mask.lanes());
                Some((self.convert(then, ty), self.convert(otherwise, ty)))
            }
            _ => self.balance(then, otherwise)?,
        };
        let Some((then, otherwise)) = arms else { return self.bad_operands("?:", a, b, pos) };
        let ty = self.ty(then);
        if mask.is_float() || truth_of(mask) != truth_of(ty) {
            return self.error(
                pos,
                format_args!(
                    "{} cannot choose between the components of {}",
                    self.show(mask),
                    self.show(ty)
                ),
            );
        }
        let condition = self.convert(condition, truth_of(ty));
        Ok(self.add(ExprKind::Choose(condition, then, otherwise), ty, pos))
    }
}

fn comparison(operator: Kind) -> Option<Comparison> {
    Some(match operator {
        Kind::EqualEqual => Comparison::Eq,
        Kind::NotEqual => Comparison::Ne,
        Kind::Less => Comparison::Lt,
        Kind::LessEqual => Comparison::Le,
        Kind::Greater => Comparison::Gt,
        Kind::GreaterEqual => Comparison::Ge,
        _ => return None,
    })
}
