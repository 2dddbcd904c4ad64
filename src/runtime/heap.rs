//! Turns a lack of memory into an error code.
//!
//! Rust ends the process when an allocation fails. So the driver holds some address space in
//! reserve, and gives it up to let the call or the command under way finish. Calls that would take
//! more memory are then refused until the reserve can be had again.

use super::error::{Result, error};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// Enough to build and compile a large kernel. It is never touched, so it takes no real memory.
const RESERVE: Layout = Layout::new::<[u8; 48 << 20]>();

static HELD: AtomicPtr<u8> = AtomicPtr::new(null_mut());

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

/// Must come before work that allocates.
#[inline]
pub fn check_reserve() -> Result {
    if HELD.load(Relaxed).is_null() { renew_reserve() } else { Ok(()) }
}

#[cold]
fn renew_reserve() -> Result {
    // SAFETY: the layout is not empty.
    let fresh = unsafe { System.alloc(RESERVE) };
    if fresh.is_null() {
        return Err(error!(OutOfHostMemory, "the process has run out of memory"));
    }
    replace_reserve(fresh);
    Ok(())
}

fn replace_reserve(fresh: *mut u8) {
    let old = HELD.swap(fresh, Relaxed);
    if !old.is_null() {
        // SAFETY: it came from `renew_reserve`, and the swap has made it ours alone.
        unsafe { System.dealloc(old, RESERVE) };
    }
}

#[inline]
fn with_reserve(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if !block.is_null() {
        return block;
    }
    replace_reserve(null_mut());
    allocate()
}

// SAFETY: every call goes to the system's allocator, and one that fails there has changed nothing.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        with_reserve(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        with_reserve(|| unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        with_reserve(|| unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}
