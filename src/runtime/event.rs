//! Events, and the graph of commands that they form.
//!
//! A command starts when everything it depends on has ended, with no flush. If one of those has
//! failed it is terminated instead, as soon as its queue's order allows. An event points only to
//! its dependants, and ends them from a work list, so a chain of any length needs no recursion.

use super::command::{Command, Work};
use super::context::{Context, report};
use super::error::{Code, Error, Result, ensure};
use super::fork::generation;
use super::heap::check_reserve;
use super::host::now;
use super::object::{Header, object};
use super::process::Process;
use super::queue::Queue;
use crate::exec::{Runner, has_stack_for_kernels};
use crate::locks::Mutex;
use opencl_sys::{CL_COMMAND_USER, CL_COMPLETE, CL_RUNNING, CL_SUBMITTED, cl_command_type};
use smallvec::SmallVec;
use std::mem::take;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::sync::{Arc, Condvar};

/// `CL_SUBMITTED`, `CL_RUNNING`, `CL_COMPLETE`, or a negative error code. It only ever falls.
pub type Status = i32;

const TERMINATED: Status = Code::ExecStatusErrorForEventsInWaitList as Status;

/// Why one command comes after another.
#[derive(Clone, Copy)]
pub(super) enum Edge {
    QueueOrder,
    WaitList,
}

/// A command's place in its queue.
pub(super) struct Place {
    pub queue: Arc<Queue>,
    pub command: cl_command_type,
    pub number: u64,
    /// It depends on all commands with lower numbers.
    pub follows_all: bool,
    /// When it was enqueued, if it is profiled.
    pub queued: Option<u64>,
}

enum Origin {
    User(Arc<Context>),
    Command(Place),
}

type Dependants = SmallVec<(Arc<Event>, Edge), 1>;

struct Watcher {
    threshold: Status,
    callback: Box<dyn FnOnce(Status) + Send>,
}

#[derive(Default)]
struct State {
    /// Present until the command is ready.
    work: Option<Box<Work>>,
    /// The dependencies that have not ended, for each kind of edge.
    open: [usize; 2],
    dependency_failed: bool,
    dependants: Dependants,
    /// A user event that commands wait for outlives the application's last reference.
    itself: Option<Arc<Event>>,
    watchers: Vec<Watcher>,
    /// Spares the system call that wakes nobody.
    has_sleepers: bool,
}

#[repr(C)]
pub struct Event {
    header: Header,
    origin: Origin,
    generation: u32,
    status: AtomicI32,
    started: AtomicU64,
    ended: AtomicU64,
    state: Mutex<State>,
    has_ended: Condvar,
}

object!(Event, "event", InvalidEvent, |event| Some(event.context()));

impl Event {
    fn new(origin: Origin, status: Status, state: State) -> Arc<Self> {
        let started = if let Origin::Command(place) = &origin { place.queued } else { None };
        let ended = started.filter(|_| status == CL_COMPLETE).map(|_| now());
        Arc::new(Self {
            header: Header::new::<Self>(),
            origin,
            generation: generation(),
            status: status.into(),
            started: started.unwrap_or(0).into(),
            ended: ended.unwrap_or(0).into(),
            state: state.into(),
            has_ended: Condvar::new(),
        })
    }

    pub fn user(context: Arc<Context>) -> Arc<Self> {
        Self::new(Origin::User(context), CL_SUBMITTED, State::default())
    }

    /// The event of a command that the enqueueing thread has run, wholly or in part.
    pub(super) fn begun(place: Place, status: Status) -> Arc<Self> {
        Self::new(Origin::Command(place), status, State::default())
    }

    /// The event of a command that is held back until `release`.
    pub(super) fn held(place: Place, work: Work) -> Arc<Self> {
        let state = State { work: Some(Box::new(work)), open: [1, 0], ..State::default() };
        Self::new(Origin::Command(place), CL_SUBMITTED, state)
    }

    pub(super) fn depend_on(self: &Arc<Self>, earlier: &Arc<Self>, edge: Edge) {
        // Locks are always taken from the earlier event to the later.
        let state = (!earlier.is_over()).then(|| earlier.state.lock());
        match state.filter(|_| !earlier.is_over()) {
            Some(mut state) => {
                self.state.lock().open[edge as usize] += 1;
                state.dependants.push((self.clone(), edge));
                state.itself = earlier.place().is_none().then(|| earlier.clone());
            }
            // A queue stays usable after a failure.
            None if matches!(edge, Edge::WaitList) && earlier.status() < 0 => {
                self.state.lock().dependency_failed = true;
            }
            None => {}
        }
    }

    pub(super) fn release(self: &Arc<Self>) {
        propagate([(self.clone(), Edge::QueueOrder)].into(), CL_COMPLETE, None);
    }

    fn place(&self) -> Option<&Place> {
        match &self.origin {
            Origin::User(_) => None,
            Origin::Command(place) => Some(place),
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::User(context) => context,
            Origin::Command(place) => &place.queue.context,
        }
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        self.place().map(|place| &place.queue)
    }

    pub fn command(&self) -> cl_command_type {
        self.place().map_or(CL_COMMAND_USER, |place| place.command)
    }

    #[inline]
    pub fn status(&self) -> Status {
        match self.status.load(Acquire) {
            // What was in flight at a fork has no threads in the child.
            1.. if self.generation != generation() => Code::OutOfResources as Status,
            status => status,
        }
    }

    pub fn is_over(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    /// When the command was enqueued, started and ended.
    pub fn times(&self) -> Result<[u64; 3]> {
        let queued = self.place().and_then(|place| place.queued);
        ensure!(queued.is_some(), ProfilingInfoNotAvailable, "the event is not being profiled");
        ensure!(
            self.status() == CL_COMPLETE,
            ProfilingInfoNotAvailable,
            "the command has not completed"
        );
        Ok([queued.unwrap_or(0), self.started.load(Relaxed), self.ended.load(Relaxed)])
    }

    /// Has `callback` called once the status has fallen to `threshold`, with that or an error.
    pub fn watch(
        &self,
        threshold: Status,
        callback: impl FnOnce(Status) + Send + 'static,
    ) -> Result {
        check_reserve()?;
        Process::current().notifier.start()?;
        let mut state = self.state.lock();
        state.watchers.push(Watcher { threshold, callback: Box::new(callback) });
        self.publish(&mut state, self.status());
        Ok(())
    }

    pub fn set_user_status(&self, status: Status) -> Result {
        ensure!(self.place().is_none(), InvalidEvent, "the event is not a user event");
        ensure!(
            status <= CL_COMPLETE,
            InvalidValue,
            "{status} is neither CL_COMPLETE nor an error"
        );
        let dependants = self.close(status);
        ensure!(dependants.is_some(), InvalidOperation, "the status has already been set");
        propagate(dependants.unwrap_or_default(), status, None);
        Ok(())
    }

    /// Blocks until the event is over, running meanwhile what it is known to depend on.
    pub fn wait(&self) {
        self.wait_behind(self.place().is_some_and(|place| place.follows_all));
    }

    /// With `all_earlier`, the caller is waiting for the earlier commands of the queue as well.
    pub(super) fn wait_behind(&self, all_earlier: bool) {
        if let Some(place) = self.place()
            && !self.is_over()
            && has_stack_for_kernels()
        {
            let wanted = |command: &Command| {
                command.event.place().is_some_and(|other| {
                    Arc::ptr_eq(&other.queue, &place.queue)
                        && (other.number == place.number
                            || all_earlier && other.number < place.number)
                })
            };
            place.queue.device.pool().help(|| self.is_over(), wanted);
        }
        if !self.is_over() {
            let mut state = self.state.lock();
            state.has_sleepers = true;
            drop(self.has_ended.wait_while(state, |_| !self.is_over()));
        }
    }

    /// Marks the command as running. Every thread that takes part calls this.
    pub(super) fn begin(&self) {
        if self.status.load(Acquire) > CL_RUNNING {
            let mut state = self.state.lock();
            if self.status.load(Relaxed) > CL_RUNNING {
                self.stamp(&self.started);
                self.publish(&mut state, CL_RUNNING);
            }
        }
    }

    /// Ends a command that has run, and starts what was waiting for it.
    pub(super) fn end(&self, work: Work, failure: Option<Error>, runner: &mut Runner<Command>) {
        let status = failure.as_ref().map_or(CL_COMPLETE, |error| error.code as Status);
        if let (Some(queue), Some(error)) = (self.queue(), failure) {
            report(Some(&queue.context), "a command failed", &error);
            queue.record_failure(error);
        }
        propagate(self.close_command(work, status), status, Some(runner));
    }

    fn close_command(&self, work: Work, status: Status) -> Dependants {
        self.stamp(&self.ended);
        if let Some(queue) = self.queue() {
            work.retire(queue);
        }
        self.close(status).unwrap_or_default()
    }

    /// Sets the final status, unless there is one.
    fn close(&self, status: Status) -> Option<Dependants> {
        let mut state = self.state.lock();
        if self.is_over() {
            return None;
        }
        self.publish(&mut state, status);
        if state.has_sleepers {
            self.has_ended.notify_all();
        }
        state.itself = None;
        Some(take(&mut state.dependants))
    }

    fn stamp(&self, time: &AtomicU64) {
        if self.place().is_some_and(|place| place.queued.is_some()) {
            time.store(now(), Relaxed);
        }
    }

    fn publish(&self, state: &mut State, status: Status) {
        if state.watchers.is_empty() {
            return self.status.store(status, Release);
        }
        // Whoever sees the status must find the callbacks owed, and they must see the status.
        let due = state.watchers.extract_if(.., |watcher| status <= watcher.threshold);
        let mut due: Vec<_> = due.map(|due| (due, self.queue().map(Queue::owe_callback))).collect();
        due.sort_by_key(|(watcher, _)| -watcher.threshold);
        self.status.store(status, Release);
        for (Watcher { threshold, callback }, debt) in due {
            let call = move || callback(if status < 0 { status } else { threshold });
            match debt {
                Some(debt) => debt.post(call),
                None => Process::current().notifier.post(Box::new(call)),
            }
        }
    }

    /// Notes that a dependency has ended. Gives the work if that makes it ready, and whether it
    /// must be terminated.
    fn satisfy(&self, edge: Edge, status: Status) -> Option<(Work, bool)> {
        let mut state = self.state.lock();
        state.open[edge as usize] -= 1;
        state.dependency_failed |= status < 0;
        let ready = state.open[Edge::QueueOrder as usize] == 0
            && (state.dependency_failed || state.open[Edge::WaitList as usize] == 0);
        state.work.take_if(|_| ready).map(|work| (*work, state.dependency_failed))
    }
}

/// Tells `dependants` that one of their dependencies has ended with `status`.
fn propagate(dependants: Dependants, status: Status, mut runner: Option<&mut Runner<Command>>) {
    let mut ended = SmallVec::<_, 2>::new();
    ended.push((dependants, status));
    while let Some((dependants, status)) = ended.pop() {
        for (event, edge) in dependants {
            let Some((work, terminated)) = event.satisfy(edge, status) else { continue };
            let pieces = work.pieces();
            if terminated || pieces == 0 {
                let status = if terminated { TERMINATED } else { CL_COMPLETE };
                event.stamp(&event.started);
                ended.push((event.close_command(work, status), status));
            } else if let Some(pool) = event.queue().map(|queue| queue.device.pool()) {
                let task = Command::task(event, work, 0..pieces);
                match &mut runner {
                    Some(runner) => runner.submit(pool, task),
                    None => pool.submit(task),
                }
            }
        }
    }
}
