//! Turns a branch on `a && b` or `a || b` into two, each of which fuses with its own comparison.

use crate::compiler::ir::{Binary, Edge, Exit, Function, Op};

pub fn split_conditions(function: &mut Function) {
    let mut uses = cranelift_entity::SecondaryMap::<_, u32>::new();
    function
        .blocks
        .keys()
        .flat_map(|block| function.uses_in(block))
        .for_each(|value| uses[value] += 1);
    let mut pending: Vec<_> = function.blocks.keys().collect();
    while let Some(block) = pending.pop() {
        let Exit::Branch(condition, edges) = function[block].exit.clone() else { continue };
        let inst = function[condition].clone();
        let Op::Binary(op @ (Binary::And | Binary::Or)) = inst.op else { continue };
        if uses[condition] > 1 || !function[block].insts.contains(&condition) {
            continue;
        }
        let second = function.add_block(&[]);
        let mut first_edges = edges.clone();
        first_edges[usize::from(op == Binary::Or)] = Edge::new(second, &[]);
        function[block].exit = Exit::Branch(inst.args[0], first_edges);
        function[second].exit = Exit::Branch(inst.args[1], edges);
        function[second].cold = function[block].cold;
        pending.push(block);
    }
}
