//! Calls to the program's own functions, made as OpenCL C makes them so that units of both kinds
//! link: an aggregate goes by the address of private memory that the callee leaves alone, and an
//! aggregate result through a pointer before the other parameters.

use super::{Lowering, Typed};
use crate::compiler::ir::{self, Args, Builder, Inlining, Location, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::declarations::Function;
use crate::compiler::spirv::decorations::Flag;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::{Id, Operands};

pub fn signature(function: &Function) -> Builder {
    let result = function.signature.result;
    let hidden = result.is_aggregate().then_some(ir::Type::POINTER);
    let params = function.signature.params.iter().map(|ty| ty.carried().0);
    let params: Vec<_> = hidden.into_iter().chain(params).collect();
    let mut builder = Builder::new(function.symbol.clone(), &params, returned(result));
    if function.is_always_inlined {
        builder.function.inlining = Inlining::Always;
    }
    builder
}

fn returned(result: Type) -> ir::Type {
    if result.is_aggregate() { ir::Type::VOID } else { result.carried().0 }
}

impl Lowering<'_, '_> {
    /// Gives where an aggregate result goes.
    pub(super) fn receive_params(&mut self, function: &Function) -> Result<Option<Value>> {
        let mut passed = self.builder.params().into_iter();
        let result = if function.signature.result.is_aggregate() { passed.next() } else { None };
        for ((&id, &ty), value) in
            function.params.iter().zip(&function.signature.params).zip(passed)
        {
            let mut value = self.arrived(value, ty);
            let decorated = self.cx.decorations.of(id);
            if decorated.is(Flag::ByValue) && !decorated.is(Flag::Unwritten) {
                let align = decorated.alignment;
                let (original, pointee) = self.pointed_to(Typed { value, ty })?;
                require!(original.is_private(), "only private memory can be passed by value");
                let copy = self.temporary(pointee, align);
                self.copy(copy, original, pointee)?;
                value = copy.address;
            }
            self.define(id, Typed { value, ty })?;
        }
        Ok(result)
    }

    /// Returns from `function` with the value `id`.
    pub(super) fn give(&mut self, function: &Function, result: Option<Value>, id: Id) -> Result {
        let ty = function.signature.result;
        let typed = Typed { value: self.value(id, ty)?, ty };
        let value = match result {
            Some(address) => self
                .store(Location::private(address, self.cx.types.align(ty)), typed)
                .map(|()| None)?,
            None => Some(self.sent(typed, function.id)?),
        };
        self.builder.ret(value);
        Ok(())
    }

    pub(super) fn call(&mut self, ty: Type, mut operands: Operands) -> Result<Value> {
        let callee = self.cx.function(operands.word()?)?;
        callee.signature.result.expect(ty)?;
        let count = callee.params.len();
        require!(operands.rest().len() == count, "the function takes {count} arguments");
        let result = ty.is_aggregate().then(|| self.temporary(ty, None).address);
        let mut args: Args = result.into_iter().collect();
        let params = callee.params.iter().zip(&callee.signature.params);
        for ((&param, &ty), &arg) in params.zip(operands.rest()) {
            let value = self.value(arg, ty)?;
            args.push(self.sent(Typed { value, ty }, param)?);
        }
        let value = self.builder.call(&callee.symbol, returned(ty), &args);
        self.callees.push(callee);
        Ok(result.unwrap_or_else(|| self.arrived(value, ty)))
    }

    /// A value as it is passed for the parameter, or returned by the function, `declared`.
    fn sent(&mut self, typed: Typed, declared: Id) -> Result<Value> {
        match typed.ty {
            Type::Aggregate(_) if !self.home(typed).is_private() => self.spill(typed),
            Type::Number(_) if self.cx.decorations.of(declared).is(Flag::SignExtended) => {
                Ok(self.extend(typed, true))
            }
            _ => Ok(self.pack(typed)),
        }
    }

    fn arrived(&mut self, value: Value, ty: Type) -> Value {
        let value = self.builder.wrap(value, ty.carried().1);
        self.unpack(value, ty)
    }
}
