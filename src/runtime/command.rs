//! What a command does, and how it runs as a job of a pool.

use super::callbacks::Callback;
use super::error::{Error, Result, contain_panic, error};
use super::event::Event;
use super::launch::{Launch, LaunchError};
use super::memory::Memory;
use super::queue::Queue;
use super::transfer::Transfer;
use crate::exec::{FloatMode, Job, Runner, Task, Worker};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub type Operands = SmallVec<[Arc<Memory>; 4]>;

pub enum Action {
    /// Only takes its place in the order: a marker, a map, a migration.
    Nothing,
    Transfer(Transfer),
    Kernel(Launch),
    /// A function of the application.
    Host(Mutex<Option<Callback>>),
}

/// An action, and the memory objects that must outlive it. Any other address in the action is one
/// that the application has promised to keep valid.
pub struct Work {
    pub action: Action,
    pub operands: Operands,
}

impl Work {
    pub fn nothing() -> Self {
        Self::new(Action::Nothing, &[])
    }

    pub fn holding(memory: &Arc<Memory>) -> Self {
        Self::new(Action::Nothing, &[memory])
    }

    fn new(action: Action, operands: &[&Arc<Memory>]) -> Self {
        Self { action, operands: operands.iter().copied().cloned().collect() }
    }

    pub fn transfer(transfer: Transfer, operands: &[&Arc<Memory>]) -> Self {
        Self::new(Action::Transfer(transfer), operands)
    }

    pub fn host(function: impl FnOnce() + Send + 'static, operands: Operands) -> Self {
        Self { action: Action::Host(Mutex::new(Some(Box::new(function)))), operands }
    }

    pub(super) fn pieces(&self) -> usize {
        match &self.action {
            Action::Nothing => 0,
            Action::Transfer(transfer) => transfer.pieces(),
            Action::Kernel(launch) => launch.pieces(),
            Action::Host(_) => 1,
        }
    }

    pub(super) fn expected_time(&self) -> Option<Duration> {
        match &self.action {
            Action::Nothing => Some(Duration::ZERO),
            Action::Transfer(transfer) => Some(transfer.expected_time()),
            Action::Kernel(launch) => launch.expected_time(),
            Action::Host(_) => None,
        }
    }

    /// A kernel needs the thread to be in `FloatMode`.
    pub(super) fn run(&self, pieces: Range<usize>, worker: &mut Worker) -> Result {
        match &self.action {
            Action::Nothing => {}
            // SAFETY: the regions were checked against the operands, which `self` keeps alive.
            Action::Transfer(transfer) => unsafe { transfer.run(pieces) },
            Action::Kernel(launch) => {
                // SAFETY: `self` keeps the buffers alive, and the application answers for the rest.
                let outcome = unsafe { launch.run(pieces, worker) };
                worker.await_copies();
                outcome?;
            }
            Action::Host(function) => {
                let _undo_changes = FloatMode::enter();
                let function = function.lock().take();
                function.into_iter().for_each(|function| function());
            }
        }
        Ok(())
    }

    /// Lets go of the operands. One that dies here has its destructors called as callbacks of
    /// `queue`, so that they cannot hold up the command.
    pub(super) fn retire(self, queue: &Arc<Queue>) {
        for memory in self.operands.into_iter().filter_map(Arc::into_inner) {
            if memory.has_destructors() {
                queue.owe_callback().post(move || drop(memory));
            }
        }
    }
}

impl From<LaunchError> for Error {
    fn from(LaunchError(cause): LaunchError) -> Self {
        error!(OutOfResources, "{cause}")
    }
}

/// Work that is ready to run.
pub struct Command {
    pub(super) event: Arc<Event>,
    work: Work,
    failure: OnceCell<Error>,
}

impl Command {
    pub(super) fn task(event: Arc<Event>, work: Work, pieces: Range<usize>) -> Task<Self> {
        // Part of the work is left over only when the estimate has proved wrong.
        let expected = work.expected_time().filter(|_| pieces.start == 0);
        Task::new(Self { event, work, failure: OnceCell::new() }, pieces, expected)
    }
}

impl Job for Command {
    fn run(&self, pieces: Range<usize>, worker: &mut Worker) {
        self.event.begin();
        if self.failure.get().is_none()
            && let Err(error) = contain_panic(|| self.work.run(pieces, worker))
        {
            let _ = self.failure.set(error);
        }
    }

    fn finish(self, runner: &mut Runner<Self>) {
        self.event.end(self.work, self.failure.into_inner(), runner);
    }
}
