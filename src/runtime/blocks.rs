//! Raw blocks of memory, and those that are kept for reuse once freed.
//!
//! Faulting a block's pages in again costs more than most kernels, and programs make and release
//! their temporaries at every step. So the latest freed blocks are kept as they are. Older large
//! ones keep their mapping, but the system may take their pages at any time.

use super::device::global_memory_bytes;
use super::process::Process;
use crate::exec::{HUGE_PAGE, Mapping};
use parking_lot::Mutex;
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::VecDeque;

/// The C library keeps the pages of smaller blocks itself.
const SMALLEST_KEPT: usize = 64 << 10;
const MOST_SPARES: usize = 32;
const MOST_RECENT_BYTES: usize = 64 << 20;

pub enum Block {
    Heap(HeapBlock),
    Mapped(Mapping),
}

pub struct HeapBlock {
    address: usize,
    layout: Layout,
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: this is what `Block::fresh` got for this layout.
        unsafe { System.dealloc(self.address as *mut u8, self.layout) }
    }
}

impl Block {
    /// At least `size` bytes, which is not zero, or nothing if the system refuses.
    pub fn new(size: usize, alignment: usize) -> Option<Self> {
        let (spares, layout) =
            (&Process::current().spare_blocks, Layout::from_size_align(size, alignment).ok()?);
        if size >= SMALLEST_KEPT
            && let Some(spare) = spares.0.lock().take(layout)
        {
            return Some(spare);
        }
        Self::fresh(layout).or_else(|| {
            *spares.0.lock() = Spares::default();
            Self::fresh(layout)
        })
    }

    fn fresh(layout: Layout) -> Option<Self> {
        if layout.size() >= HUGE_PAGE && layout.align() <= HUGE_PAGE {
            return Mapping::new(layout.size()).inspect(super::numa::spread).map(Self::Mapped);
        }
        // SAFETY: the layout is not empty.
        let address = unsafe { System.alloc(layout) } as usize;
        (address != 0).then(|| Self::Heap(HeapBlock { address, layout }))
    }

    pub fn start(&self) -> usize {
        match self {
            Self::Heap(block) => block.address,
            Self::Mapped(mapping) => mapping.start().as_ptr() as usize,
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Heap(block) => block.layout.size(),
            Self::Mapped(mapping) => mapping.size(),
        }
    }

    pub fn recycle(self) {
        if self.size() >= SMALLEST_KEPT {
            Process::current().spare_blocks.0.lock().keep(self);
        }
    }
}

#[derive(Default)]
pub struct SpareBlocks(Mutex<Spares>);

#[derive(Default)]
struct Spares {
    recent: Pile,
    /// Mappings whose contents are discarded.
    older: Pile,
}

impl Spares {
    fn take(&mut self, layout: Layout) -> Option<Block> {
        let spare = self.recent.take(layout).or_else(|| self.older.take(layout));
        if spare.is_none() {
            // Giving back as much as is taken keeps the older ones from raising the peak.
            let room = self.older.bytes.saturating_sub(layout.size());
            while self.older.shed(room).is_some() {}
        }
        spare
    }

    fn keep(&mut self, block: Block) {
        let budget = global_memory_bytes() as usize / 16;
        let recent_budget = budget.min(MOST_RECENT_BYTES);
        let mut age = |block: Block| {
            if block.size() <= budget
                && let Block::Mapped(mut mapping) = block
            {
                mapping.discard_contents();
                self.older.push(Block::Mapped(mapping));
                while self.older.shed(budget).is_some() {}
            }
        };
        if block.size() > recent_budget {
            return age(block);
        }
        self.recent.push(block);
        std::iter::from_fn(|| self.recent.shed(recent_budget)).for_each(age);
    }
}

#[derive(Default)]
struct Pile {
    /// The oldest first.
    blocks: VecDeque<Block>,
    bytes: usize,
}

impl Pile {
    fn push(&mut self, block: Block) {
        self.bytes += block.size();
        self.blocks.push_back(block);
    }

    /// The newest block that would waste little.
    fn take(&mut self, layout: Layout) -> Option<Block> {
        let sizes = layout.size()..=layout.size() + layout.size() / 4;
        let fits =
            |it: &Block| sizes.contains(&it.size()) && it.start().is_multiple_of(layout.align());
        self.remove(self.blocks.iter().rposition(fits)?)
    }

    /// The oldest block, if there are too many or more than `budget` bytes.
    fn shed(&mut self, budget: usize) -> Option<Block> {
        (self.blocks.len() > MOST_SPARES || self.bytes > budget).then(|| self.remove(0))?
    }

    fn remove(&mut self, index: usize) -> Option<Block> {
        self.blocks.remove(index).inspect(|block| self.bytes -= block.size())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(size: usize) -> Layout {
        Layout::from_size_align(size, 128).unwrap()
    }

    #[test]
    fn temporaries_of_alternating_sizes_are_reused() {
        let mut spares = Spares::default();
        let mut cycle = |size| {
            let spare = spares.take(layout(size));
            let was_kept = spare.is_some();
            spares.keep(spare.or_else(|| Block::fresh(layout(size))).unwrap());
            was_kept
        };
        let sizes = [100 << 10, 1 << 20, 5 << 20];
        assert_eq!([(); 2].map(|()| sizes.map(&mut cycle)), [[false; 3], [true; 3]]);
    }

    #[test]
    fn spares_are_bounded_in_number_and_bytes() {
        let mut spares = Spares::default();
        for size in [100 << 10, 3 << 20].into_iter().flat_map(|size| [size; 100]) {
            spares.keep(Block::fresh(layout(size)).unwrap());
            assert!(spares.recent.bytes <= MOST_RECENT_BYTES);
            assert!(
                [&spares.recent, &spares.older].iter().all(|it| it.blocks.len() <= MOST_SPARES)
            );
        }
        let before = spares.older.bytes;
        assert!(spares.take(layout(6 << 20)).is_none());
        assert_eq!(spares.older.bytes, before - (6 << 20));
    }
}
