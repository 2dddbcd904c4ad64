//! Splits a loop such as `for (i = id; i < n; i += size)` in two: first the iterations that every
//! work-item makes, under a test that they share, and then the loop as it was, for the few that remain.

use super::flow;
use super::shape::{Shapes, Togetherness};
use crate::compiler::ir::{Binary, Cast, Cfg, Compare, Function, Loop, Op, Type, Value};
use crate::compiler::opt::copy::LoopPlan;
use crate::compiler::opt::induction::{self, Recurrence};
use crate::compiler::opt::{self, cost, ssa};
use cranelift_entity::SecondaryMap;

const LARGEST_SPLIT_BODY: u32 = 600;

/// Gives whether it split any.
pub fn split_staggered_loops(function: &mut Function) -> bool {
    let mut closed = function.clone();
    let cfg = flow::normalise(&mut closed);
    let shapes = Shapes::new(&closed, &cfg, Togetherness::GROUP);
    let cfg = Cfg::new(function);
    let mut plans = SecondaryMap::<Loop, Option<LoopPlan>>::new();
    for of in cfg.loops.keys() {
        let blocks = cfg.blocks_of(of);
        let has_split_inside = blocks
            .iter()
            .filter_map(|&block| cfg.loop_headed_by(block))
            .any(|inner| plans[inner].is_some());
        let has_barrier = function.insts_in(blocks).any(|value| function[value].op == Op::Barrier);
        if !has_split_inside
            && !has_barrier
            && cost::of_blocks(function, blocks) <= LARGEST_SPLIT_BODY
        {
            plans[of] = shared_test(function, &cfg, &shapes, of).map(LoopPlan::Split);
        }
    }
    opt::loops::apply(function, |_, _, of, _| plans[of])
}

/// Adds, at the loop's end, a test that holds only if every work-item would go on.
fn shared_test(function: &mut Function, cfg: &Cfg, shapes: &Shapes, of: Loop) -> Option<Value> {
    let [latch] = cfg.latches(of).collect::<Vec<_>>()[..] else { return None };
    let test = induction::tests(function, cfg, of).into_iter().find(|test| test.block == latch)?;
    let (op, tested, limit) = induction::staying_comparison(function, test)?;
    let narrow = match function[tested].op {
        Op::Cast(Cast::SExt | Cast::ZExt) => function[tested].args[0],
        _ => tested,
    };
    let counter: Recurrence =
        induction::recurrences(function, cfg, of).into_iter().find(|r| r.next == narrow)?;
    let (step, starts) = (counter.constant_step(function)?, function[counter.initial].facts);
    let is_staggered = !shapes.is_shared(counter.initial)
        && starts.within(0, step.saturating_mul(2))
        && step < 1 << 28;
    let is_fixed = ssa::homes(function, cfg)[limit].is_none_or(|home| !cfg.contains(of, home));
    let rises = matches!(op, Compare::LtS | Compare::LtU | Compare::LeS | Compare::LeU);
    let limits = function[limit].facts;
    if !is_staggered
        || !rises
        || !is_fixed
        || !shapes.is_shared(limit)
        || !limits.within(0, 1 << 30)
    {
        return None;
    }
    // The counter of the work-item that starts furthest on.
    let header = cfg.loops[of].header;
    let ty = function[limit].ty;
    let leader = function.add_param(header, ty);
    let [start, step] = [starts.high, step].map(|number| function.constant(ty, number as u64));
    let next = function.add_value(Op::Binary(Binary::Add), ty, &[leader, step], 0);
    let all_go_on = function.add_value(Op::Compare(op), Type::BOOL, &[next, limit], 0);
    function[latch].insts.extend([next, all_go_on]);
    function.pass(cfg.before(of), header, start);
    function.pass(latch, header, next);
    Some(all_go_on)
}
