//! Carries the results of half-precision arithmetic from block to block as floats, so that a loop
//! neither packs nor unpacks its accumulators.

use super::Aliases;
use crate::compiler::ir::{Binary, Cast, Cfg, Function, Op, Scalar, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

const WIDEN: Op = Op::Cast(Cast::HalfToFloat);
const ROUND: Op = Op::Cast(Cast::FloatToHalf);
const INFINITY: u64 = 0x7c00;
const SIGN: u64 = 0x8000;

pub fn carry_halves_as_floats(function: &mut Function) {
    if !function.has(|op| op == ROUND) {
        return;
    }
    let cfg = Cfg::new(function);
    let carriers = carriers(function, &cfg);
    let mut floats = FxHashMap::<Value, Value>::default();
    let mut aliases = Aliases::default();
    for &block in &cfg.order[1..] {
        for at in 0..function[block].params.len() {
            let half = function[block].params[at];
            if carriers[half] {
                let float = function.add_value(
                    Op::Param,
                    function[half].ty.with_scalar(Scalar::F32),
                    &[],
                    0,
                );
                (function[half].op, function[half].args) = (ROUND, [float].as_slice().into());
                function[block].params[at] = float;
                function[block].insts.insert(0, half);
                floats.insert(half, float);
            }
        }
    }
    for &block in &cfg.order {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut() {
            for (at, arg) in edge.args.iter_mut().enumerate() {
                let ty = function[function[edge.to].params[at]].ty;
                if ty != function[*arg].ty {
                    *arg = function.add_value(WIDEN, ty, &[*arg], function[*arg].line);
                    function[block].insts.push(*arg);
                }
            }
        }
        function[block].exit = exit;
    }
    for value in function.insts() {
        let Some([half]) = function.operands(value, WIDEN) else { continue };
        // A front end masks a half that it cannot see the origin of.
        let masked = function.with_constant(half, Binary::And).filter(|it| it.1 == 0xffff);
        if let Some(&float) = floats.get(&masked.map_or(half, |it| it.0)) {
            aliases.set(value, float);
        }
    }
    aliases.apply(function);
    super::simplify(function);
}

/// The parameters that get rounded results, and otherwise only constants that a float keeps whole.
fn carriers(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let edges = || cfg.order.iter().flat_map(|&block| function[block].exit.edges());
    let passed = || edges().flat_map(|edge| function[edge.to].params.iter().zip(&edge.args));
    let mut carriers = SecondaryMap::<Value, bool>::new();
    for (&param, &arg) in passed() {
        carriers[param] |= carriers[arg] || function[arg].op == ROUND;
    }
    let is_kept = |carriers: &SecondaryMap<Value, bool>, arg: Value| match function[arg].op {
        Op::Const(bits) => bits & !SIGN <= INFINITY,
        op => op == ROUND || op == Op::Undef || carriers[arg],
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (&param, &arg) in passed() {
            changed |= !is_kept(&carriers, arg) && std::mem::take(&mut carriers[param]);
        }
    }
    carriers
}
