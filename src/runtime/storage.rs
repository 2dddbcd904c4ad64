//! The bytes behind buffers, images and shared virtual memory. They start out undefined.
//!
//! Large blocks sit on huge pages, and are kept for a while once freed, since faulting their pages
//! in again costs more than most kernels. Blocks start at staggered offsets, so that equal indices
//! of several buffers do not fall in one cache set, and end where kernels have slack to read into.

use super::device::{BASE_ALIGNMENT, global_memory_bytes};
use super::error::{Result, error};
use super::process::Process;
use crate::compiler::group::spec::{SLACK, has_slack};
use crate::exec::{HUGE_PAGE, Mapping};
use parking_lot::Mutex;
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const PAGE: usize = 4096;
const SMALLEST_STAGGERED: usize = 32 << 10;
/// Covers the sets of a second-level cache, which are contiguous only within a huge page.
const LARGE_STAGGER: usize = 64 << 10;
const MAX_SPARE_MAPPINGS: usize = 16;

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);

pub struct Storage {
    address: usize,
    size: usize,
    backing: Backing,
}

enum Backing {
    Heap { address: usize, layout: Layout },
    Mapped(Option<Mapping>),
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
        let padded = size + BASE_ALIGNMENT + SLACK;
        let (start, period, backing) = if size >= HUGE_PAGE && alignment <= PAGE {
            let mapping = Process::current().spare_mappings.take_or_map(padded + LARGE_STAGGER)?;
            (mapping.start().as_ptr() as usize, LARGE_STAGGER, Backing::Mapped(Some(mapping)))
        } else {
            let period = if size >= SMALLEST_STAGGERED { PAGE } else { 0 };
            let layout = Layout::from_size_align(padded + period, alignment).ok()?;
            // SAFETY: the layout is not empty.
            let address = Some(unsafe { System.alloc(layout) } as usize).filter(|&at| at != 0)?;
            (address, period, Backing::Heap { address, layout })
        };
        let skip = next_stagger().wrapping_sub(start).checked_rem(period).unwrap_or(0);
        let address = start + (skip & !(alignment - 1));
        let moves_on = alignment == BASE_ALIGNMENT && !has_slack(address + size);
        Some(Self { address: address + if moves_on { alignment } else { 0 }, size, backing })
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
        match &mut self.backing {
            // SAFETY: this is what `allocate` got for this layout.
            Backing::Heap { address, layout } => unsafe {
                System.dealloc(*address as *mut u8, *layout)
            },
            Backing::Mapped(mapping) => {
                if let Some(mapping) = mapping.take() {
                    Process::current().spare_mappings.keep(mapping);
                }
            }
        }
    }
}

/// Freed mappings, the oldest first. The system may take their pages at any time.
#[derive(Default)]
pub struct SpareMappings(Mutex<VecDeque<Mapping>>);

impl SpareMappings {
    fn take_or_map(&self, size: usize) -> Option<Mapping> {
        let mut spares = self.0.lock();
        let fits = |spare: &Mapping| (size..=size + size / 4).contains(&spare.size());
        if let Some(index) = spares.iter().rposition(fits) {
            return spares.remove(index);
        }
        // Giving back as much as is taken keeps spares from raising the peak.
        let mut freed = 0;
        while freed < size
            && let Some(oldest) = spares.pop_front()
        {
            freed += oldest.size();
        }
        let mapping = Mapping::new(size).or_else(|| {
            spares.clear();
            Mapping::new(size)
        });
        mapping.inspect(super::numa::spread)
    }

    fn keep(&self, mut mapping: Mapping) {
        let budget = global_memory_bytes() as usize / 16;
        if mapping.size() > budget {
            return;
        }
        mapping.discard_contents();
        let mut spares = self.0.lock();
        spares.push_back(mapping);
        while spares.len() > MAX_SPARE_MAPPINGS
            || spares.iter().map(Mapping::size).sum::<usize>() > budget
        {
            spares.pop_front();
        }
    }
}
