//! Calls back into the application.
//!
//! Event callbacks run one at a time on a thread of their own, which holds no lock and no core of
//! a pool. So they may call anything, and a callback that sets off another does not recurse.

use super::error::{Result, error};
use crate::exec::spawn_thread;
use crate::locks::Mutex;
use once_cell::sync::OnceCell;
use std::cell::Cell;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

/// How long the thread looks for another callback before it sleeps: about two wake-ups.
const SEARCH_TIME: Duration = Duration::from_micros(20);

pub type Callback = Box<dyn FnOnce() + Send>;

thread_local! {
    static IS_NOTIFIER: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub struct Notifier {
    inbox: OnceCell<Sender<Callback>>,
}

impl Notifier {
    /// Starts the thread, so that failure is seen when a callback is set and not when it is due.
    pub fn start(&self) -> Result<&Sender<Callback>> {
        self.inbox.get_or_try_init(|| {
            let (inbox, callbacks) = channel::<Callback>();
            let serve = move || {
                IS_NOTIFIER.set(true);
                let next = || poll(SEARCH_TIME, || callbacks.try_recv().ok());
                while let Some(callback) = next().or_else(|| callbacks.recv().ok()) {
                    callback();
                }
            };
            spawn_thread("sandhill-notify", &[], serve)
                .map_err(|cause| error!(OutOfHostMemory, "cannot start a thread: {cause}"))?;
            Ok(inbox)
        })
    }

    pub fn post(&self, callback: Callback) {
        // Only a forked child can be without the thread here.
        if let Ok(inbox) = self.start() {
            let _ = inbox.send(callback);
        }
    }

    pub fn is_current_thread() -> bool {
        IS_NOTIFIER.get()
    }
}

/// What `look` finds within `patience`. It yields, since the other side may be on the same core.
pub(super) fn poll<T>(patience: Duration, look: impl Fn() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        match look() {
            None if began.elapsed() < patience => std::thread::yield_now(),
            found => return found,
        }
    }
}

/// Callbacks that run when this is dropped, the newest first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub fn push(&self, callback: Callback) {
        self.0.lock().push(callback);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        while let Some(callback) = self.0.get_mut().pop() {
            callback();
        }
    }
}
