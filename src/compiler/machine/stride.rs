//! Loop work on widened code.

use crate::compiler::ir::Function;

pub fn tighten_loops(function: &mut Function) {
    crate::compiler::opt::loops::repeat_short_bodies(function, 0);
}
