//! What a thread needs in order to run work-groups: an arena, and a way to copy in the background.

use super::{Copier, Mapping, StridedCopy};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const SMALLEST_ARENA: usize = 64 << 10;
/// A larger arena is given back when its worker falls idle.
const LARGEST_IDLE_ARENA: usize = 32 << 20;

/// The default worker makes every copy in place.
#[derive(Default)]
pub struct Worker {
    arena: Option<Mapping>,
    /// Gives the helpers of the current process, which a fork replaces.
    copier: Option<fn() -> &'static Copier>,
    pending_copies: Arc<AtomicUsize>,
}

impl Worker {
    pub fn new(copier: fn() -> &'static Copier) -> Self {
        Self { arena: None, copier: Some(copier), pending_copies: Arc::default() }
    }

    /// At least `bytes` of page-aligned memory, valid until the next call.
    #[inline]
    pub fn arena(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        self.await_copies();
        if self.arena.as_ref().is_none_or(|arena| arena.size() < bytes) {
            self.arena = None;
            self.arena = Mapping::new(bytes.max(1).checked_next_multiple_of(SMALLEST_ARENA)?);
        }
        self.arena.as_ref().map(Mapping::start)
    }

    pub fn arena_holds(&self, address: usize) -> bool {
        self.arena
            .as_ref()
            .is_some_and(|it| address.wrapping_sub(it.start().addr().get()) < it.size())
    }

    /// # Safety
    /// Both ranges stay valid until `await_copies` returns.
    #[inline]
    pub unsafe fn start_copy(&mut self, copy: StridedCopy) {
        let copier = self.copier.map(|copier| copier()).filter(|copier| copier.accepts(&copy));
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            match copier {
                Some(copier) => copier.start(copy, &self.pending_copies),
                None => copy.run(),
            }
        }
    }

    #[inline]
    pub fn await_copies(&mut self) {
        if self.pending_copies.load(Ordering::Acquire) != 0
            && let Some(copier) = self.copier
        {
            copier().wait(&self.pending_copies);
        }
    }

    /// Gives back an arena that is too large to keep for later.
    pub fn trim(&mut self) {
        self.await_copies();
        self.arena.take_if(|arena| arena.size() > LARGEST_IDLE_ARENA);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.await_copies();
    }
}
