//! Finds where regions start: after each barrier, and wherever a cut keeps a region from repeating
//! code that another one has. The extra cuts are only made where the whole group is sure to meet.

use super::flow;
use super::shape::{Shapes, Togetherness};
use crate::compiler::ir::{Block, Edge, Exit, Function, Op};
use cranelift_entity::SecondaryMap;

pub struct Cuts {
    /// Blocks without parameters. The entry comes first.
    pub starts: Vec<Block>,
    /// Part of a group might return, or wait elsewhere, while the rest reaches a barrier.
    pub may_split_group: bool,
}

/// Moves the instructions from `at` on, and the exit, to a new block.
fn split(function: &mut Function, block: Block, at: usize) -> Block {
    let rest = function.add_block(&[]);
    function[rest].insts = function[block].insts.split_off(at);
    function[rest].exit =
        std::mem::replace(&mut function[block].exit, Exit::Jump(Edge::new(rest, &[])));
    rest
}

/// Takes the barriers out.
pub fn cut(function: &mut Function) -> Cuts {
    let mut starts = vec![function.entry()];
    for block in function.blocks.keys() {
        while let Some(at) =
            function[block].insts.iter().rposition(|&v| function[v].op == Op::Barrier)
        {
            starts.push(split(function, block, at + 1));
            function[block].insts.pop();
        }
    }
    let cfg = flow::normalise(function);
    let shapes = Shapes::new(function, &cfg, Togetherness::GROUP);
    let is_convergent = |block: Block| shapes.flow.is_convergent(&cfg, block);
    let may_split_group = !starts.iter().all(|&start| is_convergent(start));

    let mut is_start = SecondaryMap::<Block, bool>::new();
    starts.iter().for_each(|&start| is_start[start] = true);
    let mut leads_barrier = is_start.clone();
    for &block in cfg.order[1..].iter().rev() {
        leads_barrier[cfg.dominator(block).expect("the block is not the entry")] |=
            leads_barrier[block];
    }
    let has_barrier = |of| cfg.blocks_of(of).iter().any(|&block| is_start[block]);
    let mut regions = SecondaryMap::<Block, Option<Block>>::new();
    for &block in &cfg.order {
        let sources = cfg.predecessors(block);
        let earlier = sources.iter().filter(|&&from| cfg.position(from) < cfg.position(block));
        let mut inherited = earlier.map(|&from| regions[from]);
        let first = inherited.next().flatten();
        let is_shared = !inherited.all(|other| other == first)
            || cfg.loop_headed_by(block).is_some_and(has_barrier);
        let leaves_barrier_loop = |&from: &Block| {
            cfg.loop_of(from).is_some_and(|of| !cfg.contains(of, block) && has_barrier(of))
        };
        let is_chosen =
            |&from: &Block| function.successors(from).count() > 1 && leads_barrier[block];
        let wants_cut =
            is_shared || sources.iter().any(|from| leaves_barrier_loop(from) || is_chosen(from));
        regions[block] = if is_start[block] || wants_cut { Some(block) } else { first };
        if wants_cut && !is_start[block] && is_convergent(block) {
            starts.push(block);
        }
    }
    for start in starts.iter_mut().filter(|start| !is_start[**start]) {
        *start = split(function, *start, 0);
    }
    Cuts { starts, may_split_group }
}
