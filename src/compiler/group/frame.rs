//! The bytes that a launch hands to the compiled function: its range, then the arguments.

use crate::compiler::ir::Query;
use crate::compiler::program::{Param, ParamKind};

/// The alignment of a frame, and the most that an argument can ask for.
pub const FRAME_ALIGNMENT: usize = 128;

/// Each local array among the arguments is aligned to this, and has as many unused bytes before it.
pub const LOCAL_GAP: usize = 128;

/// The eight-byte fields that start a frame, each with three physical dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    GlobalSize,
    GlobalOffset,
    /// The size of the groups that the compiled function runs, save those at an edge.
    GroupSize,
    GroupCount,
    /// Has one dimension.
    WorkDim,
}

impl Field {
    pub const fn offset(self, dimension: usize) -> usize {
        (self as usize * 3 + dimension) * 8
    }

    pub fn answering(query: Query) -> Option<Self> {
        Some(match query {
            Query::GlobalSize => Self::GlobalSize,
            Query::GlobalOffset => Self::GlobalOffset,
            Query::EnqueuedLocalSize => Self::GroupSize,
            Query::NumGroups => Self::GroupCount,
            Query::WorkDim => Self::WorkDim,
            _ => return None,
        })
    }
}

/// A local array is passed as its offset from the end of the variant's own part of the arena.
#[derive(Clone, Debug)]
pub struct FrameLayout {
    pub offsets: Vec<usize>,
    pub size: usize,
    pub has_aggregates: bool,
}

impl FrameLayout {
    pub fn new(params: &[Param]) -> Self {
        let mut size = Field::WorkDim.offset(1);
        let mut place = |param: &Param| {
            let (bytes, align) = match param.kind {
                ParamKind::Number { size, .. } => (size as usize, 8),
                ParamKind::Aggregate { size, align } => (size as usize, align as usize),
                _ => (8, 8),
            };
            let offset = size.next_multiple_of(align.clamp(8, FRAME_ALIGNMENT));
            size = offset + bytes.next_multiple_of(8);
            offset
        };
        let offsets = params.iter().map(&mut place).collect();
        let has_aggregates =
            params.iter().any(|param| matches!(param.kind, ParamKind::Aggregate { .. }));
        Self { offsets, size, has_aggregates }
    }
}
