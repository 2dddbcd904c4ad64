//! Declares functions and kernels, and describes each kernel's parameters for the host.

use super::{Checker, Declaration, Entity, StorageClass};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_OVERLOADS;
use crate::compiler::front::names::Name;
use crate::compiler::front::predeclared;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{Function, FunctionId, KernelHints, KernelInfo, VariableId};
use crate::compiler::front::types::{Qualified, Type};
use crate::compiler::ir::{Inlining, Space};
use crate::compiler::program::{Param, ParamKind};

pub struct Parameter {
    pub name: Option<Name>,
    pub pos: Pos,
    /// An array has already become a pointer.
    pub ty: Qualified,
    /// The tag or typedef that its specifiers name, after any keyword that goes with it.
    pub spelling: Option<(&'static str, Name)>,
    /// How many pointers its declarator adds to that.
    pub pointers: usize,
}

impl Checker<'_, '_> {
    pub fn declare_function(
        &mut self,
        declaration: &Declaration,
        params: &[Parameter],
    ) -> Result<FunctionId> {
        let &Declaration { name, pos, ty, storage, is_inline, is_kernel, ref attributes } =
            declaration;
        let _ = self.check_result(declaration);
        let latest = match self.linked.get(&name) {
            Some(&Entity::Function(id)) => Some(id),
            Some(_) => return self.conflict(declaration),
            None => None,
        };
        let types: Vec<_> = params.iter().map(|param| param.ty.ty).collect();
        let functions = &self.tree.functions;
        let has_these = |params: &[Type]| {
            params.len() == types.len()
                && params.iter().zip(&types).all(|(&a, &b)| self.are_compatible(a, b))
        };
        let same = self.overloads_from(latest).find(|&id| has_these(&functions[id].params));
        let overloads =
            attributes.overloadable || latest.is_some_and(|id| functions[id].is_overloadable);
        let id = match same {
            Some(id) if self.are_compatible(functions[id].result, ty.ty) => id,
            None if latest.is_none() || overloads => {
                if self.overloads_from(latest).count() == MAX_OVERLOADS {
                    return self.cx.log.past_limit(pos, "the number of overloads", MAX_OVERLOADS);
                }
                let id = self.tree.functions.push(Function {
                    name,
                    pos,
                    params: types,
                    result: ty.ty,
                    is_static: storage == StorageClass::Static,
                    is_only_inline: true,
                    is_overloadable: attributes.overloadable,
                    overloads: latest,
                    inlining: Inlining::Unstated,
                    kernel: None,
                    body: None,
                });
                self.linked.insert(name, Entity::Function(id));
                id
            }
            _ => return self.conflict(declaration),
        };
        let function = &mut self.tree.functions[id];
        function.is_only_inline &= is_inline && storage != StorageClass::Extern;
        if attributes.always_inline {
            function.inlining = Inlining::Always;
        }
        if is_kernel {
            function.kernel.get_or_insert_default();
        }
        match &mut function.kernel {
            Some(KernelInfo { hints, .. }) => {
                let new = attributes.hints;
                hints.required_size = new.required_size.or(hints.required_size);
                hints.likely_size = new.likely_size.or(hints.likely_size);
                hints.vector_type = new.vector_type.or(hints.vector_type);
            }
            None if attributes.hints == KernelHints::default() => {}
            None => self.cx.log.report(pos, "only a kernel can have work-group or vector hints"),
        }
        self.bind(name, self.linked[&name], pos)?;
        Ok(id)
    }

    pub(super) fn overloads_from(
        &self,
        latest: Option<FunctionId>,
    ) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(latest, |&id| self.tree.functions[id].overloads)
    }

    fn check_result(&self, declaration: &Declaration) -> Result<()> {
        let &Declaration { pos, ty, is_kernel, .. } = declaration;
        let problem = match ty.ty {
            _ if is_kernel && ty.ty != Type::Void => "a kernel must return 'void'",
            _ if is_kernel && declaration.storage == StorageClass::Static => {
                "a kernel cannot be 'static'"
            }
            _ if is_kernel && declaration.attributes.overloadable => {
                "a kernel cannot be overloaded"
            }
            _ if ty.space() != Space::Private => "a function's result cannot have an address space",
            Type::Array(_) | Type::Image(..) => "a function cannot return an array or an image",
            Type::Pipe(..) => "a function cannot return a pipe",
            _ => return Ok(()),
        };
        self.error(pos, problem)
    }

    pub fn check_parameter(&self, param: &Parameter) -> Result<()> {
        match param.ty.ty {
            Type::Void => self.error(param.pos, "a parameter cannot be 'void'"),
            Type::Image(..) | Type::Pipe(..) => Ok(()),
            _ if param.ty.space() != Space::Private => {
                self.error(param.pos, "a parameter itself is private; only what it points to can have another address space")
            }
            _ => Ok(()),
        }
    }

    /// Declares a function's parameters in the scope that was just opened for its body.
    pub fn begin_body(
        &mut self,
        id: FunctionId,
        params: &[Parameter],
        pos: Pos,
    ) -> Vec<VariableId> {
        let Function { name, result, .. } = self.tree.functions[id];
        if self.tree.functions[id].body.is_some() {
            self.cx.log.report(pos, format_args!("{} is already defined", self.quote(name)));
        }
        if result != Type::Void {
            let _ = self.require_complete(result, pos);
        }
        let described = self.tree.functions[id]
            .kernel
            .is_some()
            .then(|| params.iter().filter_map(|param| self.describe(param).ok()).collect());
        let function = &mut self.tree.functions[id];
        function.pos = pos;
        if let (Some(kernel), Some(described)) = (&mut function.kernel, described) {
            kernel.params = described;
        }
        self.function = Some(id);
        let declare = |param: &Parameter| {
            let _ = self.require_complete(param.ty.ty, param.pos);
            let ty = param.ty.in_space(Space::Private);
            let variable = self.new_variable(param.name.unwrap_or_default(), ty, param.pos, false);
            if let Some(name) = param.name {
                let _ = self.bind(name, Entity::Variable(variable), param.pos);
            }
            variable
        };
        params.iter().map(declare).collect()
    }

    fn describe(&self, param: &Parameter) -> Result<Param> {
        let (types, names) = (&self.tree.types, &self.cx.names);
        let Qualified { ty, quals, .. } = param.ty;
        let base = match param.spelling {
            Some((keyword, name)) => format!("{keyword}{}", names.text(name)),
            None => {
                let base =
                    (0..param.pointers).fold(ty, |ty, _| types.pointee(ty).map_or(ty, |to| to.ty));
                types.show(types.packet(base).unwrap_or(base), names)
            }
        };
        let type_name = base + &"*".repeat(param.pointers);
        let size = u32::try_from(types.size(ty)).ok();
        let pointee = types.pointee(ty);
        let kind = match (ty, pointee, size) {
            (_, Some(to), _) if matches!(to.space(), Space::Private | Space::Generic) => {
                return self.error(
                    param.pos,
                    "a kernel's pointer parameter must point to global, constant or local memory",
                );
            }
            (_, Some(to), _) if to.ty.is_pointer() && !self.cx.options.has_version_2() => {
                return self.error(param.pos, "a kernel's parameter cannot point to a pointer");
            }
            (_, Some(to), _) => ParamKind::Pointer(to.space()),
            (Type::Number(_), _, Some(size))
                if predeclared::address_sized(&type_name).is_none() =>
            {
                ParamKind::Number { size, stored: ty.stored() }
            }
            (Type::Record(_), _, Some(size)) => {
                ParamKind::Aggregate { size, align: types.align(param.ty) }
            }
            (Type::Image(kind, access), ..) => ParamKind::Image(kind, access),
            (Type::Pipe(_, access), ..) => ParamKind::Pipe(access),
            (Type::Sampler, ..) => ParamKind::Sampler,
            _ => {
                return self.error(
                    param.pos,
                    format_args!("a kernel's parameter cannot be of type '{type_name}'"),
                );
            }
        };
        Ok(Param {
            name: names.text(param.name.unwrap_or_default()).into(),
            kind,
            type_name,
            is_const: pointee.is_some_and(Qualified::is_read_only),
            is_restrict: pointee.is_some() && quals.is_restrict,
            is_volatile: pointee.is_some_and(|to| to.quals.is_volatile),
        })
    }
}
