//! Jobs, and the contiguous ranges of their pieces that sit in deques.

use super::{Runner, Worker};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// How long one call of `Job::run` should take: its overhead vanishes, and so does the last
/// worker's lag.
const CHUNK_TIME: Duration = Duration::from_micros(100);
/// A chunk is never cut below this for the sake of balance.
const SHORTEST_CHUNK_TIME: Duration = Duration::from_micros(8);
/// Later pieces may cost far more than those measured, so no chunk gets a large share of its job.
const CHUNKS_PER_THREAD: usize = 16;
const MAX_CHUNK_GROWTH: usize = 8;

/// Work made of independent pieces. Neither method may panic.
pub trait Job: Send + Sync + Sized + 'static {
    /// A job of several stages gives the next from the call that ends the one before.
    fn run(&self, pieces: Range<usize>, worker: &mut Worker) -> Option<Stage>;

    /// Called once, after every piece has run.
    fn finish(self, runner: &mut Runner<Self>);
}

/// Pieces that may all run at once.
pub struct Stage {
    pub pieces: Range<usize>,
    /// How long one thread would take for them.
    pub expected: Option<Duration>,
}

/// Some pieces of a job. Whoever drops the last task of a job finishes it.
pub struct Task<J> {
    pub(super) job: Arc<J>,
    pub(super) pieces: Range<usize>,
    pub(super) pace: Pace,
}

impl<J> Task<J> {
    pub fn new(job: J, stage: Stage) -> Self {
        Self::of(Arc::new(job), stage)
    }

    pub(super) fn of(job: Arc<J>, Stage { pieces, expected }: Stage) -> Self {
        let pace = Pace { job_pieces: pieces.len(), per_chunk_time: 1 };
        let pace = expected.map_or(pace, |time| pace.measured(pieces.len(), time));
        Self { job, pieces, pace }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.pieces.len() == self.pace.job_pieces
    }

    /// The share of some of `all` seats.
    pub(super) fn part(&self, seats: &Range<usize>, all: usize) -> Self {
        let boundary = |seat| {
            self.pieces.start + (self.pieces.len() as u128 * seat as u128 / all as u128) as usize
        };
        Self {
            job: self.job.clone(),
            pieces: boundary(seats.start)..boundary(seats.end),
            pace: self.pace,
        }
    }

    /// Cuts off the upper half, or the lower one if the share of seat `seat` of `seats` lies in the upper.
    /// A seat then gets the same pieces of one launch after another, and finds their data in its caches.
    pub(super) fn split(&mut self, seat: usize, seats: usize) -> Self {
        let Range { start, end } = self.pieces;
        let (middle, share) = (start + (end - start) / 2, self.pace.job_pieces.div_ceil(seats));
        let keeps_upper =
            end - start > share && (middle..end).contains(&(seat * share + share / 2));
        let (kept, cut) =
            if keeps_upper { (middle..end, start..middle) } else { (start..middle, middle..end) };
        self.pieces = kept;
        Self { job: self.job.clone(), pieces: cut, pace: self.pace }
    }
}

/// How fast a job's pieces go by.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    job_pieces: usize,
    per_chunk_time: usize,
}

impl Pace {
    /// The pace after `pieces` have taken `time`.
    pub fn measured(self, pieces: usize, time: Duration) -> Self {
        let rate = pieces as u128 * CHUNK_TIME.as_nanos() / time.as_nanos().max(1);
        let limit = pieces.saturating_mul(MAX_CHUNK_GROWTH);
        Self { per_chunk_time: rate.min(limit as u128) as usize, ..self }
    }

    /// The most pieces to run in one call.
    pub fn chunk(self, threads: usize) -> usize {
        const SHORTEST_PER_CHUNK: u128 = CHUNK_TIME.as_nanos() / SHORTEST_CHUNK_TIME.as_nanos();
        let chunks = if threads > 1 { threads * CHUNKS_PER_THREAD } else { 1 };
        let share = self.job_pieces.div_ceil(chunks);
        let shortest = self.per_chunk_time / SHORTEST_PER_CHUNK as usize;
        self.per_chunk_time.min(share.max(shortest)).max(1)
    }
}
