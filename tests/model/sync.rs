//! The checker's forms of what `src/exec/sync.rs` gives. Any step may switch to another thread.

use crossbeam_deque::{self as real, Steal};
use shuttle::rand::{Rng, thread_rng};
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use shuttle::sync::atomic::{AtomicBool, AtomicUsize};
pub use shuttle::sync::{Condvar, Mutex, MutexGuard};

/// The name of a pool whose threads may fail to start.
pub const SHORT_OF_THREADS: &str = "short of threads";

/// Gives the value of `step`, before which other threads may run.
pub fn step<T>(step: impl FnOnce() -> T) -> T {
    shuttle::thread::sleep(Duration::ZERO);
    step()
}

pub fn fence(_order: Ordering) {
    step(|| ());
}

pub fn spin_until(_patience: Duration, condition: impl Fn() -> bool) -> bool {
    condition() || {
        shuttle::thread::yield_now();
        condition()
    }
}

/// Workers never end, so they are tasks that a run does not wait for.
pub fn spawn_thread(
    name: &str,
    _cpus: &[usize],
    body: impl FnOnce() + Send + 'static,
) -> std::io::Result<()> {
    if name == SHORT_OF_THREADS && thread_rng().gen_bool(0.5) {
        return step(|| Err(std::io::ErrorKind::WouldBlock.into()));
    }
    drop(shuttle::future::spawn(async move { body() }));
    Ok(())
}

/// A clock by which every chunk is slow, so that jobs are cut as finely as they can be.
pub struct Instant;

impl Instant {
    pub fn now() -> Self {
        Self
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_secs(1)
    }
}

/// Wraps a type of `crossbeam_deque`, making a step of each call.
macro_rules! stepped {
    ($name:ident: $real:ident { $($method:ident($($argument:ident: $type:ty)?) -> $result:ty;)* }) => {
        pub struct $name<T>(real::$real<T>);

        impl<T> $name<T> {$(
            pub fn $method(&self $(, $argument: $type)?) -> $result {
                step(|| self.0.$method($($argument)?))
            }
        )*}
    };
}

stepped!(Injector: Injector { push(task: T) -> (); steal() -> Steal<T>; is_empty() -> bool; });
stepped!(Deque: Worker { push(task: T) -> (); pop() -> Option<T>; is_empty() -> bool; });
stepped!(Stealer: Stealer { steal() -> Steal<T>; is_empty() -> bool; });

impl<T> Injector<T> {
    pub fn new() -> Self {
        Self(real::Injector::new())
    }
}

impl<T> Deque<T> {
    pub fn new_lifo() -> Self {
        Self(real::Worker::new_lifo())
    }

    pub fn stealer(&self) -> Stealer<T> {
        Stealer(self.0.stealer())
    }
}
