//! The helper threads behind `async_work_group_copy`.
//!
//! A copy is handed over only if it is large enough to repay that and a core is free to make it.

use super::{Job, Place, Pool, Runner, Stage, Task, Worker};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Below this, handing a copy over and fetching its lines from another core's cache takes longer
/// than making it: so it was at every size up to 256 KiB, in a double-buffered loop on two cores.
const WORTHWHILE_BYTES: usize = 384 << 10;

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

impl StridedCopy {
    /// # Safety
    /// Both ranges are valid.
    pub(super) unsafe fn run(&self) {
        // SAFETY: the caller vouches for both ranges. A constant size makes each copy one move.
        unsafe {
            match self.size {
                _ if self.count == 0 => {}
                size if self.to_stride == 1 && self.from_stride == 1 => {
                    std::ptr::copy(self.from as *const u8, self.to as *mut u8, self.count * size)
                }
                1 => self.run_elements(1),
                2 => self.run_elements(2),
                4 => self.run_elements(4),
                8 => self.run_elements(8),
                16 => self.run_elements(16),
                size => self.run_elements(size),
            }
        }
    }

    #[inline(always)]
    unsafe fn run_elements(&self, size: usize) {
        for index in 0..self.count {
            let from = self.from + index * self.from_stride * size;
            let to = self.to + index * self.to_stride * size;
            // SAFETY: the element lies in the ranges that the caller vouches for.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, size) };
        }
    }
}

struct CopyJob {
    copy: StridedCopy,
    pending: Arc<AtomicUsize>,
}

impl Job for CopyJob {
    fn run(&self, _pieces: Range<usize>, _worker: &mut Worker) -> Option<Stage> {
        // SAFETY: whoever called `Copier::start` keeps both ranges valid until `finish`.
        unsafe { self.copy.run() };
        None
    }

    fn finish(self, _runner: &mut Runner<Self>) {
        self.pending.fetch_sub(1, Ordering::Release);
    }
}

pub struct Copier {
    helpers: Pool<CopyJob>,
    forced_from: Option<usize>,
    core_is_free: fn() -> bool,
}

impl Copier {
    /// With `forced_from`, exactly the copies of that many bytes or more are handed over.
    pub fn new(helpers: usize, forced_from: Option<usize>, core_is_free: fn() -> bool) -> Self {
        let helpers = Pool::new("sandhill-copy", vec![Place::anywhere(helpers)], Worker::default);
        Self { helpers, forced_from, core_is_free }
    }

    #[inline]
    pub(super) fn accepts(&'static self, copy: &StridedCopy) -> bool {
        let bytes = copy.count.saturating_mul(copy.size);
        let wanted = match self.forced_from {
            Some(threshold) => bytes >= threshold,
            None => bytes >= WORTHWHILE_BYTES && (self.core_is_free)(),
        };
        wanted && self.helpers.start().is_ok()
    }

    /// # Safety
    /// Both ranges stay valid until `pending` is back at zero.
    pub(super) unsafe fn start(&'static self, copy: StridedCopy, pending: &Arc<AtomicUsize>) {
        pending.fetch_add(1, Ordering::Relaxed);
        self.helpers.submit(Task::new(
            CopyJob { copy, pending: pending.clone() },
            Stage { pieces: 0..1, expected: None },
        ));
    }

    /// Takes back the copies that no helper has begun, and waits for the rest.
    pub(super) fn wait(&'static self, pending: &AtomicUsize) {
        let done = || pending.load(Ordering::Acquire) == 0;
        while !done() {
            self.helpers.help(done, |_| true);
            if !done() {
                std::thread::yield_now();
            }
        }
    }
}
