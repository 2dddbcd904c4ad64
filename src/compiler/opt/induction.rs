//! Finds the variables that a loop steps, and the trip counts and bounds that follow.

use crate::compiler::ir::eval;
use crate::compiler::ir::{Binary, Block, Cfg, Compare, Exit, Facts, Function, Loop, Op, Value};
use rustc_hash::FxHashMap;

/// A header parameter that has one value on entry and one from inside the loop.
#[derive(Clone, Copy)]
pub struct Recurrence {
    pub param: Value,
    pub initial: Value,
    pub next: Value,
}

/// An exit test that every iteration makes.
#[derive(Clone, Copy)]
pub struct Test {
    pub block: Block,
    pub condition: Value,
    /// The loop goes on when the condition has this value.
    pub stays: bool,
}

pub fn recurrences(function: &Function, cfg: &Cfg, of: Loop) -> Vec<Recurrence> {
    let header = cfg.loops[of].header;
    let only = |index: usize, inside: bool| {
        let sources = cfg.predecessors(header).iter();
        let edges = sources
            .filter(|&&from| cfg.contains(of, from) == inside)
            .flat_map(|&from| function[from].exit.edges().iter().filter(|edge| edge.to == header));
        let mut args = edges.map(|edge| edge.args[index]);
        args.next().filter(|&first| args.all(|arg| arg == first))
    };
    let recurrence = |(index, &param)| {
        Some(Recurrence { param, initial: only(index, false)?, next: only(index, true)? })
    };
    function[header].params.iter().enumerate().filter_map(recurrence).collect()
}

pub fn tests(function: &Function, cfg: &Cfg, of: Loop) -> Vec<Test> {
    let test = |(block, to): (Block, Block)| match &function[block].exit {
        Exit::Branch(condition, edges)
            if cfg.loop_of(block) == Some(of)
                && cfg.latches(of).all(|latch| cfg.dominates(block, latch)) =>
        {
            Some(Test { block, condition: *condition, stays: edges[0].to != to })
        }
        _ => None,
    };
    cfg.exits(function, of).filter_map(test).collect()
}

impl Recurrence {
    /// What each iteration adds, which need not be the same every time.
    pub fn step(&self, function: &Function) -> Option<Value> {
        let next = &function[self.next];
        match (next.op, &next.args[..]) {
            (Op::Binary(Binary::Add) | Op::PtrAdd, &[a, b]) if a == self.param => Some(b),
            (Op::Binary(Binary::Add), &[a, b]) if b == self.param => Some(a),
            _ => None,
        }
    }

    pub fn constant_step(&self, function: &Function) -> Option<i64> {
        function.integer(self.step(function)?)
    }
}

/// The most times that the header can run, if constants alone end the loop within `limit`.
pub fn trip_count(function: &Function, cfg: &Cfg, of: Loop, limit: u32) -> Option<u32> {
    let recurrences = recurrences(function, cfg, of);
    let tests = tests(function, cfg, of);
    let mut known: FxHashMap<Value, u64> =
        recurrences.iter().filter_map(|r| Some((r.param, function.bits(r.initial)?))).collect();
    for trips in 1..=limit {
        let outcomes = tests.iter().filter_map(|test| {
            Some((evaluate(function, test.condition, &known, 6)? != 0) == test.stays)
        });
        if !outcomes.reduce(|a, b| a && b)? {
            return Some(trips);
        }
        let stepped = recurrences.iter().filter(|r| known.contains_key(&r.param));
        known = stepped
            .filter_map(|r| Some((r.param, evaluate(function, r.next, &known, 6)?)))
            .collect();
    }
    None
}

fn evaluate(
    function: &Function,
    value: Value,
    known: &FxHashMap<Value, u64>,
    depth: u32,
) -> Option<u64> {
    let inst = &function[value];
    if !inst.op.is_lanewise() || inst.op == Op::Mad || inst.ty.is_vector() || depth == 0 {
        return function.bits(value).or_else(|| known.get(&value).copied());
    }
    let mut args = [0; 3];
    for (slot, &arg) in args.iter_mut().zip(&inst.args) {
        *slot = evaluate(function, arg, known, depth - 1)?;
    }
    Some(eval::lane(inst.op, function[inst.args[0]].ty.scalar, inst.ty.scalar, &args))
}

/// A test in the form "go on while `a op b`".
pub fn staying_comparison(function: &Function, test: Test) -> Option<(Compare, Value, Value)> {
    let Op::Compare(op) = function[test.condition].op else { return None };
    let [a, b] = function.operands(test.condition, Op::Compare(op))?;
    if test.stays {
        return Some((op, a, b));
    }
    op.opposite().map(|opposite| (opposite, b, a))
}

/// Records the bounds of counters that move toward a limit without wrapping.
pub fn bound_counters(function: &mut Function, cfg: &Cfg) {
    for of in cfg.loops.keys().rev() {
        let tests = tests(function, cfg, of);
        for recurrence in recurrences(function, cfg, of) {
            for &test in &tests {
                if let Some(bounds) = counter_bounds(function, recurrence, test) {
                    let facts = &mut function[recurrence.param].facts;
                    *facts = facts.both(bounds);
                }
            }
        }
    }
}

fn counter_bounds(function: &Function, counter: Recurrence, test: Test) -> Option<Facts> {
    let scalar = function[counter.param].ty.scalar;
    let step = function[counter.step(function)?].facts;
    let start = function[counter.initial].facts;
    let (op, a, b) = staying_comparison(function, test)?;
    let is_counter = |value: Value| value == counter.param || value == counter.next;
    let rises = is_counter(a) && step.low > 0;
    let falls = is_counter(b) && step.high < 0;
    if !(rises || falls) || function[counter.next].op == Op::PtrAdd {
        return None;
    }
    let (tested, limit) = if rises { (a, function[b].facts) } else { (b, function[a].facts) };
    let signed = matches!(op, Compare::LtS | Compare::LeS);
    let natural = rises && start.is_natural() && limit.is_natural();
    if !(signed || natural && matches!(op, Compare::LtU | Compare::LeU)) {
        return None;
    }
    let strict = i128::from(matches!(op, Compare::LtS | Compare::LtU));
    let (last, stride) = match rises {
        true => (i128::from(limit.high) - strict, i128::from(step.high)),
        false => (i128::from(limit.low) + strict, i128::from(step.low)),
    };
    let reached = if tested == counter.param { last + stride } else { last };
    let (low, high) = (reached.min(start.low.into()), reached.max(start.high.into()));
    let (low, high) = if rises { (start.low.into(), high) } else { (low, start.high.into()) };
    let all = Facts::unknown(scalar);
    let fits = |bound: i128| (all.low.into()..=all.high.into()).contains(&bound);
    let steps_fit = tested == counter.param || fits(if rises { high } else { low } + stride);
    let zeros = start.trailing_zeros().min(step.trailing_zeros());
    (steps_fit && fits(low) && fits(high))
        .then(|| Facts::between(scalar, low, high).masked(scalar, u64::MAX << zeros))
}
