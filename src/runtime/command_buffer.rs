//! Command buffers: work that is checked and prepared once, and then replayed.
//!
//! A replay is one command of its queue. Its steps run in the order of recording, which satisfies
//! every sync point. Short steps follow each other on one thread, and a long one is shared out as
//! a stage of the replay's job, so no step needs an event or an allocation.

use super::command::{Action, Operands, Work};
use super::error::{Result, ensure, error};
use super::object::{Header, object};
use super::queue::Queue;
use crate::exec::Worker;
use crate::locks::{Mutex, RwLock};
use once_cell::sync::OnceCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

#[repr(C)]
pub struct CommandBuffer {
    header: Header,
    pub queue: Arc<Queue>,
    pub property_list: Vec<u64>,
    /// Gone once it is finalised.
    recording: Mutex<Option<Vec<Work>>>,
    sequence: OnceCell<Arc<RwLock<Sequence>>>,
}

object!(CommandBuffer, "command buffer", InvalidCommandBuffer, |buffer| Some(
    &buffer.queue.context
));

struct Sequence {
    steps: Vec<Work>,
    replays: u64,
}

/// One run through a command buffer.
pub struct Replay {
    sequence: Arc<RwLock<Sequence>>,
    /// The steps that have begun. The last of them is the one that a pool shares out.
    begun: AtomicUsize,
    /// Of that step; or before the first, the one piece that stands for the replay's start.
    pieces_left: AtomicUsize,
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, property_list: Vec<u64>) -> Arc<Self> {
        let (recording, sequence) = (Mutex::new(Some(Vec::new())), OnceCell::new());
        Arc::new(Self { header: Header::new::<Self>(), queue, property_list, recording, sequence })
    }

    pub fn is_finalised(&self) -> bool {
        self.sequence.get().is_some()
    }

    /// Appends a step that follows the sync points `after`, and gives its own. They count from 1.
    pub fn record(&self, mut after: impl Iterator<Item = u32>, work: Work) -> Result<u32> {
        let mut recording = self.recording.lock();
        let steps = recording.as_mut().ok_or_else(finalised)?;
        let is_known = |point| (1..=steps.len()).contains(&(point as usize));
        ensure!(
            after.all(is_known),
            InvalidSyncPointWaitList,
            "a sync point is not of this buffer"
        );
        steps.push(work);
        Ok(steps.len() as u32)
    }

    pub fn finalise(&self) -> Result {
        let mut steps = self.recording.lock().take().ok_or_else(finalised)?;
        steps.retain(|step| step.pieces() > 0);
        self.sequence.get_or_init(|| Arc::new(RwLock::new(Sequence { steps, replays: 0 })));
        Ok(())
    }

    pub fn replay(&self) -> Result<Work> {
        let sequence = self.sequence.get().cloned();
        let sequence = sequence
            .ok_or_else(|| error!(InvalidOperation, "the command buffer is not finalised"))?;
        let replay = Replay { sequence, begun: 0.into(), pieces_left: 1.into() };
        Ok(Work { action: Action::Replay(replay), operands: Operands::new() })
    }
}

fn finalised() -> super::error::Error {
    error!(InvalidOperation, "the command buffer is already finalised")
}

impl Sequence {
    /// Lets the launches take up what tuning has found since the last replay.
    fn renew(&mut self) {
        self.replays += 1;
        for step in &mut self.steps {
            if let Action::Kernel(launch) = &mut step.action {
                launch.renew(self.replays);
            }
        }
    }
}

impl Replay {
    /// Runs steps for as long as they are short, and gives the pieces left of the first that is not.
    pub(super) fn advance(
        &self,
        worker: &mut Worker,
        has_pool: &dyn Fn() -> bool,
    ) -> Result<Option<Range<usize>>> {
        let begun = self.begun.load(Relaxed);
        // While another replay is under way, this one does with the launches as they are.
        if begun == 0
            && let Some(mut sequence) = self.sequence.try_write()
        {
            sequence.renew();
        }
        for (index, step) in self.sequence.read().steps.iter().enumerate().skip(begun) {
            let rest = if step.is_short() || !has_pool() {
                step.run_while_short(worker, has_pool)?
            } else {
                Some(0..step.pieces())
            };
            if let Some(rest) = rest {
                self.begun.store(index + 1, Relaxed);
                self.pieces_left.store(rest.len(), Relaxed);
                return Ok(Some(rest));
            }
        }
        Ok(None)
    }

    /// Shows `action` the step that is being shared out, unless the replay is yet to start.
    pub(super) fn with_step<T>(&self, action: impl FnOnce(&Work) -> T) -> Option<T> {
        let index = self.begun.load(Relaxed).checked_sub(1)?;
        Some(action(&self.sequence.read().steps[index]))
    }

    /// Notes that some pieces have run, and tells whether they were their step's last.
    pub(super) fn completes_step(&self, pieces: usize) -> bool {
        self.pieces_left.fetch_sub(pieces, AcqRel) == pieces
    }

    /// The steps, if this is the last replay of a buffer that has been released.
    pub(super) fn into_orphans(self) -> Vec<Work> {
        Arc::into_inner(self.sequence).map_or_else(Vec::new, |it| it.into_inner().steps)
    }
}
