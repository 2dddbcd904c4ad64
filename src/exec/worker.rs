//! What a thread needs in order to run work-groups.

use std::ptr::NonNull;

/// `count` elements of `size` bytes. Strides are in elements.
#[derive(Clone, Copy, Debug)]
pub struct StridedCopy {
    pub to: usize,
    pub from: usize,
    pub count: usize,
    pub size: usize,
    pub to_stride: usize,
    pub from_stride: usize,
}

#[derive(Default)]
pub struct Worker {
    arena: Vec<u8>,
}

impl Worker {
    /// At least `bytes` of page-aligned memory, valid until the next call.
    pub fn arena(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        self.arena.resize(self.arena.len().max(bytes + 4096), 0);
        let skip = self.arena.as_ptr().align_offset(4096);
        NonNull::new(self.arena[skip..].as_mut_ptr())
    }

    /// # Safety
    /// Both ranges stay valid until `await_copies` returns.
    pub unsafe fn start_copy(&mut self, copy: StridedCopy) {
        for index in 0..copy.count {
            let from = copy.from + index * copy.from_stride * copy.size;
            let to = copy.to + index * copy.to_stride * copy.size;
            // SAFETY: the caller vouches for both ranges.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, copy.size) };
        }
    }

    pub fn await_copies(&mut self) {}
}
