//! All that the pool's threads meet through. `tests/model` puts a model checker's forms in its place.

pub use super::threads::spawn_thread;
pub use crossbeam_deque::{Injector, Stealer, Worker as Deque};
pub use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
pub use std::sync::{Condvar, Mutex, MutexGuard};
pub use std::time::Instant;

/// Whether `condition` came true within `patience`.
pub fn spin_until(patience: std::time::Duration, condition: impl Fn() -> bool) -> bool {
    if condition() {
        return true;
    }
    let began = Instant::now();
    while began.elapsed() < patience {
        (0..4).for_each(|_| std::hint::spin_loop());
        if condition() {
            return true;
        }
    }
    false
}
