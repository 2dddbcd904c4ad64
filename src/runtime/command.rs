//! What a command does, and how it runs as a job of a pool.

use super::callbacks::Callback;
use super::command_buffer::Replay;
use super::error::{Error, Result, contain_panic, error};
use super::event::Event;
use super::launch::{Launch, LaunchError};
use super::memory::Memory;
use super::profile::{self, Activity, Kind};
use super::queue::Queue;
use super::transfer::Transfer;
use crate::exec::{FloatMode, Job, Runner, Stage, Task, Worker, has_stack_for_kernels};
use crate::locks::Mutex;
use once_cell::sync::OnceCell;
use opencl_sys::*;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Work that takes less than this is over before another core could be of much use.
const SHORT_WORK: Duration = Duration::from_micros(20);
/// A short kernel is timed on this fraction of its pieces first: its arguments may have changed.
const TRIAL_FRACTION: usize = 8;

pub type Operands = SmallVec<Arc<Memory>, 4>;

pub enum Action {
    /// Only takes its place in the order: a marker, a map, a migration.
    Nothing,
    Transfer(Transfer),
    Kernel(Launch),
    Replay(Replay),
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

    /// Tells reads and writes from other copies, for the profile.
    pub(super) fn name_after(&mut self, command: cl_command_type) {
        if let Action::Transfer(Transfer { name, .. }) = &mut self.action {
            match command {
                CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE => {
                    *name = "read"
                }
                CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT | CL_COMMAND_WRITE_IMAGE => {
                    *name = "write"
                }
                _ => {}
            }
        }
    }

    pub(super) fn pieces(&self) -> usize {
        match &self.action {
            Action::Nothing => 0,
            Action::Transfer(transfer) => transfer.pieces(),
            Action::Kernel(launch) => launch.pieces(),
            Action::Replay(_) | Action::Host(_) => 1,
        }
    }

    pub(super) fn expected_time(&self) -> Option<Duration> {
        match &self.action {
            Action::Nothing => Some(Duration::ZERO),
            Action::Transfer(transfer) => Some(transfer.expected_time()),
            Action::Kernel(launch) => launch.expected_time(),
            Action::Replay(replay) => replay.with_step(Self::expected_time).flatten(),
            Action::Host(_) => None,
        }
    }

    fn stage(&self, pieces: Range<usize>) -> Stage {
        // Part of the work is left over only when the estimate has proved wrong.
        Stage { expected: self.expected_time().filter(|_| pieces.start == 0), pieces }
    }

    /// Whether this thread had better start on the work than hand it over.
    #[inline]
    pub(super) fn is_short(&self) -> bool {
        let is_brief = || self.expected_time().is_some_and(|time| time <= SHORT_WORK);
        match self.action {
            Action::Kernel(_) => is_brief() && has_stack_for_kernels(),
            Action::Replay(_) => has_stack_for_kernels(),
            _ => is_brief(),
        }
    }

    /// Runs work that is expected to be short. Gives the pieces left if it proves long and
    /// `has_pool` for them.
    #[inline]
    pub(super) fn run_while_short(
        &self,
        worker: &mut Worker,
        has_pool: &dyn Fn() -> bool,
    ) -> Result<Option<Range<usize>>> {
        if let Action::Replay(replay) = &self.action {
            let _mode = FloatMode::enter();
            return replay.advance(worker, has_pool);
        }
        let pieces = self.pieces();
        let is_kernel = matches!(self.action, Action::Kernel(_));
        let _mode = is_kernel.then(FloatMode::enter);
        let mut done = 0;
        if is_kernel && pieces > 1 {
            done = pieces.div_ceil(TRIAL_FRACTION);
            let began = Instant::now();
            self.run(0..done, worker)?;
            if began.elapsed() > SHORT_WORK && has_pool() {
                return Ok(Some(done..pieces));
            }
        }
        self.run(done..pieces, worker)?;
        worker.trim();
        Ok(None)
    }

    /// A kernel needs the thread to be in `FloatMode`.
    pub(super) fn run(&self, pieces: Range<usize>, worker: &mut Worker) -> Result {
        let span =
            |kind, name| profile::span(|| Activity { kind, name, is_first: pieces.start == 0 });
        let _span = match &self.action {
            Action::Transfer(transfer) => span(Kind::Transfer, transfer.name),
            Action::Kernel(launch) => span(Kind::Kernel, launch.name()),
            _ => None,
        };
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
            Action::Replay(replay) => {
                _ = replay.with_step(|step| step.run(pieces, worker)).transpose()?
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
        if let Action::Replay(replay) = self.action {
            replay.into_orphans().into_iter().for_each(|step| step.retire(queue));
        }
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
        let stage = work.stage(pieces);
        Task::new(Self { event, work, failure: OnceCell::new() }, stage)
    }

    /// Does `action` unless the command has failed, and notes its failure.
    fn attempt<T>(&self, action: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.failure.get().is_some() {
            return None;
        }
        contain_panic(action).map_err(|error| self.failure.set(error)).ok()
    }
}

impl Job for Command {
    fn run(&self, pieces: Range<usize>, worker: &mut Worker) -> Option<Stage> {
        self.event.begin();
        self.attempt(|| self.work.run(pieces.clone(), worker));
        match &self.work.action {
            Action::Replay(replay) if replay.completes_step(pieces.len()) => {
                let rest = self.attempt(|| replay.advance(worker, &|| true))??;
                Some(self.work.stage(rest))
            }
            _ => None,
        }
    }

    fn finish(self, runner: &mut Runner<Self>) {
        self.event.end(self.work, self.failure.into_inner(), runner);
    }
}
