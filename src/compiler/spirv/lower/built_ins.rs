//! Calls to the built-in functions by their OpenCL C names, and the built-in variables.

use super::{Lowering, Typed};
use crate::compiler::builtins::{self, Element, Number, Overload, Ty};
use crate::compiler::ir::{self, Args, Compare, Query, Space, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::types::Type;
use spirv::BuiltIn;

/// How an instruction reads its integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// A value with the type that it would have in OpenCL C. A narrow integer is still zero-extended.
#[derive(Clone, Copy)]
pub struct Argument {
    value: Value,
    ty: Ty,
}

impl Sign {
    pub fn applied_to(self, number: Number) -> Number {
        match number.element {
            float if float.is_float() => number,
            integer => Number {
                element: Element::integer(integer.bits(), self == Self::Unsigned),
                ..number
            },
        }
    }
}

/// How far an argument is from a parameter: its sign may differ, and its space may be generic.
fn distance(param: Ty, arg: Ty) -> Option<usize> {
    let of_numbers = |a: Number, b: Number| {
        (Sign::Unsigned.applied_to(a) == Sign::Unsigned.applied_to(b))
            .then_some(usize::from(a != b))
    };
    match (param, arg) {
        (Ty::Number(a), Ty::Number(b)) => of_numbers(a, b),
        (Ty::Pointer { to: a, space, .. }, Ty::Pointer { to: b, space: own, .. }) => {
            of_numbers(a, b)
                .filter(|_| space == own || space == Space::Generic)
                .map(|by_sign| by_sign + usize::from(space != own))
        }
        _ => (param == arg).then_some(0),
    }
}

impl Lowering<'_, '_> {
    pub(super) fn argument(&mut self, typed: Typed, sign: Sign) -> Result<Argument> {
        let ty = match typed.ty {
            Type::Bool(lanes) => Ty::Number(Number { element: Element::Int, lanes }),
            Type::Number(number) => Ty::Number(sign.applied_to(number)),
            Type::Pointer(..) => match self.cx.types.pointee(typed.ty)? {
                (space, Type::Number(to)) => {
                    Ty::Pointer { to: sign.applied_to(to), space, writes: false }
                }
                (_, Type::Event) => Ty::EventPointer,
                (_, other) => return Err(format!("it cannot take a pointer to {other}")),
            },
            Type::Image(kind, access) => Ty::Image(kind, access),
            Type::Sampler => Ty::Sampler,
            Type::Event => Ty::Event,
            Type::Pipe(access) => Ty::Pipe(access),
            Type::Reservation => Ty::Reservation,
            other => return Err(format!("it cannot take {other}")),
        };
        Ok(Argument { value: self.pack(typed), ty })
    }

    /// A pointer to anything, as built-ins take it.
    pub(super) fn untyped(&self, pointer: Typed) -> Result<Argument> {
        let (space, _) = self.cx.types.pointee(pointer.ty)?;
        let to = Number { element: Element::UChar, lanes: 1 };
        Ok(Argument { value: pointer.value, ty: Ty::Pointer { to, space, writes: false } })
    }

    pub(super) fn int(&mut self, number: i64) -> Typed {
        Typed { value: self.builder.int(ir::Type::I32, number), ty: Type::INT }
    }

    /// Calls the overload of `name` that takes `args`, with integers of the given sign if it can.
    pub(super) fn built_in(
        &mut self,
        name: &str,
        sign: Sign,
        args: &[Typed],
        result: Type,
    ) -> Result<Value> {
        let args = args.iter().map(|&arg| self.argument(arg, sign)).collect::<Result<Vec<_>>>()?;
        self.call_built_in(name, &args, result)
    }

    /// An integer result is made as wide as `result`, or compared with zero for a `Bool`.
    pub(super) fn call_built_in(
        &mut self,
        name: &str,
        args: &[Argument],
        result: Type,
    ) -> Result<Value> {
        let mode = self.cx.mode;
        let overloads = self.cx.overloads.entry(name.into());
        let overloads = overloads.or_insert_with(|| builtins::overloads(name, mode).into()).clone();
        let total = |overload: &Overload| -> Option<usize> {
            overload.params.iter().zip(args).map(|(&param, arg)| distance(param, arg.ty)).sum()
        };
        let fitting = overloads.iter().filter(|overload| overload.params.len() == args.len());
        let best = fitting.filter_map(|it| Some((it, total(it)?))).min_by_key(|&(_, total)| total);
        let Some((overload, _)) = best else {
            let types: Vec<_> = args.iter().take(8).map(|arg| arg.ty.to_string()).collect();
            return Err(format!("there is no built-in function {name}({})", types.join(", ")));
        };
        let extended = |(arg, &param): (&Argument, &Ty)| match param {
            Ty::Number(number) => self.builder.wrap(arg.value, number.element.stored()),
            _ => arg.value,
        };
        let values: Args = args.iter().zip(&overload.params).map(extended).collect();
        let symbol = builtins::symbol(name, overload, mode);
        let value = self.builder.call(&symbol, overload.result.lowered(), &values);
        let given = match overload.result {
            _ if result == Type::Void => return Ok(self.nothing()),
            Ty::Number(number) => Type::Number(Sign::Unsigned.applied_to(number)),
            other if other.lowered() == result.lowered() && !result.is_aggregate() => {
                return Ok(value);
            }
            other => return Err(format!("expected {other}, found {result}")),
        };
        let value = self.builder.wrap(value, given.carried().1);
        match result {
            _ if result == given => Ok(value),
            Type::Bool(lanes) if given.integer()?.lanes == lanes => {
                Ok(self.builder.compare_with(Compare::Ne, value, 0))
            }
            _ => self.resize(Typed { value, ty: given }, result, false),
        }
    }

    /// The value of a built-in variable.
    pub(super) fn work_item_fact(&mut self, built_in: BuiltIn, ty: Type) -> Result<Value> {
        let name = match built_in {
            BuiltIn::GlobalInvocationId => return self.in_each_dimension(Query::GlobalId, ty),
            BuiltIn::LocalInvocationId => return self.in_each_dimension(Query::LocalId, ty),
            BuiltIn::WorkgroupId => return self.in_each_dimension(Query::GroupId, ty),
            BuiltIn::GlobalSize => return self.in_each_dimension(Query::GlobalSize, ty),
            BuiltIn::WorkgroupSize => return self.in_each_dimension(Query::LocalSize, ty),
            BuiltIn::EnqueuedWorkgroupSize => {
                return self.in_each_dimension(Query::EnqueuedLocalSize, ty);
            }
            BuiltIn::NumWorkgroups => return self.in_each_dimension(Query::NumGroups, ty),
            BuiltIn::GlobalOffset => return self.in_each_dimension(Query::GlobalOffset, ty),
            BuiltIn::WorkDim => "get_work_dim",
            BuiltIn::GlobalLinearId => "get_global_linear_id",
            BuiltIn::LocalInvocationIndex => "get_local_linear_id",
            BuiltIn::SubgroupSize => "get_sub_group_size",
            BuiltIn::SubgroupMaxSize => "get_max_sub_group_size",
            BuiltIn::NumSubgroups => "get_num_sub_groups",
            BuiltIn::NumEnqueuedSubgroups => "get_enqueued_num_sub_groups",
            BuiltIn::SubgroupId => "get_sub_group_id",
            BuiltIn::SubgroupLocalInvocationId => "get_sub_group_local_id",
            BuiltIn::SubgroupEqMask => "get_sub_group_eq_mask",
            BuiltIn::SubgroupGeMask => "get_sub_group_ge_mask",
            BuiltIn::SubgroupGtMask => "get_sub_group_gt_mask",
            BuiltIn::SubgroupLeMask => "get_sub_group_le_mask",
            BuiltIn::SubgroupLtMask => "get_sub_group_lt_mask",
            other => return Err(format!("OpenCL has no built-in variable {other:?}")),
        };
        ty.integer()?;
        self.call_built_in(name, &[], ty)
    }

    fn in_each_dimension(&mut self, query: Query, ty: Type) -> Result<Value> {
        let lanes = [0, 1, 2].map(|dimension| {
            self.builder.emit(ir::Op::Query(query, dimension), ir::Type::I64, &[])
        });
        let value = self.builder.build(&lanes);
        self.resize(Typed { value, ty: Type::LONG.with_lanes(3) }, ty, false)
    }
}
