//! Declarations of typedefs, variables and functions, and function definitions.

use super::Parser;
use super::declarators::Params;
use super::specifiers::Specifiers;
use crate::compiler::front::check::{Attributes, Declaration, Entity, StorageClass};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::token::{Keyword, Kind};
use crate::compiler::front::tree::Body;
use crate::compiler::front::types::Qualified;

impl Parser<'_, '_> {
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        if self.eat(Kind::Semicolon) || self.static_assertion()? {
            return Ok(());
        }
        self.declaration(Attributes::default())
    }

    /// `specifiers (declarator ('=' initializer)?),* ';'`, or a function's definition.
    pub(super) fn declaration(&mut self, leading: Attributes) -> Result<()> {
        let specifiers = self.specifiers_after(leading)?;
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        let Specifiers { storage, is_inline, is_kernel, .. } = specifiers;
        loop {
            let declared = self.declarator(&specifiers, false)?;
            let (name, pos, ty) = (self.required_name(&declared)?, declared.pos, declared.ty);
            let declaration = Declaration {
                name,
                pos,
                ty,
                storage,
                is_inline,
                is_kernel,
                attributes: declared.attributes,
            };
            match (declared.params, storage) {
                (Some(_), StorageClass::Typedef) => return self.no_function_pointers(pos),
                (Some(params), _)
                    if self.kind() == Kind::OpenBrace && self.check.function.is_none() =>
                {
                    return self.function_definition(&declaration, &params);
                }
                (Some(params), _) => self.prototype(&declaration, &params)?,
                (None, _) if is_kernel || is_inline => {
                    return self.check.error(pos, "only a function can be 'kernel' or 'inline'");
                }
                (None, StorageClass::Typedef) => {
                    let align = Some(declaration.attributes.align)
                        .filter(|&align| align > 0)
                        .unwrap_or(ty.align);
                    self.check.bind(name, Entity::Typedef(Qualified { align, ..ty }), pos)?;
                }
                (None, _) => self.variable(&declaration)?,
            }
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon);
            }
        }
    }

    fn variable(&mut self, declaration: &Declaration) -> Result<()> {
        let id = self.check.declare_variable(declaration)?;
        if !self.eat(Kind::Equal) {
            return self.check.leave_uninitialized(id, declaration.storage, declaration.pos);
        }
        let (ty, initializer) = self.initializer(self.check.tree.variables[id].ty.ty)?;
        self.flow.steps.extend(self.check.initialize(id, ty, initializer, declaration.pos)?);
        Ok(())
    }

    fn prototype(&mut self, declaration: &Declaration, params: &Params) -> Result<()> {
        if params.is_variadic && self.check.cx.names.bytes(declaration.name) == b"printf" {
            return Ok(());
        }
        self.refuse_variadic(declaration, params)?;
        self.check.declare_function(declaration, &params.list).map(drop)
    }

    fn refuse_variadic(&self, declaration: &Declaration, params: &Params) -> Result<()> {
        if params.is_variadic {
            return self.check.error(declaration.pos, "OpenCL C has no functions with '...'");
        }
        Ok(())
    }

    fn function_definition(&mut self, declaration: &Declaration, params: &Params) -> Result<()> {
        self.refuse_variadic(declaration, params)?;
        let id = self.check.declare_function(declaration, &params.list)?;
        let body = self.scoped(|this| {
            let params = this.check.begin_body(id, &params.list, declaration.pos);
            this.function_body().map(|steps| Body { params, steps })
        });
        self.check.function = None;
        self.check.tree.functions[id].body = Some(body?);
        Ok(())
    }

    /// Reads `_Static_assert(constant, "message"?);` if that comes next.
    pub(super) fn static_assertion(&mut self) -> Result<bool> {
        let pos = self.pos();
        if !self.eat_keyword(Keyword::StaticAssert) {
            return Ok(false);
        }
        self.bracketed(|this| {
            let holds = this.integer_constant("an assertion")? != 0;
            let message = if this.eat(Kind::Comma) { this.string()? } else { Vec::new() };
            if !holds {
                let message = String::from_utf8_lossy(&message);
                this.check.cx.log.report(pos, format_args!("static assertion failed: {message}"));
            }
            Ok(())
        })?;
        self.expect(Kind::Semicolon).map(|()| true)
    }
}
