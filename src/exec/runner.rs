//! A thread on one of a pool's seats: it takes tasks, splits them and runs them.
//!
//! A task is halved until its first part is one chunk long. The other parts go on the seat's LIFO
//! deque, so the owner walks through its range in order while thieves take the large far end, and
//! all work but the running chunks can always be stolen.

use super::pool::Seat;
use super::sync::Instant;
use super::task::Pace;
use super::{FloatMode, Job, Pool, Task};
use crate::locks::MutexGuard;
use std::sync::Arc;

pub struct Runner<J: Job> {
    pool: &'static Pool<J>,
    index: usize,
    seat: MutexGuard<'static, Seat<J>>,
    /// The address of the job that ran last, where its chunk ended and how fast it went.
    last_chunk: Option<(usize, usize, Pace)>,
    /// Whether a task has been queued here that this runner will take next by itself.
    has_successor: bool,
    _mode: FloatMode,
}

impl<J: Job> Runner<J> {
    pub(super) fn new(
        pool: &'static Pool<J>,
        index: usize,
        seat: MutexGuard<'static, Seat<J>>,
    ) -> Self {
        let _mode = FloatMode::enter();
        Self { pool, index, seat, last_chunk: None, has_successor: false, _mode }
    }

    /// Starts a task that a finished job has made ready. The first one stays on this core, unless
    /// others have been waiting for longer.
    pub fn submit(&mut self, pool: &'static Pool<J>, task: Task<J>) {
        if std::ptr::eq(pool, self.pool) && !self.has_successor && !pool.has_submissions() {
            self.has_successor = true;
            self.seat.deque.push(task);
        } else {
            pool.submit(task);
        }
    }

    pub(super) fn trim(&mut self) {
        self.seat.worker.trim();
    }

    pub(super) fn next_task(&mut self) -> Option<Task<J>> {
        self.has_successor = false;
        let Some(mut task) = self.seat.deque.pop() else { return self.pool.steal(self.index) };
        if let Some((job, end, pace)) = self.last_chunk
            && (job, end) == (Arc::as_ptr(&task.job).addr(), task.pieces.start)
        {
            task.pace = pace;
        }
        Some(task)
    }

    /// Runs the first chunk of `task`, and queues the rest.
    pub(super) fn run(&mut self, mut task: Task<J>) {
        let chunk = task.pace.chunk(self.pool.threads());
        let mut offered = if task.pieces.len() > chunk {
            self.pool.share_among_nodes(&mut task, self.index)
        } else {
            0
        };
        while task.pieces.len() > chunk {
            self.seat.deque.push(task.split(self.index, self.pool.threads()));
            offered += 1;
        }
        if offered > 0 {
            self.pool.announce(offered);
        }

        let Task { job, pieces, pace } = task;
        let began = (!self.seat.deque.is_empty()).then(Instant::now);
        let next = job.run(pieces.clone(), &mut self.seat.worker);
        self.seat.worker.await_copies();
        self.last_chunk = began.map(|began| {
            (Arc::as_ptr(&job).addr(), pieces.end, pace.measured(pieces.len(), began.elapsed()))
        });
        if let Some(stage) = next {
            self.submit(self.pool, Task::of(job, stage));
        } else if let Some(job) = Arc::into_inner(job) {
            job.finish(self);
        }
    }
}
