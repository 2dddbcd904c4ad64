//! What `sandhill explain` tells: how each region runs, and what becomes of each line's accesses,
//! branches and values. It is noted by the passes that decide those things.

use super::assume::assume;
use super::carry::{self, Carried, Keeping};
use super::layout::{Choice, Layout};
use super::shape::Shapes;
use super::spec::{Geometry, Grouping};
use super::tiles::Tiler;
use super::{Coalescer, flow};
use crate::compiler::ir::{Binary, Block, Builder, Cfg, Exit, Function, Space, Value};
use crate::compiler::target::Vectors;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Explanation {
    /// The regions that have work, in order.
    pub parts: Vec<Part>,
    /// Each with the `line` of its instruction.
    pub remarks: Vec<(u32, Remark)>,
    /// The program's dimension whose neighbours share a vector.
    pub lane_dimension: u8,
    /// The work-items do not cooperate, so they run in groups of the driver's choice.
    pub is_regrouped: bool,
    pub is_interchanged: bool,
}

#[derive(Debug)]
pub struct Part {
    pub lines: BTreeSet<u32>,
    pub layout: Layout,
    /// Why work-items do not share vectors, if they do not.
    pub obstacle: Option<Obstacle>,
    /// A test of an id has become the end of the loop over work-items.
    pub is_bounded: bool,
    /// Bounds tests are made once for a tile, and the remarks are of the tiles that pass.
    pub is_speculative: bool,
    /// Tuning will also time it one work-item at a time.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoVectors,
    OwnVectors,
    OneItem,
    PrivateMemory,
    Spinning,
    Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    Access {
        is_store: bool,
        space: Space,
        spacing: Spacing,
        is_masked: bool,
    },
    DivergentBranch,
    DivergentLoop,
    /// On one address for all the lanes, or on one for each.
    Atomic {
        is_combined: bool,
    },
    Call,
    /// A value that is needed after a barrier.
    Kept {
        bytes: u32,
        is_shared: bool,
    },
}

/// How the addresses of neighbouring work-items lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    Same,
    Contiguous,
    /// Contiguous, with several accesses of each work-item joined.
    Joined,
    /// This many bytes apart.
    Strided(i64),
    /// At constant but uneven distances.
    Patterned,
    /// Probably this many bytes apart, which is checked as it runs.
    Likely(i64),
    Scattered(Cause),
}

/// Why an address has no stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Loaded,
    /// An id is multiplied by something that is not a constant.
    UnknownFactor,
    /// Work-items come by it on different paths, or by different steps in a loop.
    Paths,
    Arithmetic,
}

impl Explanation {
    pub(super) fn note_carried(&mut self, function: &Function, cfg: &Cfg, carried: &Carried) {
        // A parameter of a block has no line, so it goes by that of something passed to it.
        let mut lines = FxHashMap::default();
        for edge in cfg.order.iter().flat_map(|&block| function[block].exit.edges()) {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                let line = lines.get(&arg).copied().unwrap_or(function[arg].line);
                lines.extend((line != 0).then_some((param, line)));
            }
        }
        let values = BTreeSet::from_iter(carried.keeping.keys().copied());
        self.remarks.extend(values.into_iter().map(|value| {
            let is_shared = matches!(carried.keeping[&value], Keeping::Shared(_));
            let line = lines.get(&value).copied().unwrap_or(function[value].line);
            (line, Remark::Kept { bytes: carry::kept_bytes(function, value), is_shared })
        }));
    }
}

impl Coalescer<'_> {
    pub fn explain(self, vectors: Vectors) -> Result<Explanation, String> {
        let Geometry { axes, grouping, .. } = self.spec.geometry;
        let explanation = RefCell::new(Explanation::default());
        let this = Coalescer { explanation: Some(&explanation), ..self };
        let decisions = this.finish(this.item(), vectors)?.decisions;
        Ok(Explanation {
            lane_dimension: axes[0],
            is_regrouped: matches!(grouping, Grouping::Fused { .. }),
            is_interchanged: decisions.is_interchanged,
            ..explanation.take()
        })
    }
}

impl Tiler<'_> {
    pub(super) fn explain(&mut self, choice: &Choice, is_bounded: bool) {
        let Some(explanation) = self.explanation else { return };
        let (&Choice { function, cfg, .. }, (layout, is_doubtful)) = (choice, choice.layout());
        let obstacle = match choice.extent[0] {
            _ if layout.lanes > 1 => None,
            _ if choice.vectors == Vectors::Unused => Some(Obstacle::NoVectors),
            Some(1) => Some(Obstacle::OneItem),
            _ if !choice.across && self.decisions.has_own_vectors => Some(Obstacle::OwnVectors),
            _ if !choice.across => Some(Obstacle::PrivateMemory),
            _ if choice.waits_for_others() => Some(Obstacle::Spinning),
            _ => Some(Obstacle::Cost),
        };
        let assumed = obstacle.is_none().then(|| assume(function, layout)).flatten();
        let remarks = match obstacle {
            None => self.remarks(assumed.as_ref().map_or(function, |it| &it.function), layout),
            // These show what the cost would be.
            Some(Obstacle::Cost) => {
                self.remarks(function, Layout { lanes: choice.vectors.lanes(), ..Layout::SINGLE })
            }
            Some(_) => Vec::new(),
        };
        let work = function.insts_in(&cfg.order).filter(|&value| is_work(function, value));
        let lines = work.map(|value| function[value].line).collect();
        let is_speculative = assumed.is_some();
        let mut explanation = explanation.borrow_mut();
        explanation.remarks.extend(remarks);
        explanation.parts.push(Part {
            lines,
            layout,
            obstacle,
            is_bounded,
            is_speculative,
            is_doubtful,
        });
    }

    pub(super) fn explain_shared_loads(&self, region: &Function, loads: &[Value]) {
        let remark = |&load: &Value| {
            let (space, spacing) = (region.place(load)?.access.space, Spacing::Same);
            Some((
                region[load].line,
                Remark::Access { is_store: false, space, spacing, is_masked: false },
            ))
        };
        self.explanation
            .inspect(|it| it.borrow_mut().remarks.extend(loads.iter().filter_map(remark)));
    }

    /// Widens a region just to see what becomes of it.
    fn remarks(&mut self, function: &Function, layout: Layout) -> Vec<(u32, Remark)> {
        let mut b = Builder::like(function);
        let mut args = b.params();
        args[0] = b.binary_with(Binary::And, args[0], -i64::from(layout.width()));
        let kept = std::mem::take(&mut self.scratch);
        self.scratch.remarks = Some(Vec::new());
        self.tile(&mut b, function, layout, &args);
        let mut remarks = std::mem::replace(&mut self.scratch, kept).remarks.unwrap_or_default();

        let mut function = function.clone();
        let cfg = flow::normalise(&mut function);
        let shapes = Shapes::new(&function, &cfg, layout.together());
        remarks
            .extend(cfg.order.iter().filter_map(|&block| branch(&function, &cfg, &shapes, block)));
        remarks
    }
}

/// Addresses are computed again in each region, and values are kept by private accesses, so neither
/// shows which lines a region runs.
fn is_work(function: &Function, value: Value) -> bool {
    match function.place(value) {
        Some(place) => place.access.space != Space::Private,
        None => function[value].op.has_effect() || function[value].ty.scalar.is_float(),
    }
}

fn branch(function: &Function, cfg: &Cfg, shapes: &Shapes, block: Block) -> Option<(u32, Remark)> {
    let Exit::Branch(condition, edges) = &function[block].exit else { return None };
    let is_rare = edges.iter().any(|edge| function[edge.to].cold);
    let leaves_loop =
        cfg.loop_of(block).is_some_and(|of| edges.iter().any(|edge| !cfg.contains(of, edge.to)));
    let remark = if leaves_loop { Remark::DivergentLoop } else { Remark::DivergentBranch };
    (shapes.flow.step(cfg.position(block)).is_divergent && !is_rare)
        .then_some((function[*condition].line, remark))
}
