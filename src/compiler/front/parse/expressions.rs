//! Expressions, by precedence climbing.

use super::Parser;
use crate::compiler::builtins::Element;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_NESTING;
use crate::compiler::front::literals::{self, Integer};
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Keyword, Kind, Token};
use crate::compiler::front::tree::{ExprId, ExprKind};
use crate::compiler::front::types::{Qualified, Type};
use smallvec::SmallVec;

impl Parser<'_, '_> {
    /// `assignment (',' assignment)*`
    pub(super) fn expression(&mut self) -> Result<ExprId> {
        let mut left = self.assignment()?;
        while self.kind() == Kind::Comma {
            let (pos, right) = (self.advance().pos, self.assignment()?);
            left = self.check.comma(left, right, pos)?;
        }
        Ok(left)
    }

    /// `conditional (assignment-operator assignment)?`
    pub(super) fn assignment(&mut self) -> Result<ExprId> {
        let left = self.conditional()?;
        let Token { kind, pos, .. } = self.peek();
        if kind != Kind::Equal && kind.compounded().is_none() {
            return Ok(left);
        }
        self.advance();
        let right = self.nested(Self::assignment)?;
        match kind.compounded() {
            Some(operator) => self.check.update(left, operator, right, false, pos),
            None => self.check.assign(left, right, pos),
        }
    }

    pub(super) fn integer_constant(&mut self, what: &str) -> Result<i128> {
        let expr = self.conditional()?;
        self.check.integer_constant(expr, what)
    }

    /// `binary ('?' expression? ':' conditional)?`
    fn conditional(&mut self) -> Result<ExprId> {
        let condition = self.binary(1)?;
        let pos = self.pos();
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let (condition, then) = match self.kind() {
            Kind::Colon => self.check.temporary(condition)?,
            _ => (condition, self.nested(Self::expression)?),
        };
        self.expect(Kind::Colon)?;
        let otherwise = self.nested(Self::conditional)?;
        self.check.choose(condition, then, otherwise, pos)
    }

    fn binary(&mut self, least: u8) -> Result<ExprId> {
        let mut left = self.unary()?;
        while self.kind().precedence() >= least {
            let operator = self.advance();
            let right = self.binary(operator.kind.precedence() + 1)?;
            left = self.check.binary(operator.kind, left, right, operator.pos)?;
        }
        Ok(left)
    }

    /// `prefix-operator unary | '(' type ')' unary | postfix`
    fn unary(&mut self) -> Result<ExprId> {
        let Token { kind, pos, .. } = self.peek();
        self.check.check_room(0, pos)?;
        match kind {
            Kind::OpenParen if self.starts_specifiers(self.ahead(1)) => {
                let ty = self.bracketed(Self::type_name)?;
                self.nested(|this| this.after_type(ty, pos))
            }
            Kind::Keyword(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep)) => {
                self.advance();
                self.nested(|this| this.measure(keyword, pos))
            }
            Kind::Plus
            | Kind::Minus
            | Kind::Tilde
            | Kind::Bang
            | Kind::Star
            | Kind::Amp
            | Kind::PlusPlus
            | Kind::MinusMinus
            | Kind::Keyword(Keyword::Extension) => {
                self.advance();
                let operand = self.nested(Self::unary)?;
                match kind {
                    Kind::Star => self.check.deref(operand, pos),
                    Kind::Amp => self.check.address(operand, pos),
                    Kind::PlusPlus | Kind::MinusMinus => self.check.step(operand, kind, false, pos),
                    Kind::Keyword(_) => Ok(operand),
                    _ => self.check.unary(kind, operand, pos),
                }
            }
            _ => self.primary().and_then(|primary| self.postfix(primary)),
        }
    }

    /// The rest of a compound literal, a vector literal or a cast.
    fn after_type(&mut self, ty: Qualified, pos: Pos) -> Result<ExprId> {
        let inside = self.ahead(1);
        let literal = match self.kind() {
            Kind::OpenBrace => {
                let (complete, initializer) = self.initializer(ty.ty)?;
                self.check.compound_literal(Qualified { ty: complete, ..ty }, initializer, pos)?
            }
            Kind::OpenParen
                if ty.ty.is_vector()
                    && inside.kind != Kind::OpenBrace
                    && !self.starts_specifiers(inside) =>
            {
                let parts = self.arguments()?;
                if let [only] = parts[..]
                    && !self.check.ty(only).is_arithmetic()
                    && self.check.ty(only) != ty.ty
                {
                    // No literal can be made of this, so the brackets only group it.
                    return self
                        .postfix(only)
                        .and_then(|operand| self.check.cast(operand, ty.ty, pos));
                }
                self.check.vector_literal(ty.ty, &parts, pos)?
            }
            _ => return self.unary().and_then(|operand| self.check.cast(operand, ty.ty, pos)),
        };
        self.postfix(literal)
    }

    /// The operand of `sizeof`, `_Alignof` or `vec_step`.
    fn measure(&mut self, keyword: Keyword, pos: Pos) -> Result<ExprId> {
        let ty = if self.kind() == Kind::OpenParen && self.starts_specifiers(self.ahead(1)) {
            let ty = self.bracketed(Self::type_name)?;
            match self.kind() {
                Kind::OpenBrace | Kind::OpenParen => {
                    self.after_type(ty, pos).map(|it| self.check.tree[it].ty)?
                }
                _ => ty,
            }
        } else {
            self.unary().map(|operand| self.check.tree[operand].ty)?
        };
        if ty.ty != Type::Void {
            self.check.require_complete(ty.ty, pos)?;
        }
        let types = &self.check.tree.types;
        let (result, number) = match keyword {
            Keyword::Sizeof => (Type::ULONG, types.size(ty.ty)),
            Keyword::Alignof => (Type::ULONG, types.align(ty).into()),
            _ if ty.ty.is_aggregate() => {
                return self.check.error(pos, "'vec_step' takes a scalar or a vector");
            }
            _ => (Type::INT, ty.ty.lanes().next_power_of_two().into()),
        };
        Ok(self.check.int(result, number.into(), pos))
    }

    /// `('[' expression ']' | arguments | '.' name | '->' name | '++' | '--')*`
    pub(super) fn postfix(&mut self, mut base: ExprId) -> Result<ExprId> {
        for _ in 0..MAX_NESTING {
            let Token { kind, pos, .. } = self.peek();
            base = match kind {
                Kind::OpenBracket => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    self.expect(Kind::CloseBracket)?;
                    self.check.subscript(base, index, pos)?
                }
                Kind::OpenParen => {
                    self.arguments().and_then(|mut args| self.check.call(base, &mut args))?
                }
                Kind::Dot | Kind::Arrow => {
                    self.advance();
                    let whole =
                        if kind == Kind::Arrow { self.check.deref(base, pos)? } else { base };
                    let (pos, name) = (self.pos(), self.identifier()?);
                    self.check.member(whole, name, pos)?
                }
                Kind::PlusPlus | Kind::MinusMinus => {
                    self.advance();
                    self.check.step(base, kind, true, pos)?
                }
                _ => return Ok(base),
            };
        }
        self.check.cx.log.past_limit(self.pos(), "the depth of nesting", MAX_NESTING)
    }

    /// `'(' (assignment (',' assignment)*)? ')'`
    fn arguments(&mut self) -> Result<SmallVec<ExprId, 8>> {
        self.bracketed(|this| {
            let mut args = SmallVec::new();
            while args.is_empty() && this.kind() != Kind::CloseParen || this.eat(Kind::Comma) {
                args.push(this.assignment()?);
            }
            Ok(args)
        })
    }

    fn primary(&mut self) -> Result<ExprId> {
        let Token { kind, name, pos, .. } = self.peek();
        match kind {
            Kind::Identifier if let Some(intrinsic) = self.intrinsic() => intrinsic,
            Kind::Identifier => {
                self.advance();
                self.check.name(name, pos)
            }
            Kind::Number | Kind::Character => self.number(),
            Kind::String => self.string().and_then(|text| self.check.string(text, pos)),
            Kind::OpenParen if self.ahead(1).kind == Kind::OpenBrace => {
                self.bracketed(Self::statement_expression)
            }
            Kind::OpenParen => self.bracketed(Self::expression),
            Kind::Keyword(Keyword::Generic) => {
                self.advance();
                self.bracketed(Self::generic_selection)
            }
            Kind::Caret if self.check.cx.options.has_version_2() => self.no_blocks(),
            _ => self.expected("an expression"),
        }
    }

    fn number(&mut self) -> Result<ExprId> {
        let token = self.advance();
        let spelling = self.check.cx.names.bytes(token.name);
        let plain = if self.check.cx.options.single_precision_constants {
            Element::Float
        } else {
            Element::Double
        };
        let literal = match token.kind {
            Kind::Character => {
                literals::character(spelling).map(|value| (Element::Int, (value as u32).into()))
            }
            _ if literals::is_float(spelling) => literals::float(spelling, plain),
            _ => Integer::parse(spelling).map(|integer| (integer.element(), integer.value)),
        };
        let (element, bits) = literal.or_else(|problem| self.check.error(token.pos, problem))?;
        Ok(self.check.add(ExprKind::Const(bits), Type::scalar(element), token.pos))
    }

    /// The bytes of one or more string literals in a row.
    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        if self.kind() != Kind::String {
            return self.expected("a string");
        }
        let mut text = Vec::new();
        while self.kind() == Kind::String {
            let token = self.advance();
            literals::unescape(self.check.cx.names.bytes(token.name), &mut text)
                .or_else(|problem| self.check.error(token.pos, problem))?;
        }
        Ok(text)
    }
}
