//! Raw blocks of memory, and those that are kept for reuse once freed.
//!
//! Faulting a block's pages in again costs more than most kernels, and programs make and release
//! their temporaries at every step. So the latest freed blocks are kept as they are. Older large
//! ones keep their mapping, but the system may take their pages at any time.

use super::device::global_memory_bytes;
use super::process::Process;
use crate::exec::{HUGE_PAGE, Mapping};
use crate::locks::Mutex;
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
    /// At least `size` bytes, which is not zero, or nothing if the system refuses. The caller aligns
    /// within them, since the C library takes several times as long over an aligned block.
    pub fn new(size: usize) -> Option<Self> {
        let spares = &Process::current().spare_blocks;
        if size >= SMALLEST_KEPT
            && let Some(spare) = spares.0.lock().take(size)
        {
            return Some(spare);
        }
        Self::fresh(size).or_else(|| {
            *spares.0.lock() = Spares::default();
            Self::fresh(size)
        })
    }

    fn fresh(size: usize) -> Option<Self> {
        if size >= HUGE_PAGE {
            return Mapping::new(size).inspect(super::numa::spread).map(Self::Mapped);
        }
        let layout = Layout::array::<u8>(size).ok()?;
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
    fn take(&mut self, size: usize) -> Option<Block> {
        let spare = self.recent.take(size).or_else(|| self.older.take(size));
        if spare.is_none() {
            // Giving back as much as is taken keeps the older ones from raising the peak.
            let room = self.older.bytes.saturating_sub(size);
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
    fn take(&mut self, size: usize) -> Option<Block> {
        let fits = |it: &Block| (size..=size + size / 4).contains(&it.size());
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

    #[test]
    fn temporaries_of_alternating_sizes_are_reused() {
        let mut spares = Spares::default();
        let mut cycle = |size| {
            let spare = spares.take(size);
            let was_kept = spare.is_some();
            spares.keep(spare.or_else(|| Block::fresh(size)).unwrap());
            was_kept
        };
        let sizes = [100 << 10, 1 << 20, 5 << 20];
        assert_eq!([(); 2].map(|()| sizes.map(&mut cycle)), [[false; 3], [true; 3]]);
    }

    #[test]
    fn spares_are_bounded_in_number_and_bytes() {
        let mut spares = Spares::default();
        for size in [100 << 10, 3 << 20].into_iter().flat_map(|size| [size; 100]) {
            spares.keep(Block::fresh(size).unwrap());
            assert!(spares.recent.bytes <= MOST_RECENT_BYTES);
            assert!(
                [&spares.recent, &spares.older].iter().all(|it| it.blocks.len() <= MOST_SPARES)
            );
        }
        let before = spares.older.bytes;
        assert!(spares.take(6 << 20).is_none());
        assert_eq!(spares.older.bytes, before - (6 << 20));
    }
}
