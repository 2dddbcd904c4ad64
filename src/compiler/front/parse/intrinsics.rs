//! Expressions that look like calls, but have types among their operands.

use super::Parser;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::token::{Keyword, Kind};
use crate::compiler::front::tree::{ExprId, ExprKind};
use crate::compiler::front::types::{Qualified, Type};

#[derive(Clone, Copy)]
enum Intrinsic {
    AsType,
    ConvertVector,
    OffsetOf,
    TypesCompatible,
    ChooseExpression,
}

impl Intrinsic {
    fn named(name: &[u8]) -> Option<Self> {
        Some(match name.strip_prefix(b"__builtin_")? {
            b"astype" => Self::AsType,
            b"convertvector" => Self::ConvertVector,
            b"offsetof" => Self::OffsetOf,
            b"types_compatible_p" => Self::TypesCompatible,
            b"choose_expr" => Self::ChooseExpression,
            _ => return None,
        })
    }
}

pub fn is_intrinsic(name: &str) -> bool {
    Intrinsic::named(name.as_bytes()).is_some()
}

impl Parser<'_, '_> {
    /// Reads one, if the next identifier names it.
    pub(super) fn intrinsic(&mut self) -> Option<Result<ExprId>> {
        let intrinsic = Intrinsic::named(self.check.cx.names.bytes(self.peek().name))?;
        let pos = self.advance().pos;
        Some(self.bracketed(|this| match intrinsic {
            Intrinsic::AsType => {
                let (operand, to) = (this.assignment()?, this.after_comma(Self::type_name)?);
                this.check.reinterpret(operand, to.ty, pos)
            }
            Intrinsic::ConvertVector => {
                let (operand, to) = (this.assignment()?, this.after_comma(Self::type_name)?);
                this.check.convert_lanes(operand, to.ty, pos)
            }
            Intrinsic::OffsetOf => {
                let (record, name) = (this.type_name()?, this.after_comma(Self::identifier)?);
                let pointer = this.check.pointer_to(record, pos)?;
                let null = this.check.add(ExprKind::Zero, pointer, pos);
                let whole = this.check.deref(null, pos)?;
                let member = this.check.member(whole, name, pos).and_then(|it| this.postfix(it))?;
                let address = this.check.address(member, pos)?;
                this.check.cast(address, Type::ULONG, pos)
            }
            Intrinsic::TypesCompatible => {
                let (a, b) = (this.type_name()?, this.after_comma(Self::type_name)?);
                Ok(this.check.int(Type::INT, this.check.are_compatible(a.ty, b.ty).into(), pos))
            }
            Intrinsic::ChooseExpression => {
                let holds = this.integer_constant("this condition")? != 0;
                let (a, b) =
                    (this.after_comma(Self::assignment)?, this.after_comma(Self::assignment)?);
                Ok(if holds { a } else { b })
            }
        }))
    }

    fn after_comma<T>(&mut self, operand: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::Comma)?;
        operand(self)
    }

    /// The inside of `_Generic(operand, (type | 'default') ':' expression, ...)`.
    pub(super) fn generic_selection(&mut self) -> Result<ExprId> {
        let pos = self.pos();
        let operand = self.assignment().and_then(|operand| self.check.value(operand))?;
        let ty = self.check.ty(operand);
        let (mut matched, mut default) = (None, None);
        while self.eat(Kind::Comma) {
            let label =
                if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Kind::Colon)?;
            let choice = Some(self.assignment()?);
            match label {
                None => default = choice,
                Some(label) if label == Qualified::from(ty) => matched = choice,
                Some(_) => {}
            }
        }
        match matched.or(default) {
            Some(choice) => Ok(choice),
            None => self
                .check
                .error(pos, format_args!("no choice is given for {}", self.check.show(ty))),
        }
    }
}
