//! Reorders the instructions of a block that needs more vector registers than there are.
//!
//! It works from the end. While registers are free it keeps the order, in which independent chains
//! alternate; once they run out it finishes chains before it starts others.

use crate::compiler::ir::{Block, Cfg, Function, Op, Space, Value};
use crate::compiler::opt::ssa;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// A few more than there are: some spills cost less than chains that run one after another.
const REGISTERS: i32 = 18;
/// How many of the instructions that became ready last are weighed against each other.
const LOOKED_AT: usize = 24;

pub fn relieve_pressure(function: &mut Function, cfg: &Cfg) {
    let homes = ssa::homes(function, cfg);
    let mut escapes = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    for &block in &cfg.order {
        function.uses_in(block).for_each(|value| escapes[value] |= homes[value] != Some(block));
        function[block].exit.uses().for_each(|value| escapes[value] = true);
    }
    let mut scheduler = Scheduler {
        homes,
        escapes,
        is_live: SecondaryMap::new(),
        places: SecondaryMap::new(),
        live: 0,
    };
    for &block in &cfg.order {
        if function[block].insts.len() > 2 * REGISTERS as usize
            && scheduler.peak(function, block) > REGISTERS + 2
        {
            function[block].insts = scheduler.schedule(function, block);
        }
    }
}

struct Scheduler {
    homes: SecondaryMap<Value, Option<Block>>,
    escapes: SecondaryMap<Value, bool>,
    is_live: SecondaryMap<Value, bool>,
    places: SecondaryMap<Value, usize>,
    live: i32,
}

impl Scheduler {
    /// Values from other blocks can be read from their spill slots, so they do not count.
    fn counts(&self, function: &Function, block: Block, value: Value) -> bool {
        let ty = function[value].ty;
        self.homes[value] == Some(block) && (ty.is_vector() || ty.scalar.is_float())
    }

    fn start(&mut self, function: &Function, block: Block) {
        self.live = 0;
        for &value in function[block].params.iter().chain(&function[block].insts) {
            self.is_live[value] = self.escapes[value] && self.counts(function, block, value);
            self.live += i32::from(self.is_live[value]);
        }
    }

    fn growth(&self, function: &Function, block: Block, value: Value) -> i32 {
        let args = &function[value].args;
        let is_new = |&(at, &arg): &(usize, &Value)| {
            self.counts(function, block, arg) && !self.is_live[arg] && !args[..at].contains(&arg)
        };
        args.iter().enumerate().filter(is_new).count() as i32 - i32::from(self.is_live[value])
    }

    fn pass(&mut self, function: &Function, block: Block, value: Value) {
        self.live += self.growth(function, block, value);
        self.is_live[value] = false;
        for &arg in &function[value].args {
            self.is_live[arg] = self.counts(function, block, arg);
        }
    }

    fn peak(&mut self, function: &Function, block: Block) -> i32 {
        self.start(function, block);
        let after = |&value: &Value| {
            self.pass(function, block, value);
            self.live
        };
        function[block].insts.iter().rev().map(after).max().unwrap_or(0)
    }

    /// For each instruction, the places of those that must come before it.
    fn dependences(&mut self, function: &Function, block: Block) -> Vec<SmallVec<usize, 4>> {
        // For private, local and other memory: the last write, and the reads since.
        let mut histories: [(Option<usize>, Vec<usize>); 3] = Default::default();
        let depend = |(at, &value): (usize, &Value)| {
            self.places[value] = at;
            let inst = &function[value];
            let is_here =
                |&&arg: &&Value| self.homes[arg] == Some(block) && function[arg].op != Op::Param;
            let mut before: SmallVec<usize, 4> =
                inst.args.iter().filter(is_here).map(|&arg| self.places[arg]).collect();
            let touched = match inst.op {
                Op::Load(access) | Op::Store(access) | Op::Gather(access, _) => {
                    match access.space {
                        Space::Private => 0..1,
                        Space::Local => 1..2,
                        Space::Global => 2..3,
                        Space::Constant => 0..0,
                        Space::Generic => 0..3,
                    }
                }
                op if op.is_pure() || op == Op::Prefetch => 0..0,
                _ => 0..3,
            };
            for (write, reads) in &mut histories[touched] {
                before.extend(*write);
                if inst.op.has_effect() {
                    before.extend(reads.drain(..));
                    *write = Some(at);
                } else {
                    reads.push(at);
                }
            }
            before
        };
        function[block].insts.iter().enumerate().map(depend).collect()
    }

    fn schedule(&mut self, function: &Function, block: Block) -> Vec<Value> {
        let insts = &function[block].insts;
        let before = self.dependences(function, block);
        let mut followers = vec![0u32; insts.len()];
        before.iter().flatten().for_each(|&at| followers[at] += 1);
        let mut recent: Vec<usize> = (0..insts.len()).filter(|&at| followers[at] == 0).collect();
        let mut ready: BTreeSet<usize> = recent.iter().copied().collect();
        let mut order = Vec::with_capacity(insts.len());
        self.start(function, block);
        while let Some(&latest) = ready.last() {
            let growth = |&at: &usize| self.growth(function, block, insts[at]);
            let candidates = recent.iter().rev().take(LOOKED_AT).copied();
            let fits = self.live + growth(&latest).max(0) <= REGISTERS;
            let chosen =
                if fits { latest } else { candidates.min_by_key(growth).unwrap_or(latest) };
            ready.remove(&chosen);
            recent.remove(recent.iter().rposition(|&at| at == chosen).expect("it was ready"));
            self.pass(function, block, insts[chosen]);
            order.push(insts[chosen]);
            for &earlier in &before[chosen] {
                followers[earlier] -= 1;
                if followers[earlier] == 0 {
                    ready.insert(earlier);
                    recent.push(earlier);
                }
            }
        }
        order.reverse();
        order
    }
}
