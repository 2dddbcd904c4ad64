//! Unrolls the loops in which each work-item walks along a row of its own, as in a matrix-vector
//! product. The accesses of several iterations then lie side by side, and are bundled into one wide
//! access for each lane instead of a gather for each iteration.

use super::flow;
use super::shape::{Shapes, Togetherness};
use crate::compiler::ir::Function;
use crate::compiler::opt::walk::Walks;
use crate::compiler::opt::{cost, loops, ssa};

const BUNDLE_BYTES: i64 = 16;
const LARGEST_UNROLLED: u32 = 400;

pub fn unroll_row_walks(function: &mut Function) -> bool {
    let mut closed = function.clone();
    let cfg = flow::normalise(&mut closed);
    let shapes = Shapes::new(&closed, &cfg, Togetherness::GROUP);
    let mut homes = None;
    loops::apply(function, |function, cfg, of, _| {
        let blocks = cfg.is_innermost(of).then(|| cfg.blocks_of(of))?;
        let walks =
            Walks::new(function, cfg, homes.get_or_insert_with(|| ssa::homes(function, cfg)), of);
        let pace_along_row = |value| {
            let place = function.place(value)?;
            let pace = walks.of(function.split_offset(place.pointer).0)?.pace(function)?.abs();
            let is_apart =
                shapes[place.pointer].stride.is_none_or(|stride| stride.abs() >= BUNDLE_BYTES);
            (is_apart && (1..BUNDLE_BYTES).contains(&pace) && BUNDLE_BYTES % pace == 0)
                .then_some(pace)
        };
        let most =
            (BUNDLE_BYTES / function.insts_in(blocks).filter_map(pace_along_row).min()?) as u32;
        let body = cost::of_blocks(function, blocks);
        let times = [most, 4]
            .into_iter()
            .find(|&times| times <= most && times * body <= LARGEST_UNROLLED)?;
        loops::repetition(function, cfg, of, times)
    })
}
