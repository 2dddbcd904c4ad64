//! Moves the work-item loop inside a loop that strides far through memory. A barrier after every few
//! iterations makes the whole group take those before any work-item goes further, so that the group
//! reads whole rows rather than each vector its own column.

use super::flow;
use super::shape::{Shapes, Togetherness};
use crate::compiler::ir::{Binary, Cfg, Compare, Edge, Exit, Function, Loop, Op, Space, Type};
use crate::compiler::opt::walk::Walks;
use crate::compiler::opt::{self, ssa};

/// As many rows as the prefetchers and the ways of a cache can follow at once.
const ITERATIONS_TOGETHER: u64 = 8;
/// With more values than this to keep for each work-item, the barriers cost more than they save.
const MOST_CARRIED: usize = 12;

/// Gives whether some loop suits, and rearranges those that do if asked to.
pub fn interchange(function: &mut Function, is_wanted: bool) -> bool {
    let cfg = flow::normalise(function);
    let shapes = Shapes::new(function, &cfg, Togetherness::GROUP);
    let homes = ssa::homes(function, &cfg);
    let mut may_split_group = !function.has(|op| op == Op::Barrier || op.is_collective());
    let mut chosen = Vec::new();
    for (of, data) in cfg.loops.iter().filter(|&(of, _)| cfg.is_innermost(of)) {
        let walks = Walks::new(function, &cfg, &homes, of);
        let strides_far = |value| {
            function.place(value).is_some_and(|place| {
                let walk = walks.of(function.split_offset(place.pointer).0);
                let is_row =
                    shapes[place.pointer].stride.is_some_and(|stride| (1..=16).contains(&stride));
                is_row
                    && place.access.space == Space::Global
                    && walk.is_some_and(|walk| walk.is_far(function))
            })
        };
        let blocks = cfg.blocks_of(of);
        let suits = !shapes.flow.is_divergent(of)
            && function[data.header].params.len() <= MOST_CARRIED
            && function.insts_in(blocks).all(|value| function[value].op != Op::Barrier)
            && function.insts_in(blocks).any(strides_far);
        let is_convergent = shapes.flow.is_convergent(&cfg, data.header);
        // Work-items that skip the only loop with a barrier just run on to their end.
        if suits && (is_convergent || (may_split_group && data.depth == 1 && chosen.is_empty())) {
            chosen.push(of);
            if !is_convergent {
                break;
            }
            may_split_group = false;
        }
    }
    chosen.iter().filter(|_| is_wanted).for_each(|&of| strip_mine(function, &cfg, of));
    opt::simplify(function);
    !chosen.is_empty()
}

fn strip_mine(function: &mut Function, cfg: &Cfg, of: Loop) {
    let header = cfg.loops[of].header;
    let latch = *cfg.blocks_of(of).last().expect("a loop has blocks");
    let outer = function.add_block(&function.types_of(&function[header].params));
    for (new, old) in
        function[outer].params.clone().into_iter().zip(function[header].params.clone())
    {
        function[new].facts = function[old].facts;
    }
    function[cfg.before(of)].exit.edges_mut()[0].to = outer;
    function[outer].exit = Exit::Jump(Edge::new(header, &function[outer].params));

    let done = function.add_param(header, Type::I32);
    let [zero, one, all] =
        [0, 1, ITERATIONS_TOGETHER].map(|number| function.constant(Type::I32, number));
    let next = function.add_value(Op::Binary(Binary::Add), Type::I32, &[done, one], 0);
    let goes_on = function.add_value(Op::Compare(Compare::LtS), Type::BOOL, &[next, all], 0);
    let (pause, barrier) =
        (function.add_block(&[]), function.add_value(Op::Barrier, Type::VOID, &[], 0));
    let back = function[latch].exit.edges()[0].clone();
    function[pause].insts.push(barrier);
    function[pause].exit = Exit::Jump(Edge::new(outer, &back.args));
    function[latch].insts.extend([next, goes_on]);
    function[latch].exit = Exit::Branch(goes_on, [back, Edge::new(pause, &[])]);
    function.pass(outer, header, zero);
    function.pass(latch, header, next);
}
