//! Copies and fills of boxes of bytes, cut into pieces that all cores can share.

use super::bytes::Stores;
use super::host::cache_bytes;
use smallvec::SmallVec;
use std::ops::Range;
use std::time::Duration;

/// A multiple of every pattern's size, so that each piece starts a pattern.
const PIECE_BYTES: usize = 32 << 10;
/// Anything smaller fits every cache, whose size then need not be looked up.
const SMALLEST_STREAM: usize = 2 << 20;
const BYTES_PER_NANOSECOND: usize = 12;
const NANOSECONDS_PER_ROW: usize = 4;

/// The bytes in a row, the rows in a slice, and the slices.
pub type Extent = [usize; 3];

/// A box of bytes in memory. Its rows do not overlap, and lie in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub address: usize,
    pub extent: Extent,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

impl Region {
    pub fn linear(address: usize, size: usize) -> Self {
        Self::packed(address, [size, 1, 1])
    }

    pub fn packed(address: usize, extent: Extent) -> Self {
        Self { address, extent, pitches: [extent[0], extent[0] * extent[1]] }
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// The address after the last byte, unless that overflows.
    pub fn end(&self) -> Option<usize> {
        let [width, rows, slices] = self.extent;
        let last_row = (rows - 1).checked_mul(self.pitches[0])?;
        let last_slice = (slices - 1).checked_mul(self.pitches[1])?;
        [last_row, last_slice, width].into_iter().try_fold(self.address, usize::checked_add)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        if self.end() <= Some(other.address) || other.end() <= Some(self.address) {
            return false;
        }
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(our), Some(their)) = (ours.peek(), theirs.peek()) {
            if our.end <= their.start {
                ours.next();
            } else if their.end <= our.start {
                theirs.next();
            } else {
                return true;
            }
        }
        false
    }

    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.extent[1] * self.extent[2]).map(|row| self.row_address(row));
        starts.map(|start| start..start + self.extent[0])
    }

    /// Rows are counted through all slices.
    fn row_address(&self, row: usize) -> usize {
        let rows = self.extent[1];
        self.address + row % rows * self.pitches[0] + row / rows * self.pitches[1]
    }

    fn is_packed(&self) -> bool {
        self.end() == Some(self.address + self.bytes())
    }
}

enum Source {
    Region(Region),
    Pattern(SmallVec<u8, 16>),
}

pub struct Transfer {
    to: Region,
    source: Source,
    /// What a profile calls it.
    pub name: &'static str,
}

impl Transfer {
    /// The regions have the same extent.
    #[inline]
    pub fn copy(to: Region, from: Region) -> Self {
        if to.is_packed() && from.is_packed() {
            let [to, from] = [to, from].map(|at| Region::linear(at.address, at.bytes()));
            return Self { to, source: Source::Region(from), name: "copy" };
        }
        Self { to, source: Source::Region(from), name: "copy" }
    }

    /// The pattern's size is a power of two that divides a row and `MAX_PATTERN_BYTES`.
    pub fn fill(to: Region, pattern: &[u8]) -> Self {
        let to = if to.is_packed() { Region::linear(to.address, to.bytes()) } else { to };
        let uniform = pattern.iter().all(|&byte| byte == pattern[0]);
        Self {
            to,
            source: Source::Pattern(if uniform { &pattern[..1] } else { pattern }.into()),
            name: "fill",
        }
    }

    pub fn pieces(&self) -> usize {
        self.to.bytes().div_ceil(PIECE_BYTES).max(1)
    }

    pub fn expected_time(&self) -> Duration {
        let [_, rows, slices] = self.to.extent;
        let time = self.to.bytes() / BYTES_PER_NANOSECOND + rows * slices * NANOSECONDS_PER_ROW;
        Duration::from_nanos(time as u64)
    }

    /// # Safety
    /// The regions are valid, and nothing else writes to them.
    pub unsafe fn run(&self, pieces: Range<usize>) {
        let (width, stores) = (self.to.extent[0], self.stores());
        let end = (pieces.end * PIECE_BYTES).min(self.to.bytes());
        let mut at = pieces.start * PIECE_BYTES;
        while at < end {
            let (row, column) = (at / width, at % width);
            let size = (width - column).min(end - at);
            let to = (self.to.row_address(row) + column) as *mut u8;
            // SAFETY: this part of a row lies in both regions.
            unsafe {
                match &self.source {
                    Source::Region(from) => {
                        stores.copy(to, (from.row_address(row) + column) as *const u8, size)
                    }
                    Source::Pattern(pattern) => stores.fill(to, pattern, size),
                }
            }
            at += size;
        }
        stores.finish();
    }

    fn stores(&self) -> Stores {
        let sides = if matches!(self.source, Source::Region(_)) { 2 } else { 1 };
        let touched = self.to.bytes().saturating_mul(sides);
        let spills = touched >= SMALLEST_STREAM && touched as u64 > cache_bytes();
        if spills { Stores::Streaming } else { Stores::Cached }
    }
}
