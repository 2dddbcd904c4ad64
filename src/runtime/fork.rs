//! Keeps the driver usable in a forked child.
//!
//! A fork waits for compilations, whose libraries set up shared tables under locks. The child then
//! forgets the parent's threads. The driver's own statics never wait: see `lazy` and `locks`.

use super::process::Process;
use crate::lazy::Lazy;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

/// A host that forks only to run another program must not be held up for longer.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_micros(200);
const ONE_FORK: usize = 1 << 32;

/// The live `NoFork` guards, plus `ONE_FORK` for each fork under way.
static ACTIVITY: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// Changes in a forked child.
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Must come before there is anything that a fork could disturb.
pub(super) fn watch() {
    static WATCH: Lazy<()> = Lazy::new(|| {
        // SAFETY: the handlers only use atomics and sleep, and the library is never unloaded. They
        // do no harm if they are registered twice.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        // The first steal sets up a collector that all deques share, and others wait for that.
        let _no_fork = NoFork::enter();
        _ = crossbeam_deque::Worker::<()>::new_lifo().stealer().steal();
    });
    *WATCH
}

/// Holds off forks while it lives. Guards may nest.
pub struct NoFork(());

impl NoFork {
    pub fn enter() -> Self {
        let join = |activity| (activity < ONE_FORK).then_some(activity + 1);
        while ACTIVITY.try_update(Acquire, Relaxed, join).is_err() {
            std::thread::sleep(POLL);
        }
        Self(())
    }
}

impl Drop for NoFork {
    fn drop(&mut self) {
        ACTIVITY.fetch_sub(1, Release);
    }
}

extern "C" fn before() {
    let began = Instant::now();
    let claim = |activity: usize| {
        (activity.is_multiple_of(ONE_FORK) || began.elapsed() > PATIENCE)
            .then_some(activity + ONE_FORK)
    };
    while ACTIVITY.try_update(Acquire, Relaxed, claim).is_err() {
        std::thread::sleep(POLL);
    }
}

extern "C" fn in_parent() {
    ACTIVITY.fetch_sub(ONE_FORK, Release);
}

extern "C" fn in_child() {
    ACTIVITY.store(0, Relaxed);
    GENERATION.fetch_add(1, Relaxed);
    Process::forget();
}
