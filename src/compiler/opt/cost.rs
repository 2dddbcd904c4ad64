//! Rough costs, in simple instructions, for the decisions that trade size or speculation for time.

use crate::compiler::ir::{Binary, Block, Cast, Function, Op, Unary, Value};

pub fn of(function: &Function, value: Value) -> u32 {
    let inst = &function[value];
    let each = match inst.op {
        Op::SlotAddress(_) | Op::Address(_) | Op::Query(..) | Op::Cast(Cast::Bits) => 0,
        Op::Select if function[inst.args[0]].op.is_constant() => 0,
        Op::Binary(op) if op.is_division() && function.bits(inst.args[1]).is_some() => 5,
        Op::Binary(op) if op.is_division() => 20,
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => 8,
        Op::Atomic(..) | Op::Call(_) | Op::Service(_) => 20,
        Op::SubGroup(_) => 4,
        _ => 1,
    };
    each * u32::from(inst.ty.lanes.div_ceil(4).max(1))
}

pub fn of_blocks(function: &Function, blocks: &[Block]) -> u32 {
    let insts = blocks.iter().flat_map(|&block| &function[block].insts);
    insts.map(|&value| of(function, value)).sum::<u32>() + blocks.len() as u32
}
