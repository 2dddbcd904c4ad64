//! Evaluates the expression of an `#if`, in 64-bit arithmetic.

use super::Preprocessor;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::literals::{self, Integer};
use crate::compiler::front::token::{Kind, Token};
use crate::compiler::front::{check, parse, predeclared};

/// The operators that ask about the compiler.
pub const QUERIES: &[&str] =
    &["__has_include", "__has_builtin", "__has_attribute", "__has_feature", "__has_extension"];

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn signed(number: impl Into<i64>) -> Self {
        Self { bits: number.into() as u64, is_unsigned: false }
    }
}

/// The expanded line, from the token that comes next.
type Rest<'a> = &'a [Token];

impl Preprocessor<'_, '_> {
    pub(super) fn evaluate(&mut self, line: &[Token]) -> Result<bool> {
        self.pending.extend(line.iter().rev());
        let mut tokens = Vec::with_capacity(line.len());
        while tokens.last().is_none_or(|last: &Token| last.kind != Kind::End) {
            let token = self.next_expanded()?;
            tokens.push(self.answer(token)?);
        }
        let mut rest = &tokens[..];
        let value = self.choice(&mut rest, true)?;
        self.expect(&mut rest, Kind::End, "an operator")?;
        Ok(value.bits != 0)
    }

    /// Replaces `defined` or a query, with its operand, by 0 or 1.
    fn answer(&mut self, token: Token) -> Result<Token> {
        let name = self.cx.names.bytes(token.name);
        let query = QUERIES.iter().find(|query| query.as_bytes() == name);
        if query.is_none() && name != b"defined" {
            return Ok(token);
        }
        let mut operand = vec![self.next_raw()?];
        if operand[0].kind == Kind::OpenParen {
            operand.clear();
            while operand.last().is_none_or(|it| !matches!(it.kind, Kind::CloseParen | Kind::End)) {
                operand.push(self.next_raw()?);
            }
        }
        let (first, last) = (operand[0], operand[operand.len() - 1]);
        let is_header = query == Some(&"__has_include");
        if last.kind == Kind::End
            || !is_header && (first.kind != Kind::Identifier || operand.len() > 2)
        {
            return self.cx.log.fatal(token.pos, "this operator takes one name");
        }
        let name = self.cx.names.text(first.name);
        let holds = match query.copied() {
            None => self.is_defined(first.name),
            Some("__has_include") => {
                let expanded = [self.expand_all(&operand, token.pos)?, vec![last]].concat();
                match self.file_name(&expanded) {
                    Ok(wanted) => self.find(&wanted, token.pos)?.is_some(),
                    Err(_) => false,
                }
            }
            Some("__has_builtin") => parse::is_intrinsic(&name) || check::is_intrinsic(&name),
            Some("__has_attribute") => parse::is_attribute(&name),
            Some(_) => matches!(
                &*name,
                "c_alignas"
                    | "c_alignof"
                    | "c_generic_selections"
                    | "c_static_assert"
                    | "attribute_overloadable"
            ),
        };
        let name = self.cx.names.intern(if holds { b"1" } else { b"0" });
        Ok(Token::new(Kind::Number, name, token.pos))
    }

    fn expect(&self, rest: &mut Rest, kind: Kind, what: &str) -> Result<()> {
        if rest[0].kind != kind {
            return self.expected(what, rest[0]);
        }
        *rest = &rest[1..];
        Ok(())
    }

    /// `operation ('?' choice ':' choice)?`. Division by zero is an error only where `is_live`.
    fn choice(&mut self, rest: &mut Rest, is_live: bool) -> Result<Value> {
        let condition = self.operation(rest, 1, is_live)?;
        if rest[0].kind != Kind::Question {
            return Ok(condition);
        }
        *rest = &rest[1..];
        let holds = condition.bits != 0;
        self.nested(rest[0].pos, |this| {
            let then = this.choice(rest, is_live && holds)?;
            this.expect(rest, Kind::Colon, "':'")?;
            let otherwise = this.choice(rest, is_live && !holds)?;
            let bits = if holds { then.bits } else { otherwise.bits };
            Ok(Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
        })
    }

    fn operation(&mut self, rest: &mut Rest, least: u8, is_live: bool) -> Result<Value> {
        let mut left = self.operand(rest, is_live)?;
        while rest[0].kind.precedence() >= least {
            let operator = rest[0];
            *rest = &rest[1..];
            let is_decided =
                matches!((operator.kind, left.bits), (Kind::AmpAmp, 0) | (Kind::PipePipe, 1..));
            let right =
                self.operation(rest, operator.kind.precedence() + 1, is_live && !is_decided)?;
            if is_live && right.bits == 0 && matches!(operator.kind, Kind::Slash | Kind::Percent) {
                return self.cx.log.error(operator.pos, "division by zero in #if");
            }
            left = apply(operator.kind, left, right);
        }
        Ok(left)
    }

    fn operand(&mut self, rest: &mut Rest, is_live: bool) -> Result<Value> {
        let token = rest[0];
        *rest = &rest[1..];
        let spelling = self.cx.names.bytes(token.name);
        let literal = match token.kind {
            Kind::Number => Integer::parse(spelling)
                .map(|it| Value { bits: it.value, is_unsigned: it.is_unsigned }),
            Kind::Character => literals::character(spelling).map(Value::signed),
            Kind::Identifier => {
                let constant = predeclared::integer(&self.cx.names.text(token.name));
                Ok(Value::signed(constant.unwrap_or(0)))
            }
            Kind::OpenParen => {
                let value = self.nested(token.pos, |this| this.choice(rest, is_live))?;
                self.expect(rest, Kind::CloseParen, "')'")?;
                Ok(value)
            }
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let value = self.nested(token.pos, |this| this.operand(rest, is_live))?;
                Ok(match token.kind {
                    Kind::Minus => Value { bits: value.bits.wrapping_neg(), ..value },
                    Kind::Tilde => Value { bits: !value.bits, ..value },
                    Kind::Bang => Value::signed(value.bits == 0),
                    _ => value,
                })
            }
            _ => return self.expected("a value", token),
        };
        literal.or_else(|problem| self.cx.log.error(token.pos, problem))
    }
}

fn apply(operator: Kind, left: Value, right: Value) -> Value {
    let is_shift = matches!(operator, Kind::Shl | Kind::Shr);
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !is_shift);
    let widen = |bits: u64| if is_unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (a, b) = (widen(left.bits), widen(right.bits));
    let result = match operator {
        Kind::Plus => a + b,
        Kind::Minus => a - b,
        Kind::Star => a.wrapping_mul(b),
        Kind::Slash => a.checked_div(b).unwrap_or(0),
        Kind::Percent => a.checked_rem(b).unwrap_or(0),
        Kind::Amp => a & b,
        Kind::Pipe => a | b,
        Kind::Caret => a ^ b,
        Kind::Shl => a << right.bits.min(64),
        Kind::Shr => a >> right.bits.min(64),
        _ => {
            return Value::signed(match operator {
                Kind::Less => a < b,
                Kind::Greater => a > b,
                Kind::LessEqual => a <= b,
                Kind::GreaterEqual => a >= b,
                Kind::EqualEqual => a == b,
                Kind::NotEqual => a != b,
                Kind::AmpAmp => a != 0 && b != 0,
                _ => a != 0 || b != 0,
            });
        }
    };
    Value { bits: result as u64, is_unsigned }
}
