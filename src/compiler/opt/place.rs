//! Global code motion: each pure instruction goes out of as many loops as it can, and otherwise
//! into the branch that needs it.

use super::ssa::homes;
use crate::compiler::ir::{Block, Cfg, Function, Op, Space, Value};
use cranelift_entity::SecondaryMap;

/// A value that leaves a loop is live all through it. This bounds the product of those values and
/// the blocks, which the register allocator's time and memory grow with.
const HOISTED_TIMES_BLOCKS: usize = 1 << 21;

pub fn place(function: &mut Function, cfg: &Cfg) {
    let original = homes(function, cfg);
    let all: Vec<Value> = function.insts_in(&cfg.order).collect();
    let later = |a: Block, b: Block| if cfg.position(a) > cfg.position(b) { a } else { b };
    let mut earliest = original.clone();
    for &value in all.iter().filter(|&&value| function[value].op.is_pure()) {
        let operands = function[value].args.iter().filter_map(|&arg| earliest[arg]);
        earliest[value] = Some(operands.fold(function.entry(), later));
    }

    // The nearest block that dominates every use.
    let mut latest = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
    let note_use = |latest: &mut SecondaryMap<Value, Option<Block>>, value: Value, at: Block| {
        if original[value].is_some() {
            latest[value] = Some(latest[value].map_or(at, |known| cfg.common_dominator(known, at)));
        }
    };
    for &block in &cfg.order {
        function[block].exit.uses().for_each(|value| note_use(&mut latest, value, block));
    }
    let mut placed = SecondaryMap::<Block, Vec<Value>>::with_capacity(function.blocks.len());
    let mut hoists_left = HOISTED_TIMES_BLOCKS / cfg.order.len();
    let mut hoist = |function: &Function, earliest, latest| {
        let block =
            if hoists_left > 0 { shallowest(function, cfg, earliest, latest) } else { latest };
        hoists_left -= usize::from(block != latest);
        block
    };
    let mut leaves_home = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    for &block in &cfg.order {
        function
            .uses_in(block)
            .for_each(|value| leaves_home[value] |= original[value] != Some(block));
    }
    for &value in all.iter().rev() {
        let home = original[value].expect("the instruction is in a block");
        let chosen = match (function[value].op, latest[value], earliest[value]) {
            (op, Some(latest), Some(earliest)) if op.is_pure() => {
                // Moving it down would keep two values waiting in place of one.
                let frees_registers =
                    || function[value].args.iter().filter(|&&arg| !leaves_home[arg]).count() > 1;
                let stays = latest != home
                    && frees_registers()
                    && always_follows(function, cfg, home, latest);
                hoist(function, earliest, if stays { home } else { latest })
            }
            // A load may be put off, but not brought forward past the test that guards it.
            (Op::Load(access), Some(latest), _) if access.space == Space::Constant => {
                hoist(function, home, latest)
            }
            _ => home,
        };
        placed[chosen].push(value);
        function[value].args.iter().for_each(|&arg| note_use(&mut latest, arg, chosen));
    }
    for &block in &cfg.order {
        placed[block].reverse();
        function[block].insts = std::mem::take(&mut placed[block]);
    }
}

/// `later` is near, and runs about as often as `block`.
fn always_follows(function: &Function, cfg: &Cfg, block: Block, later: Block) -> bool {
    const NEAR: usize = 64;
    let (start, end) = (cfg.position(block), cfg.position(later));
    (start..start + NEAR).contains(&end)
        && cfg.loop_of(block) == cfg.loop_of(later)
        && cfg.order[start..end]
            .iter()
            .flat_map(|&from| function.successors(from))
            .all(|to| cfg.position(to) <= end)
}

/// The latest block in the fewest loops, on the way up from `latest` to `earliest`.
fn shallowest(function: &Function, cfg: &Cfg, earliest: Block, latest: Block) -> Block {
    let mut block = latest;
    while let Some(inner) = cfg.loop_of(block) {
        let above = cfg.before(inner);
        let leaves_cold = function[block].cold && !function[above].cold;
        if leaves_cold || !cfg.dominates(earliest, above) {
            break;
        }
        block = above;
    }
    block
}
