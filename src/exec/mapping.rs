//! Anonymous memory straight from the kernel, on transparent huge pages when it is large.

use std::ptr::{NonNull, without_provenance_mut};

pub const HUGE_PAGE: usize = 2 << 20;

pub struct Mapping {
    base: NonNull<u8>,
    mapped: usize,
    /// What is skipped at the start to reach a huge-page boundary. It is never touched.
    skipped: usize,
    size: usize,
}

// SAFETY: the mapping is owned, and belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: a shared reference gives only the address.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// `size` page-aligned bytes, or nothing if the system refuses.
    pub fn new(size: usize) -> Option<Self> {
        Self::map(0, size, size >= HUGE_PAGE)
    }

    /// For address space of which little will be touched.
    pub fn on_small_pages(size: usize) -> Option<Self> {
        Self::preferably_at(0, size)
    }

    /// On small pages, at `address` if that is free and not zero.
    pub fn preferably_at(address: usize, size: usize) -> Option<Self> {
        Self::map(address, size, false)
    }

    fn map(hint: usize, size: usize, huge: bool) -> Option<Self> {
        let mapped = size.checked_add(if huge { HUGE_PAGE } else { 0 })?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let base =
            unsafe { libc::mmap(without_provenance_mut(hint), mapped, access, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return None;
        }
        let skipped = if huge { base.addr().next_multiple_of(HUGE_PAGE) - base.addr() } else { 0 };
        let mapping = Self { base: NonNull::new(base.cast())?, mapped, skipped, size };
        if huge {
            mapping.advise(libc::MADV_HUGEPAGE);
        }
        Some(mapping)
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: `skipped` is less than `mapped`.
        unsafe { self.base.add(self.skipped) }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Lets the system take the pages when it is short of memory. The contents become undefined.
    pub fn discard_contents(&mut self) {
        self.advise(libc::MADV_FREE);
    }

    /// Asks for the pages of `bytes`, which start at a page, to come from a NUMA node.
    pub fn prefer_node(&self, node: usize, bytes: std::ops::Range<usize>) {
        let mut mask = vec![0u64; node / 64 + 1];
        mask[node / 64] = 1 << (node % 64);
        let (start, bits) = (self.start().addr().get() + bytes.start, 64 * mask.len() + 1);
        // SAFETY: the mask has one bit fewer than is said, as the kernel expects. A policy changes no contents.
        unsafe {
            libc::syscall(
                libc::SYS_mbind,
                start,
                bytes.len(),
                libc::MPOL_PREFERRED,
                mask.as_ptr(),
                bits,
                0,
            )
        };
    }

    fn advise(&self, advice: libc::c_int) {
        // SAFETY: the range lies in the mapping. Advice that is refused changes nothing.
        unsafe { libc::madvise(self.start().as_ptr().cast(), self.size, advice) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped.
        unsafe { libc::munmap(self.base.as_ptr().cast(), self.mapped) };
    }
}
