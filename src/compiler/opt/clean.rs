//! Removes what cannot matter: unreachable blocks, parameters that always get one value, and
//! instructions and parameters that nothing with an effect depends on.

use crate::compiler::ir::{Block, BlockData, Function, Op, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use std::cell::Cell;

/// The edges into each block, as their source and their place in its exit.
type Incoming = SecondaryMap<Block, SmallVec<(Block, usize), 2>>;

/// Values that stand for others.
#[derive(Default)]
pub struct Aliases(SecondaryMap<Value, Cell<Option<Value>>>);

impl Aliases {
    pub fn set(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new).into();
    }

    /// Halves the path as it goes, since a nest of loops makes long chains.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value].get() {
            let further = self.0[next].get().unwrap_or(next);
            self.0[value].set(Some(further));
            value = further;
        }
        value
    }

    /// Replaces the uses; the definitions stay.
    pub fn apply(&self, function: &mut Function) {
        if !self.0.is_empty() {
            function.map_uses(|value| self.resolve(value));
        }
    }
}

pub fn clean(function: &mut Function) {
    let (blocks, incoming) = drop_unreachable(function);
    bypass_trivial_params(function, &blocks, &incoming);
    sweep(function, &blocks, &incoming);
}

/// Like `clean`, but leaves loops closed.
pub fn drop_dead(function: &mut Function) {
    let (blocks, incoming) = drop_unreachable(function);
    sweep(function, &blocks, &incoming);
}

fn sweep(function: &mut Function, blocks: &[Block], incoming: &Incoming) {
    let live = find_live(function, blocks, incoming);
    for &block in blocks {
        function[block].insts.retain(|&value| live[value]);
        if block == function.entry() || function[block].params.iter().all(|&param| live[param]) {
            continue;
        }
        let params = std::mem::take(&mut function[block].params);
        for &(from, place) in &incoming[block] {
            let mut kept = params.iter().map(|&param| live[param]);
            function[from].exit.edges_mut()[place].args.retain(|_| kept.next() == Some(true));
        }
        function[block].params = params.into_iter().filter(|&param| live[param]).collect();
    }
}

/// Gives the reachable blocks.
pub fn drop_unreachable(function: &mut Function) -> (Vec<Block>, Incoming) {
    let mut incoming = Incoming::with_capacity(function.blocks.len());
    let mut pending = vec![function.entry()];
    while let Some(block) = pending.pop() {
        for (place, successor) in function.successors(block).enumerate() {
            if incoming[successor].is_empty() {
                pending.push(successor);
            }
            incoming[successor].push((block, place));
        }
    }
    let mut reachable = vec![function.entry()];
    for (block, data) in function.blocks.iter_mut().skip(1) {
        match incoming[block].is_empty() {
            true => *data = BlockData::default(),
            false => reachable.push(block),
        }
    }
    (reachable, incoming)
}

fn passed<'a>(
    function: &'a Function,
    edges: &'a [(Block, usize)],
    index: usize,
) -> impl Iterator<Item = Value> + 'a {
    edges.iter().map(move |&(from, place)| function[from].exit.edges()[place].args[index])
}

fn bypass_trivial_params(function: &mut Function, blocks: &[Block], incoming: &Incoming) {
    let mut aliases = Aliases::default();
    let mut changed = true;
    let mut order = blocks[1..].to_vec();
    while std::mem::take(&mut changed) {
        for &block in &order {
            for (index, &param) in function[block].params.iter().enumerate() {
                let args = passed(function, &incoming[block], index);
                let mut others = args.map(|arg| aliases.resolve(arg)).filter(|&arg| arg != param);
                if aliases.resolve(param) == param
                    && let Some(only) = others.next()
                    && others.all(|other| other == only)
                {
                    drop(others);
                    aliases.set(param, only);
                    changed = true;
                }
            }
        }
        // In a nest of loops, discoveries travel both ways; one order would take a pass for each.
        order.reverse();
    }
    aliases.apply(function);
}

fn find_live(
    function: &Function,
    blocks: &[Block],
    incoming: &Incoming,
) -> SecondaryMap<Value, bool> {
    let mut homes = SecondaryMap::<Value, (u32, u32)>::new();
    let mut pending = Vec::new();
    for &block in blocks {
        let data = &function[block];
        for (index, &param) in (0..).zip(&data.params) {
            homes[param] = (block.as_u32(), index);
        }
        pending.extend(data.insts.iter().filter(|&&value| function[value].op.has_effect()));
        pending.extend(data.exit.operand());
    }
    let mut live = SecondaryMap::with_capacity(function.values.len());
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        pending.extend(&function[value].args);
        if function[value].op == Op::Param {
            let (block, index) = homes[value];
            pending.extend(passed(function, &incoming[Block::from_u32(block)], index as usize));
        }
    }
    live
}
