//! What a variant of a kernel may assume, and how it is asked to arrange its work.
//!
//! Dimensions here are physical: work-items that are neighbours in dimension 0 share a vector.

use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    pub geometry: Geometry,
    /// One for each parameter of the kernel.
    pub params: SmallVec<Known, 8>,
    /// Every id and size is below `SMALL_RANGE`.
    pub small_range: bool,
    pub zero_offset: bool,
    /// No buffer is larger than `opt::index::SMALL_OBJECT_BYTES`.
    pub small_buffers: bool,
    /// No two buffer arguments overlap.
    pub disjoint_buffers: bool,
    /// `SLACK` bytes past the end of each buffer are mapped, so loads may be wider than they need.
    pub slack_buffers: bool,
    pub global_size: Option<[u64; 3]>,
}

/// The arena, the frame and the program's variables always have this much after them.
pub const SLACK: usize = 64;
pub const SMALLEST_PAGE: usize = 4096;

/// Whether the page in which something ends has room for the slack.
pub fn has_slack(end: usize) -> bool {
    end.next_multiple_of(SMALLEST_PAGE) - end >= SLACK
}

pub const SMALL_RANGE: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    Nothing,
    /// The whole value of a scalar.
    Bits(u64),
    /// What an image's value holds above `image::CODE_SHIFT`.
    ImageCode(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    /// The program's dimension that each physical one runs.
    pub axes: [u8; 3],
    pub grouping: Grouping,
    /// The program's local size, if vectors lie across its groups. The range is then the numbers of
    /// groups, with each group's work-items in line along dimension 1.
    pub lined_up: Option<[u32; 3]>,
}

/// How the groups that the compiled function runs relate to the program's work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// They are the same, and all of this size.
    Fixed([u32; 3]),
    /// The same again, but with rows too narrow for vectors or uneven for sub-groups, so their
    /// work-items are taken in one row.
    Flattened([u32; 3]),
    /// They are the same, of any size that has at most this many work-items once each row is
    /// padded to `ROW_ALIGNMENT`. A flat one is taken in one row.
    Variable { capacity: u32, is_flat: bool },
    /// The work-items do not cooperate, so they are regrouped. `local` is the size that they see.
    Fused { size: [u32; 3], local: [u32; 3], is_exact: bool },
}

/// Rows of per-item storage start at a multiple of this many work-items.
pub const ROW_ALIGNMENT: u32 = 8;

impl Grouping {
    /// The size of the groups that the compiled function runs, if it is fixed.
    pub fn size(self) -> Option<[u32; 3]> {
        match self {
            Self::Fixed(size) | Self::Fused { size, .. } => Some(size),
            Self::Flattened([x, y, z]) => Some([x * y * z, 1, 1]),
            Self::Variable { .. } => None,
        }
    }

    /// The work-items that per-item storage must have room for.
    pub fn capacity(self) -> u32 {
        match self {
            Self::Variable { capacity, .. } => capacity,
            _ => padded_items(self.size().expect("the size is fixed")),
        }
    }
}

pub fn padded_items([x, y, z]: [u32; 3]) -> u32 {
    x.next_multiple_of(ROW_ALIGNMENT) * y * z
}

/// Choices that change a variant's speed but never its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub style: Style,
    /// Spend compile time on interleaving, speculation and unrolling.
    pub thorough: bool,
    /// Doublings, or halvings if negative, of the interleave that the cost model picks.
    pub interleave: i8,
    pub rows: Rows,
    /// Run far-striding loops a few iterations at a time for the whole group.
    pub interchange: bool,
    /// Write contiguous output past the caches.
    pub stream: bool,
    /// Use the gather instructions where they are thought slow, and the reverse.
    pub other_gathers: bool,
    /// Check before each gather or scatter whether one plain access would do.
    pub hopes_for_runs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    ByCost,
    /// Each lane runs a work-item.
    Across,
    /// The same, but only in the regions that are sure to gain by it.
    Wary,
    /// One work-item at a time, with SIMD only for its own vector types.
    Within,
}

/// Whether to interleave vectors from several rows rather than from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    ByCost,
    One,
    Several,
}

impl Plan {
    /// What a first launch waits for.
    pub const QUICK: Self = Self {
        style: Style::ByCost,
        thorough: false,
        interleave: 0,
        rows: Rows::ByCost,
        interchange: false,
        stream: false,
        other_gathers: false,
        hopes_for_runs: false,
    };
    pub const THOROUGH: Self = Self { thorough: true, interchange: true, ..Self::QUICK };
}
