//! Describes the module's entry points for the host.

use super::declarations::Function;
use super::decorations::Flag;
use super::types::Type;
use super::words::{Id, Inst, Operands};
use super::{Context, Result};
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::builtins::{Element, Number};
use crate::compiler::ir::Space;
use crate::compiler::program::{ImageKind, Kernel, Param, ParamKind};
use rustc_hash::FxHashMap;
use spirv::{ExecutionMode, ExecutionModel, Op};
use std::rc::Rc;
use std::sync::Arc;

/// What a kernel's execution modes ask of its work-groups.
#[derive(Clone, Copy, Default)]
struct Demands {
    size: Option<[usize; 3]>,
    sub_groups: Option<usize>,
}

impl<'m> Context<'m> {
    /// Gives the kernels' functions.
    pub(super) fn describe_kernels(
        &mut self,
        insts: &[Inst],
        uniform_groups: bool,
    ) -> Result<Vec<Rc<Function<'m>>>> {
        let mut demands = FxHashMap::<Id, Demands>::default();
        let is_mode = |inst: &&Inst| matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId);
        for inst in insts.iter().filter(is_mode) {
            inst.read(|mut operands| {
                self.demand(demands.entry(operands.word()?).or_default(), operands)
            })?;
        }
        let mut describe = |mut operands: Operands| {
            let model = operands.choice(ExecutionModel::from_u32)?;
            require!(model == ExecutionModel::Kernel, "OpenCL has no execution model {model:?}");
            let (function, name) = (self.function(operands.word()?)?, operands.text()?);
            require!(function.signature.result == Type::Void, "a kernel must return nothing");
            require!(!function.body.is_empty(), "a kernel must have a body");
            let params = function.params.iter().zip(&function.signature.params);
            let params: Vec<_> =
                params.map(|(&id, &ty)| self.describe(id, ty)).collect::<Result<_>>()?;
            self.spend(
                params.iter().map(|param| 1 + param.name.len() + param.type_name.len()).sum(),
            )?;
            let Demands { size, sub_groups } =
                demands.get(&function.id).copied().unwrap_or_default();
            self.output.kernels.push(Arc::new(Kernel {
                name,
                symbol: function.symbol.clone(),
                params,
                required_size: size,
                required_sub_groups: sub_groups,
                attributes: String::new(),
                uniform_groups,
            }));
            Ok(function)
        };
        let entries = insts.iter().filter(|inst| inst.op == Op::EntryPoint);
        entries.map(|inst| inst.read(&mut describe)).collect()
    }

    fn demand(&self, demands: &mut Demands, mut operands: Operands) -> Result {
        use ExecutionMode::*;
        let mode = operands.choice(ExecutionMode::from_u32)?;
        let mut count = || {
            let word = operands.word()?;
            let is_id = matches!(mode, LocalSizeId | SubgroupsPerWorkgroupId);
            let count = if is_id { self.integer_constant(word)? } else { word.into() };
            require!((1..=u32::MAX.into()).contains(&count), "{mode:?} cannot be {count}");
            Ok(count as usize)
        };
        match mode {
            LocalSize | LocalSizeId => demands.size = Some([count()?, count()?, count()?]),
            SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId => demands.sub_groups = Some(count()?),
            SubgroupSize => require!(
                count()? == SUB_GROUP_SIZE.into(),
                "the device's sub-groups have {SUB_GROUP_SIZE} work-items"
            ),
            // Nothing but `mad` is contracted in any case.
            ContractionOff | LocalSizeHint | LocalSizeHintId | VecTypeHint => {}
            other => return Err(format!("the execution mode {other:?} is not supported")),
        }
        Ok(())
    }

    fn describe(&self, id: Id, mut ty: Type) -> Result<Param> {
        let decorated = self.decorations.of(id);
        let is_copied =
            decorated.is(Flag::ByValue) && matches!(ty, Type::Pointer(Space::Private, _));
        if is_copied {
            ty = self.types.pointee(ty)?.1;
        }
        let kind = match (ty, u32::try_from(self.types.size(ty))) {
            (_, Ok(size)) if is_copied || ty.is_aggregate() => {
                ParamKind::Aggregate { size, align: self.types.align(ty) }
            }
            (Type::Number(number), Ok(size)) => {
                ParamKind::Number { size, stored: number.element.stored() }
            }
            (Type::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _), _) => {
                ParamKind::Pointer(space)
            }
            (Type::Image(kind, access), _) => ParamKind::Image(kind, access),
            (Type::Sampler, _) => ParamKind::Sampler,
            (Type::Pipe(access), _) => ParamKind::Pipe(access),
            _ => return Err(format!("a kernel's parameter cannot be {ty}")),
        };
        let is_pointer = matches!(kind, ParamKind::Pointer(_));
        Ok(Param {
            name: decorated.name.as_deref().unwrap_or_default().into(),
            kind,
            type_name: match self.types.pointee(ty) {
                Ok((_, to)) => self.type_name(to) + "*",
                Err(_) => self.type_name(ty),
            },
            is_const: is_pointer
                && (decorated.is(Flag::Unwritten) || kind == ParamKind::Pointer(Space::Constant)),
            is_restrict: is_pointer && decorated.is(Flag::Restrict),
            is_volatile: is_pointer && decorated.is(Flag::Volatile),
        })
    }

    /// As OpenCL C would spell it. The module does not say which integers were unsigned.
    fn type_name(&self, ty: Type) -> String {
        let name = match ty {
            Type::Number(Number { element, lanes }) if element.is_unsigned() => {
                let element = Element::integer(element.bits(), false);
                return Type::Number(Number { element, lanes }).to_string();
            }
            Type::Number(_) | Type::Bool(_) => return ty.to_string(),
            Type::Aggregate(id) if let Some(name) = &self.decorations.of(id).name => {
                return name.replacen('.', " ", 1);
            }
            Type::Image(kind, _) => match kind {
                ImageKind::D1 => "image1d_t",
                ImageKind::D1Buffer => "image1d_buffer_t",
                ImageKind::D1Array => "image1d_array_t",
                ImageKind::D2 => "image2d_t",
                ImageKind::D2Array => "image2d_array_t",
                ImageKind::D3 => "image3d_t",
            },
            Type::Sampler => "sampler_t",
            Type::Pointer(..) => "void*",
            _ => "void",
        };
        name.into()
    }
}
