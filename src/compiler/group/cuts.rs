//! Finds where regions start: after each barrier. Extra barriers keep a region from repeating code that
//! another one has; they are only put where the whole group is sure to meet.

use super::flow;
use super::shape::{Shapes, Togetherness};
use crate::compiler::ir::{Block, Edge, Exit, Function, Op, Type};
use cranelift_entity::SecondaryMap;

/// Adds barriers where control decides between barriers, and where those paths join again.
pub fn add_barriers(function: &mut Function) {
    let cfg = flow::normalise(function);
    let shapes = Shapes::new(function, &cfg, Togetherness::GROUP);
    let mut has_barrier = SecondaryMap::<Block, bool>::new();
    for &block in &cfg.order {
        has_barrier[block] =
            function[block].insts.iter().any(|&value| function[value].op == Op::Barrier);
    }
    // Work-items that pass by a barrier must not be left waiting at one of ours.
    if cfg.order.iter().any(|&block| has_barrier[block] && !shapes.flow.is_convergent(&cfg, block))
    {
        return;
    }
    let mut leads_barrier = has_barrier.clone();
    for &block in cfg.order[1..].iter().rev() {
        leads_barrier[cfg.dominator(block).expect("it is not the entry")] |= leads_barrier[block];
    }
    let loops_barrier = |of| cfg.blocks_of(of).iter().any(|&block| has_barrier[block]);
    // Where the region that each block ends in starts.
    let mut regions = SecondaryMap::<Block, Option<Block>>::new();
    for (position, &block) in cfg.order.iter().enumerate() {
        let sources = cfg.predecessors(block);
        let earlier = sources.iter().filter(|&&from| cfg.position(from) < position);
        let mut inherited = earlier.map(|&from| regions[from]);
        let first = inherited.next().flatten();
        let is_shared = !inherited.all(|other| other == first)
            || cfg.loop_headed_by(block).is_some_and(loops_barrier);
        let leaves_loop = |&from: &Block| {
            cfg.loop_of(from).is_some_and(|of| !cfg.contains(of, block) && loops_barrier(of))
        };
        let is_chosen = leads_barrier[block]
            && position > 0
            && shapes.flow.same_lanes(function, &cfg, position).is_none();
        let wants_cut = is_shared || is_chosen || sources.iter().any(leaves_loop);
        regions[block] = if wants_cut || has_barrier[block] { Some(block) } else { first };
        let first_effect =
            function[block].insts.iter().map(|&value| function[value].op).find(|op| !op.is_pure());
        if wants_cut && shapes.flow.is_convergent(&cfg, block) && first_effect != Some(Op::Barrier)
        {
            let barrier = function.add_value(Op::Barrier, Type::VOID, &[], 0);
            function[block].insts.insert(0, barrier);
        }
    }
}

/// Takes the barriers out, and gives the entry and the new blocks that follow them.
pub fn cut(function: &mut Function) -> Vec<Block> {
    let mut starts = vec![function.entry()];
    for block in function.blocks.keys() {
        while let Some(at) =
            function[block].insts.iter().rposition(|&value| function[value].op == Op::Barrier)
        {
            let rest = function.add_block(&[]);
            function[rest].insts = function[block].insts.split_off(at + 1);
            function[rest].exit =
                std::mem::replace(&mut function[block].exit, Exit::Jump(Edge::new(rest, &[])));
            function[block].insts.pop();
            starts.push(rest);
        }
    }
    starts
}
