//! The bytes behind buffers, images and shared virtual memory. They start out undefined.
//!
//! They start at staggered offsets in their blocks, so that equal indices of several buffers do not
//! fall in one cache set, and end where kernels have slack to read into.

use super::blocks::Block;
use super::device::{BASE_ALIGNMENT, global_memory_bytes};
use super::error::{Result, error};
use crate::compiler::group::spec::{SLACK, has_slack};
use crate::exec::HUGE_PAGE;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const PAGE: usize = 4096;
const SMALLEST_STAGGERED: usize = 32 << 10;
/// Covers the sets of a second-level cache, which are contiguous only within a huge page.
const LARGE_STAGGER: usize = 64 << 10;

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);

pub struct Storage {
    address: usize,
    size: usize,
    /// Taken only by `drop`.
    block: Option<Block>,
}

impl Storage {
    pub fn new(size: usize) -> Result<Self> {
        Self::aligned(size, BASE_ALIGNMENT)
    }

    /// `alignment` is a power of two.
    pub fn aligned(size: usize, alignment: usize) -> Result<Self> {
        let limit = global_memory_bytes() as usize;
        let claim = |used: usize| used.checked_add(size).filter(|&total| total <= limit);
        BYTES_IN_USE.try_update(Relaxed, Relaxed, claim).map_err(|used| {
            error!(
                MemObjectAllocationFailure,
                "cannot allocate {size} bytes: {used} of the device's {limit} are in use"
            )
        })?;
        Self::allocate(size, alignment.max(BASE_ALIGNMENT)).ok_or_else(|| {
            BYTES_IN_USE.fetch_sub(size, Relaxed);
            error!(MemObjectAllocationFailure, "the system refused {size} bytes")
        })
    }

    fn allocate(size: usize, alignment: usize) -> Option<Self> {
        let period = match size {
            ..SMALLEST_STAGGERED => 0,
            SMALLEST_STAGGERED..HUGE_PAGE => PAGE,
            HUGE_PAGE.. => LARGE_STAGGER,
        };
        let block = Block::new(alignment.checked_add(size + BASE_ALIGNMENT + SLACK + period)?)?;
        let start = block.start().next_multiple_of(alignment);
        let skip = if period == 0 { 0 } else { next_stagger().wrapping_sub(start) & (period - 1) };
        let address = start + (skip & !(alignment - 1));
        let moves_on = alignment == BASE_ALIGNMENT && !has_slack(address + size);
        let address = address + if moves_on { alignment } else { 0 };
        Some(Self { address, size, block: Some(block) })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

/// Moves on by a page and an odd number of alignment units.
fn next_stagger() -> usize {
    static STAGGER: AtomicUsize = AtomicUsize::new(0);
    STAGGER.fetch_add(PAGE + 9 * BASE_ALIGNMENT, Relaxed)
}

impl Drop for Storage {
    fn drop(&mut self) {
        BYTES_IN_USE.fetch_sub(self.size, Relaxed);
        self.block.take().into_iter().for_each(Block::recycle);
    }
}
