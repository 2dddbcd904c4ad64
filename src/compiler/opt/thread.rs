//! Sends a jump past a block that only tests what the jump passes, when that is a constant. This is
//! the shape of `a && b` as a value, and of LLVM's unoptimised loop conditions.

use crate::compiler::ir::{Block, Cfg, Exit, Function, Value};
use cranelift_entity::SecondaryMap;

/// Gives whether it changed any.
pub fn thread_jumps(function: &mut Function) -> bool {
    let tested = |function: &Function, block: Block| match function[block].exit {
        Exit::Branch(condition, _) if function[block].insts.is_empty() => {
            (function[block].params[..] == [condition]).then_some(condition)
        }
        _ => None,
    };
    if function.blocks.keys().all(|block| tested(function, block).is_none()) {
        return false;
    }
    let cfg = Cfg::new(function);
    let mut uses = SecondaryMap::<Value, u32>::new();
    cfg.order.iter().flat_map(|&block| function.uses_in(block)).for_each(|value| uses[value] += 1);
    let mut changed = false;
    for &block in &cfg.order {
        // A way around a loop's header would be a second entry.
        let is_passable = tested(function, block).is_some_and(|param| uses[param] == 1)
            && cfg.loop_headed_by(block).is_none();
        for &from in cfg.predecessors(block).iter().filter(|_| is_passable) {
            for at in 0..function[from].exit.edges().len() {
                let edges = function[from].exit.edges();
                let passed = edges[at].args.first().filter(|_| edges[at].to == block);
                let Some(bits) = passed.and_then(|&arg| function.bits(arg)) else { continue };
                let onward = function[block].exit.edges()[usize::from(bits == 0)].clone();
                if edges.iter().all(|edge| edge.to != onward.to) {
                    function[from].exit.edges_mut()[at] = onward;
                    changed = true;
                }
            }
        }
    }
    changed
}
