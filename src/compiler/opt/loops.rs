//! Decides which loops to unroll and which to rotate.

use super::copy::{LoopPlan, Rewrite, rewrite};
use super::{cost, induction, ssa};
use crate::compiler::ir::{Args, Builder, Cfg, Exit, Function, Loop, Op, Unroll, Value};
use cranelift_entity::SecondaryMap;

/// What a loop may cost once written out, in simple instructions.
#[derive(Clone, Copy)]
pub struct UnrollBudget {
    pub plain: u32,
    /// For a loop that the source asks to unroll, or whose counter indexes a private array, which
    /// may then live in registers.
    pub rewarding: u32,
    /// The size past which the function grows no more.
    pub function: usize,
}

const MOST_TRIPS: u32 = 128;
const LARGEST_ROTATED_TEST: u32 = 24;

pub struct Plans(SecondaryMap<Loop, Option<LoopPlan>>);

impl Rewrite for Plans {
    fn inst(&mut self, _: &mut Builder, _: &Function, _: Value, _: &[Args]) -> Option<Args> {
        None
    }

    fn plan(&mut self, of: Loop) -> LoopPlan {
        self.0[of].unwrap_or(LoopPlan::Keep)
    }
}

/// Copies the function with the plans that `choose` gives, inner loops first, if it gives any.
pub fn apply(
    function: &mut Function,
    mut choose: impl FnMut(&Function, &Cfg, Loop, &Plans) -> Option<LoopPlan>,
) -> bool {
    let cfg = Cfg::new(function);
    let mut plans = Plans(SecondaryMap::new());
    for of in cfg.loops.keys() {
        plans.0[of] = choose(function, &cfg, of, &plans);
    }
    if plans.0.values().all(Option::is_none) {
        return false;
    }
    ssa::close_loops(function, &cfg);
    *function = rewrite(function, &cfg, &mut plans);
    true
}

/// Writes out loops with a small constant trip count. Gives whether there were any.
pub fn unroll(function: &mut Function, budget: UnrollBudget) -> bool {
    let mut size = function.size();
    apply(function, |function, cfg, of, plans| {
        let blocks = cfg.blocks_of(of);
        let has_barrier = function.insts_in(blocks).any(|value| function[value].op == Op::Barrier);
        let mut inner = blocks[1..].iter().filter_map(|&block| cfg.loop_headed_by(block));
        if inner.any(|inner| plans.0[inner].is_some()) {
            return None;
        }
        let allowed = match function[blocks[0]].unroll {
            _ if indexes_private_array(function, cfg, of) => budget.rewarding,
            Unroll::Never => 0,
            _ if has_barrier => 0,
            _ if !cfg.is_innermost(of) && !counts_for_inner_loop(function, cfg, of) => 0,
            Unroll::Wanted => budget.rewarding,
            Unroll::Unstated => budget.plain,
        };
        let body = cost::of_blocks(function, blocks);
        let trips = induction::trip_count(function, cfg, of, (allowed / body + 2).min(MOST_TRIPS))?;
        size += (body * (trips - 1)) as usize;
        (size <= budget.function || trips == 1).then_some(LoopPlan::Peel(trips))
    })
}

/// The values that the loop's constant-started counters reach.
fn counted(function: &Function, cfg: &Cfg, of: Loop) -> SecondaryMap<Value, bool> {
    let mut counted = SecondaryMap::<Value, bool>::new();
    for recurrence in induction::recurrences(function, cfg, of) {
        counted[recurrence.param] = function.bits(recurrence.initial).is_some()
            && function[recurrence.param].ty.scalar.is_integer()
            && function[recurrence.next].args.last().is_some_and(|&by| function.bits(by).is_some());
    }
    for value in function.insts_in(cfg.blocks_of(of)) {
        let inst = &function[value];
        counted[value] = inst.op.is_pure() && inst.args.iter().any(|&arg| counted[arg]);
    }
    counted
}

fn indexes_private_array(function: &Function, cfg: &Cfg, of: Loop) -> bool {
    let counted = counted(function, cfg, of);
    function.insts_in(cfg.blocks_of(of)).any(|value| {
        counted[value]
            && function[value].op == Op::PtrAdd
            && matches!(function[function.root(value)].op, Op::SlotAddress(_))
    })
}

/// Once the loop is written out, one inside it may have a constant trip count.
fn counts_for_inner_loop(function: &Function, cfg: &Cfg, of: Loop) -> bool {
    let counted = counted(function, cfg, of);
    let mut inner = cfg.blocks_of(of)[1..].iter().filter_map(|&block| cfg.loop_headed_by(block));
    inner.any(|inner| {
        let counters = induction::recurrences(function, cfg, inner);
        induction::tests(function, cfg, inner).iter().any(|test| {
            let is_known = |&side: &Value| {
                let counter = counters.iter().find(|it| [it.param, it.next].contains(&side));
                let start = counter.map_or(side, |it| it.initial);
                counted[start] || function.bits(start).is_some()
            };
            let sides = &function[test.condition].args;
            let varies = |&side: &Value| {
                counted[side] || counters.iter().any(|it| it.param == side && counted[it.initial])
            };
            sides.iter().all(is_known) && sides.iter().any(varies)
        })
    })
}

/// Turns `while` loops into guarded `do` loops, whose bodies are sure to run once entered.
pub fn rotate(function: &mut Function) -> bool {
    apply(function, |function, cfg, of, _| {
        let &[header, top, ..] = cfg.blocks_of(of) else { return None };
        let leaves = |block| function.successors(block).any(|to| !cfg.contains(of, to));
        let repeatable =
            function[header].insts.iter().all(|&value| !function[value].op.has_effect());
        let tests_at_end = cfg.latches(of).all(leaves);
        let suits = matches!(function[header].exit, Exit::Branch(..))
            && leaves(header)
            && !tests_at_end
            && repeatable
            && cfg.predecessors(top) == [header]
            && cost::of_blocks(function, &[header]) <= LARGEST_ROTATED_TEST;
        suits.then_some(LoopPlan::Rotate)
    })
}

/// Repeats the bodies of short counted loops, to spread the cost of stepping and testing.
pub fn repeat_short_bodies(function: &mut Function, budget: u32) -> bool {
    apply(function, |function, cfg, of, _| {
        let &[only] = cfg.blocks_of(of) else { return None };
        let body = cost::of_blocks(function, &[only]);
        let times =
            [8, 4, 2].into_iter().find(|&times| times * body <= budget && !function[only].cold)?;
        repetition(function, cfg, of, times)
    })
}

/// For an innermost loop with a constant trip count.
pub fn repetition(function: &Function, cfg: &Cfg, of: Loop, times: u32) -> Option<LoopPlan> {
    let trips = constant_trips(function, cfg, of).filter(|&trips| trips >= u64::from(times))?;
    Some(LoopPlan::Repeat { peeled: (trips % u64::from(times)) as u32, times })
}

/// The exact trip count of a loop that tests a stepped counter at its end, however large.
fn constant_trips(function: &Function, cfg: &Cfg, of: Loop) -> Option<u64> {
    let [test] = induction::tests(function, cfg, of)[..] else { return None };
    if cfg.exits(function, of).count() > 1 || !cfg.latches(of).eq([test.block]) {
        return None;
    }
    let (op, tested, limit) = induction::staying_comparison(function, test)?;
    let counter =
        induction::recurrences(function, cfg, of).into_iter().find(|r| r.next == tested)?;
    let (start, step) = (function.integer(counter.initial)?, counter.constant_step(function)?);
    let distance = function.integer(limit)?.checked_sub(start)?;
    let is_tame = start >= 0 && (1..1 << 30).contains(&distance) && (1..1 << 30).contains(&step);
    use crate::compiler::ir::Compare::*;
    match op {
        _ if !is_tame || start >= 1 << 29 => None,
        LtS | LtU => Some((distance as u64).div_ceil(step as u64)),
        LeS | LeU => Some((distance / step + 1) as u64),
        Ne if distance % step == 0 => Some((distance / step) as u64),
        _ => None,
    }
}
