//! Splits a loop counter that starts apart for each work-item, but takes the same steps for all,
//! into its start and a shared distance. Only the distance then has to cross the loop's barriers,
//! and the counter keeps its stride.

use super::flow;
use super::shape::{Shapes, Togetherness};
use crate::compiler::ir::{Binary, Function, Op};
use crate::compiler::opt::{self, Aliases, induction};

pub fn separate_shared_steps(function: &mut Function) {
    let cfg = flow::normalise(function);
    let shapes = Shapes::new(function, &cfg, Togetherness::GROUP);
    let (mut aliases, mut changed) = (Aliases::default(), false);
    for (of, data) in &cfg.loops {
        if !function.insts_in(cfg.blocks_of(of)).any(|value| function[value].op == Op::Barrier) {
            continue;
        }
        for counter in induction::recurrences(function, &cfg, of) {
            let Some(step) = counter.step(function) else { continue };
            if shapes.is_shared(counter.param) || !shapes.is_shared(step) {
                continue;
            }
            let (op, ty, line) =
                (function[counter.next].op, function[step].ty, function[counter.next].line);
            let distance = function.add_param(data.header, ty);
            let further = function.add_value(Op::Binary(Binary::Add), ty, &[distance, step], line);
            let zero = function.constant(ty, 0);
            for &from in cfg.predecessors(data.header) {
                let passed = if cfg.contains(of, from) { further } else { zero };
                function.pass(from, data.header, passed);
            }
            let whole = function.add_value(op, ty, &[counter.initial, distance], line);
            function[data.header].insts.insert(0, whole);
            aliases.set(counter.param, whole);
            changed = true;
            let holder = cfg.blocks_of(of).iter().find_map(|&block| {
                Some((
                    block,
                    function[block].insts.iter().position(|&value| value == counter.next)?,
                ))
            });
            let (block, at) = holder.expect("the step is taken in the loop");
            function[block].insts.insert(at, further);
        }
    }
    aliases.apply(function);
    // Tests of such counters may now be seen to be shared.
    if changed { opt::simplify(function) } else { opt::clean(function) }
}
