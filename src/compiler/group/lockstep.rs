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
    let is_tested = |counter: &Recurrence| [counter.param, counter.next].contains(&narrow);
    let counter = induction::recurrences(function, cfg, of).into_iter().find(is_tested)?;
    let step = counter.step(function)?;
    let homes = ssa::homes(function, cfg);
    let is_fixed = |value: Value| {
        shapes.is_shared(value) && homes[value].is_none_or(|home| !cfg.contains(of, home))
    };
    let (base, furthest) = stagger(function, shapes, counter.initial)?;
    let steps = function[step].facts;
    let rises = matches!(op, Compare::LtS | Compare::LtU | Compare::LeS | Compare::LeU);
    let suits = steps.within(1, 1 << 30) && furthest <= 2 * steps.high;
    if !suits || !rises || !is_fixed(limit) || !is_fixed(step) {
        return None;
    }
    // The counter of the work-item that starts furthest on, in 64 bits so that it cannot wrap. The
    // others' cannot either while it is within the limit, if they start at zero or more.
    let (header, before) = (cfg.loops[of].header, cfg.before(of));
    let mut made = Vec::new();
    let mut make = |function: &mut Function, op: Op, args: &[Value]| {
        let ty = if matches!(op, Op::Compare(_)) { Type::BOOL } else { Type::I64 };
        made.push(function.add_value(op, ty, args, 0));
        made[made.len() - 1]
    };
    let is_signed = matches!(op, Compare::LtS | Compare::LeS);
    let most = if function[narrow].ty == Type::I32 { i32::MAX.into() } else { 1 << 62 };
    let [furthest, most] = [furthest, most].map(|it| function.constant(Type::I64, it as u64));
    let base = base.unwrap_or_else(|| function.constant(Type::I64, 0));
    let [base, step, limit] =
        [(base, true), (step, true), (limit, is_signed)].map(|(value, is_signed)| {
            let cast = Op::Cast(if is_signed { Cast::SExt } else { Cast::ZExt });
            if function[value].ty == Type::I64 { value } else { make(function, cast, &[value]) }
        });
    let least = Op::Binary(if is_signed { Binary::MinS } else { Binary::MinU });
    let limit = make(function, least, &[limit, most]);
    let base = make(function, Op::Binary(Binary::MinU), &[base, most]);
    let start = make(function, Op::Binary(Binary::Add), &[base, furthest]);
    function[before].insts.extend(made);

    let leader = function.add_param(header, Type::I64);
    let next = function.add_value(Op::Binary(Binary::Add), Type::I64, &[leader, step], 0);
    let test = if matches!(op, Compare::LtS | Compare::LtU) { Compare::LtS } else { Compare::LeS };
    let tested = if narrow == counter.next { next } else { leader };
    let all_go_on = function.add_value(Op::Compare(test), Type::BOOL, &[tested, limit], 0);
    function[latch].insts.extend([next, all_go_on]);
    function.pass(before, header, start);
    function.pass(latch, header, next);
    Some(all_go_on)
}

/// A start that differs between work-items, as what they share and the most that one adds to it.
fn stagger(function: &Function, shapes: &Shapes, start: Value) -> Option<(Option<Value>, i64)> {
    let added = |own: Value| {
        let facts = function[own].facts;
        (!shapes.is_shared(own) && facts.within(0, 1 << 30)).then_some(facts.high)
    };
    let parts = function.operands(start, Op::Binary(Binary::Add));
    let with_base = parts.and_then(|[a, b]| {
        let (base, own) = if shapes.is_shared(a) { (a, b) } else { (b, a) };
        Some((Some(base), added(own).filter(|_| shapes.is_shared(base))?))
    });
    with_base.or_else(|| Some((None, added(start)?)))
}
