//! Gives every cycle one way in, by routing the edges to its entries through a dispatching header.

use crate::compiler::ir::{Args, Block, Cfg, Compare, Edge, Exit, Function, Op, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub fn make_reducible(function: &mut Function) -> Cfg {
    loop {
        let cfg = Cfg::new(function);
        if cfg.is_reducible {
            return cfg;
        }
        add_dispatcher(function, &cfg, &tangled_entries(function, &cfg));
    }
}

/// The entries of some cycle that has several.
fn tangled_entries(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let mut edges =
        cfg.order.iter().flat_map(|&from| function.successors(from).map(move |to| (from, to)));
    let (from, to) = edges
        .find(|&(from, to)| cfg.position(to) <= cfg.position(from) && !cfg.dominates(to, from))
        .expect("irreducible flow has an edge back to a block that does not dominate");
    let above = cfg.common_dominator(from, to);
    let reach = |neighbours: &dyn Fn(Block) -> Vec<Block>| {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![to]);
        while let Some(block) = pending.pop() {
            if block != above && cfg.dominates(above, block) && seen.insert(block) {
                pending.extend(neighbours(block));
            }
        }
        seen
    };
    let cycle = &reach(&|block| function.successors(block).collect())
        & &reach(&|block| cfg.predecessors(block).to_vec());
    let is_entry = |block: &Block| {
        cycle.contains(block) && cfg.predecessors(*block).iter().any(|from| !cycle.contains(from))
    };
    cfg.order.iter().copied().filter(is_entry).collect()
}

fn add_dispatcher(function: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let header = function.add_block(&[Type::I32]);
    let wanted = function[header].params[0];
    let forwarded: Vec<Args> = (entries.iter())
        .map(|&entry| {
            let types = function.types_of(&function[entry].params);
            types.into_iter().map(|ty| function.add_param(header, ty)).collect()
        })
        .collect();
    for &block in &cfg.order {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut() {
            let Some(index) = entries.iter().position(|&entry| entry == edge.to) else { continue };
            let mut args = SmallVec::from_elem(function.constant(Type::I32, index as u64), 1);
            for (other, params) in forwarded.iter().enumerate() {
                match other == index {
                    true => args.extend(&edge.args),
                    false => args.extend(params.iter().map(|&p| function.undef(function[p].ty))),
                }
            }
            *edge = Edge { to: header, args };
        }
        function[block].exit = exit;
    }
    let mut tester = header;
    for (index, (&entry, args)) in entries.iter().zip(&forwarded).enumerate() {
        if index + 1 == entries.len() {
            function[tester].exit = Exit::Jump(Edge::new(entry, args));
            break;
        }
        let number = function.constant(Type::I32, index as u64);
        let chosen = function.add_value(Op::Compare(Compare::Eq), Type::BOOL, &[wanted, number], 0);
        let next = function.add_block(&[]);
        function[tester].insts.push(chosen);
        function[tester].exit =
            Exit::Branch(chosen, [Edge::new(entry, args), Edge::new(next, &[])]);
        tester = next;
    }
}
