//! Turns arithmetic that is written out for each component, as in `y.x += a * x.x; y.y += ...`, back
//! into operations on whole vectors.

use super::copy;
use crate::compiler::ir::{Args, Builder, Function, Op, Scalar, Value};

const DEEPEST: u32 = 4;

pub fn revectorise(function: &mut Function) {
    let is_assembly = |op: Op| matches!(op, Op::Insert(_) | Op::Build);
    if !function.has(is_assembly) {
        return;
    }
    let from = &*function;
    *function = copy::replace(from, |b, value, args| {
        let inst = Some(&from[value]).filter(|inst| is_assembly(inst.op))?;
        let assembled = b.emit(inst.op, inst.ty, args);
        let lanes = b.lanes(assembled);
        Some(as_one(b, &lanes, DEEPEST).unwrap_or(assembled))
    });
}

/// The vector of these lanes, if it can be had without moving any.
fn as_one(b: &mut Builder, lanes: &[Value], depth: u32) -> Option<Value> {
    let first = b.function[lanes[0]].clone();
    let is_alike =
        |&lane: &Value| (b.function[lane].op, b.function[lane].ty) == (first.op, first.ty);
    let is_arithmetic = matches!(first.op, Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Mad)
        && first.ty.scalar != Scalar::Bool;
    if !is_arithmetic || lanes[0] == lanes[1] || !lanes.iter().all(is_alike) {
        let built = b.build(lanes);
        return (b.function[built].op != Op::Build).then_some(built);
    }
    let operand = |at: usize| {
        let column: Args = lanes.iter().map(|&lane| b.function[lane].args[at]).collect();
        as_one(b, &column, depth.checked_sub(1)?)
    };
    let operands: Args = (0..first.args.len()).map(operand).collect::<Option<_>>()?;
    Some(b.emit(first.op, first.ty.with_lanes(lanes.len() as u8), &operands))
}
