//! The threads and caches that all contexts share.
//!
//! They sit behind one pointer, which a fork clears in the child: the child has none of the
//! threads, and some of the locks may be held, so it starts afresh and never touches the old ones.

use super::blocks::SpareBlocks;
use super::callbacks::Notifier;
use super::command::Command;
use super::device::Cores;
use super::numa;
use super::platform::Platform;
use super::profile::Profile;
use super::settings::settings;
use crate::exec::{Copier, Place, Pool, Worker};
use crate::locks::Mutex;
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

static CURRENT: AtomicPtr<Process> = AtomicPtr::new(null_mut());

pub struct Process {
    pub root_pool: Pool<Command>,
    /// Sub-devices that cover the same cores share a pool, so making them anew adds no threads.
    partial_pools: Mutex<HashMap<Cores, &'static Pool<Command>>>,
    copier: Copier,
    pub notifier: Notifier,
    pub profile: Profile,
    pub spare_blocks: SpareBlocks,
}

impl Process {
    #[inline]
    pub fn current() -> &'static Self {
        // SAFETY: the pointer is null or to a value that is never freed.
        unsafe { CURRENT.load(Acquire).as_ref() }.unwrap_or_else(Self::create)
    }

    /// Makes the next use start afresh.
    pub(super) fn forget() {
        CURRENT.store(null_mut(), Relaxed);
    }

    /// The state that a thread needs to run kernels.
    pub fn new_worker() -> Worker {
        Worker::new(|| &Self::current().copier)
    }

    pub fn partial_pool(&self, cores: &Cores) -> &'static Pool<Command> {
        let mut pools = self.partial_pools.lock();
        if let Some(pool) = pools.get(cores) {
            return pool;
        }
        let place = Place { threads: cores.units.len(), cpus: cores.cpus.clone() };
        pools.entry(cores.clone()).or_insert(Box::leak(Box::new(new_pool(vec![place]))))
    }

    #[cold]
    fn create() -> &'static Self {
        let cores = &Platform::get().device.cores;
        let core_is_free = || Self::current().root_pool.free_seats() > 0;
        let helpers = cores.units.len().div_ceil(2);
        let fresh = Box::into_raw(Box::new(Self {
            root_pool: new_pool(numa::places(cores.units.len())),
            partial_pools: Mutex::default(),
            copier: Copier::new(helpers, settings().async_copy_bytes, core_is_free),
            notifier: Notifier::default(),
            profile: Profile::default(),
            spare_blocks: SpareBlocks::default(),
        }));
        if CURRENT.compare_exchange(null_mut(), fresh, AcqRel, Acquire).is_err() {
            // SAFETY: another thread came first, so nobody has seen this one.
            drop(unsafe { Box::from_raw(fresh) });
        }
        Self::current()
    }
}

fn new_pool(places: Vec<Place>) -> Pool<Command> {
    Pool::new("sandhill-worker", places, Process::new_worker)
}
