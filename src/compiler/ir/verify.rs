//! Checks that a function is well-formed: types agree, and definitions dominate their uses.

use super::{Atomic, Binary, Block, Cast, Cfg, Collective, Compare, Exit, Function, Op, Scalar};
use super::{Stored, Type, Unary, Value};
use cranelift_entity::SecondaryMap;

/// The first fault in the reachable blocks, with the function's text.
pub fn verify(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &cfg.order {
        check_block(function, &cfg, block, &mut homes)
            .map_err(|fault| format!("in {block}: {fault}\n{function}"))?;
    }
    Ok(())
}

fn check_block(
    function: &Function,
    cfg: &Cfg,
    block: Block,
    homes: &mut SecondaryMap<Value, Option<Block>>,
) -> Result<(), String> {
    let available = |homes: &SecondaryMap<Value, Option<Block>>, value: Value| {
        let defined = homes[value].is_some_and(|home| cfg.dominates(home, block));
        match defined || function[value].op.is_constant() {
            true => Ok(()),
            false => Err(format!("{value} is used where its definition does not dominate")),
        }
    };
    let data = &function[block];
    for &value in data.params.iter().chain(&data.insts) {
        let inst = &function[value];
        inst.args.iter().try_for_each(|&arg| available(homes, arg))?;
        if homes[value].replace(block).is_some() {
            return Err(format!("{value} is defined twice"));
        }
        if !is_well_typed(inst.op, inst.ty, &function.types_of(&inst.args)) {
            return Err(format!("{value} has operands or a result of the wrong type"));
        }
    }
    data.exit.uses().try_for_each(|value| available(homes, value))?;
    let expected = match data.exit {
        Exit::Open => return Err("the block has no exit".into()),
        Exit::Jump(_) => Type::VOID,
        Exit::Branch(..) => Type::BOOL,
        Exit::Return(_) => function.result,
    };
    if data.exit.operand().map_or(Type::VOID, |value| function[value].ty) != expected {
        return Err(format!("the exit takes {expected}"));
    }
    for edge in data.exit.edges() {
        let fits = function.types_of(&edge.args) == function.types_of(&function[edge.to].params);
        if !fits || edge.to == function.entry() {
            return Err(format!("the edge to {} does not fit its target", edge.to));
        }
    }
    Ok(())
}

fn is_well_typed(op: Op, ty: Type, args: &[Type]) -> bool {
    let all_alike = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let is_mask_for = |rest: &[Type], of: Type| {
        rest.is_empty() || rest == [of.with_scalar(Scalar::Bool)] || rest == [of.as_integer()]
    };
    let is_storable = |stored: Stored, of: Type| {
        of.scalar == Scalar::I32 || (stored == Stored::Whole && of.scalar != Scalar::Bool)
    };
    let pointer = Type::POINTER;
    match (op, args) {
        (Op::Param, []) => !ty.is_void(),
        (Op::Unary(op), _) => {
            let counts_bits = matches!(op, Unary::Clz | Unary::Ctz | Unary::Popcount);
            all_alike(1) && if counts_bits { ty.scalar.is_integer() } else { ty.scalar.is_float() }
        }
        (Op::Binary(op), _) => all_alike(2) && binary_takes(op, ty.scalar),
        (Op::Compare(op), &[a, b]) => {
            let of_floats = matches!(op, Compare::FEq | Compare::FNe | Compare::FLt | Compare::FLe);
            let fits = if of_floats { a.scalar.is_float() } else { a.scalar.is_integer() };
            a == b && fits && ty == a.with_scalar(Scalar::Bool)
        }
        (Op::Cast(op), &[a]) => a.lanes == ty.lanes && cast_takes(op, a.scalar, ty.scalar),
        (Op::Fma | Op::Mad, _) => all_alike(3) && ty.scalar.is_float(),
        (Op::Select, &[condition, a, b]) => {
            (condition == Type::BOOL || is_mask_for(&[condition], ty)) && a == ty && b == ty
        }
        (Op::Splat, &[a]) => a == ty.element(),
        (Op::Build, _) => args.len() == ty.lanes.into() && args.iter().all(|&a| a == ty.element()),
        (Op::Extract(lane), &[a]) => lane < a.lanes && ty == a.element(),
        (Op::Insert(lane), &[a, b]) => lane < a.lanes && a == ty && b == ty.element(),
        (Op::Shuffle(picks), &[a, b]) => {
            a == b && a.element() == ty.element() && picks.iter().all(|&pick| pick < 2 * a.lanes)
        }
        (Op::MaskBits, &[a]) => ty == Type::I32 && a.is_vector(),
        (Op::Mask(_), &[a, b]) => a == b && ty == a.as_integer(),
        (Op::Blend, &[mask, a, b]) => mask == ty.as_integer() && a == ty && b == ty,
        (Op::Recast, &[a]) => a.bytes() == ty.bytes(),
        (Op::Convert(op), &[a]) => cast_takes(op, a.scalar, ty.scalar),
        (Op::MulHalves { .. }, _) => all_alike(2) && ty.scalar == Scalar::I64,
        (Op::MulShorts, _) => all_alike(2) && ty.scalar == Scalar::I32,
        (Op::Packed(..), _) => {
            args.iter().chain([&ty]).all(|it| it.is_vector() && it.scalar == Scalar::I32)
        }
        (Op::SumBytes, _) => all_alike(1) && ty.scalar.is_integer(),
        (Op::PtrAdd, _) => all_alike(2) && ty.scalar == Scalar::I64,
        (Op::SlotAddress(_) | Op::Address(_) | Op::Query(..), []) => ty == Type::I64,
        (Op::Load(access), [address, mask @ ..]) => {
            *address == pointer && is_storable(access.stored, ty) && is_mask_for(mask, ty)
        }
        (Op::Store(access), [address, value, mask @ ..]) => {
            *address == pointer && is_storable(access.stored, *value) && is_mask_for(mask, *value)
        }
        (Op::Gather(..), &[base, indices, mask]) => {
            base == pointer && indices.lanes >= ty.lanes && is_mask_for(&[mask], ty)
        }
        (Op::Atomic(op, _), [address, operands @ ..]) => {
            let count = if op == Atomic::CompareExchange { 2 } else { 1 };
            *address == pointer && ty.scalar.is_integer() && operands == &[ty; 2][..count]
        }
        (Op::Prefetch, &[address]) => address == pointer,
        (Op::Fence | Op::Barrier | Op::SubGroup(Collective::Barrier), []) => ty.is_void(),
        (Op::SubGroup(Collective::Ballot), [Type::BOOL]) => ty == Type::I32,
        (Op::SubGroup(Collective::Pick), &[a, Type::I32]) => a == ty && !ty.is_vector(),
        (Op::SubGroup(Collective::Reduce(op, _) | Collective::Scan { op, .. }), _) => {
            all_alike(2) && binary_takes(op, ty.scalar) && !ty.is_vector()
        }
        (Op::Peek, &[address]) => address == pointer && !ty.is_vector(),
        (Op::Permute | Op::PickBytes, &[a, indices]) => a == ty && indices == ty.as_integer(),
        (Op::Call(_), _) => args.iter().all(|arg| !arg.is_void()),
        (Op::Service(_), _) => args.iter().all(|&arg| arg == Type::I64),
        _ => false,
    }
}

fn binary_takes(op: Binary, scalar: Scalar) -> bool {
    use Binary::*;
    match op {
        And | Or | Xor => !scalar.is_float(),
        FAdd | FSub | FMul | FDiv | FMin | FMax => scalar.is_float(),
        _ => scalar.is_integer(),
    }
}

fn cast_takes(op: Cast, from: Scalar, to: Scalar) -> bool {
    use Scalar::*;
    match op {
        Cast::Narrow => (from, to) == (I64, I32),
        Cast::SExt | Cast::ZExt | Cast::IndexExt => (from, to) == (I32, I64),
        Cast::Bits => from != to && from.bits() == to.bits(),
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_integer() && to.is_float(),
        Cast::FloatToSigned => from.is_float() && to.is_integer(),
        Cast::FloatToFloat => from != to && from.is_float() && to.is_float(),
        Cast::HalfToFloat => (from, to) == (I32, F32),
        Cast::FloatToHalf => (from, to) == (F32, I32),
    }
}
