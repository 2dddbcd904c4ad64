//! `__attribute__((...))`. Unknown attributes are skipped.

use super::Parser;
use crate::compiler::front::check::Attributes;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_ALIGNMENT;
use crate::compiler::front::token::{Keyword, Kind};
use crate::compiler::front::types::Type;
use crate::compiler::ir::Unroll;

/// What `aligned` without an operand asks for: that of `double16`.
const LARGEST_NATURAL_ALIGNMENT: u32 = 128;

#[derive(Clone, Copy)]
enum Attribute {
    Packed,
    Aligned,
    AlwaysInline,
    Overloadable,
    UnrollHint,
    VectorType,
    RequiredSize,
    SizeHint,
    TypeHint,
    /// Accepted, and without effect on a CPU.
    Inert,
}

impl Attribute {
    fn named(name: &str) -> Option<Self> {
        let bare = name.strip_prefix("__").and_then(|name| name.strip_suffix("__"));
        Some(match bare.unwrap_or(name) {
            "packed" => Self::Packed,
            "aligned" => Self::Aligned,
            "always_inline" => Self::AlwaysInline,
            "overloadable" => Self::Overloadable,
            "opencl_unroll_hint" => Self::UnrollHint,
            "ext_vector_type" => Self::VectorType,
            "reqd_work_group_size" => Self::RequiredSize,
            "work_group_size_hint" => Self::SizeHint,
            "vec_type_hint" => Self::TypeHint,
            "noinline" | "unused" | "used" | "const" | "pure" | "endian" | "nosvm"
            | "fallthrough" => Self::Inert,
            _ => return None,
        })
    }
}

pub fn is_attribute(name: &str) -> bool {
    Attribute::named(name).is_some()
}

impl Parser<'_, '_> {
    /// `('__attribute__' '((' attribute? (',' attribute?)* '))')*`
    pub(super) fn attributes(&mut self, found: &mut Attributes) -> Result<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.expect(Kind::OpenParen)?;
            self.bracketed(|this| {
                loop {
                    if matches!(this.kind(), Kind::Identifier | Kind::Keyword(_)) {
                        this.attribute(found)?;
                    }
                    if !this.eat(Kind::Comma) {
                        return Ok(());
                    }
                }
            })?;
            self.expect(Kind::CloseParen)?;
        }
        Ok(())
    }

    fn attribute(&mut self, found: &mut Attributes) -> Result<()> {
        let token = self.advance();
        let has_operands = self.kind() == Kind::OpenParen;
        match Attribute::named(&self.check.cx.names.text(token.name)).unwrap_or(Attribute::Inert) {
            Attribute::Packed => found.packed = true,
            Attribute::AlwaysInline => found.always_inline = true,
            Attribute::Overloadable => found.overloadable = true,
            Attribute::Aligned => {
                let align = if has_operands {
                    self.bracketed(Self::alignment)?
                } else {
                    LARGEST_NATURAL_ALIGNMENT
                };
                found.align = found.align.max(align);
            }
            Attribute::UnrollHint => {
                let count = has_operands
                    .then(|| self.bracketed(|this| this.positive("an unroll count")))
                    .transpose()?;
                found.unroll = Some(if count == Some(1) { Unroll::Never } else { Unroll::Wanted });
            }
            Attribute::VectorType => match self
                .bracketed(|this| this.positive("a vector's length"))?
            {
                lanes @ (2 | 3 | 4 | 8 | 16) => found.vector_lanes = Some(lanes as u8),
                _ => {
                    return self.check.error(token.pos, "a vector has 2, 3, 4, 8 or 16 components");
                }
            },
            Attribute::RequiredSize => {
                found.hints.required_size = Some(self.bracketed(Self::group_size)?)
            }
            Attribute::SizeHint => {
                found.hints.likely_size = Some(self.bracketed(Self::group_size)?)
            }
            Attribute::TypeHint => match self.bracketed(Self::type_name)?.ty {
                ty @ Type::Number(_) => found.hints.vector_type = Some(ty),
                _ => return self.check.error(token.pos, "this hint takes a scalar or vector type"),
            },
            Attribute::Inert if has_operands => match self.closing_bracket(self.at) {
                Some(close) => self.at = close + 1,
                None => return self.check.error(self.pos(), "this bracket is never closed"),
            },
            Attribute::Inert => {}
        }
        Ok(())
    }

    fn positive(&mut self, what: &str) -> Result<u32> {
        let pos = self.pos();
        match u32::try_from(self.integer_constant(what)?) {
            Ok(number @ 1..) => Ok(number),
            _ => self.check.error(pos, format_args!("{what} must be positive and fit 32 bits")),
        }
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        let pos = self.pos();
        match self.positive("an alignment")? {
            align if align.is_power_of_two() && align <= MAX_ALIGNMENT => Ok(align),
            _ => self.check.error(
                pos,
                format_args!("an alignment must be a power of two, at most {MAX_ALIGNMENT}"),
            ),
        }
    }

    fn group_size(&mut self) -> Result<[u32; 3]> {
        let mut size = [0; 3];
        for (dimension, length) in size.iter_mut().enumerate() {
            if dimension > 0 {
                self.expect(Kind::Comma)?;
            }
            *length = self.positive("a work-group size")?;
        }
        Ok(size)
    }
}
