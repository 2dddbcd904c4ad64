//! A work-stealing pool with one seat per core.
//!
//! A seat is a deque and an arena. A thread runs tasks only while it holds one, be it a worker or
//! a guest (a host thread that waits for a result), so the cores are never oversubscribed.
//! Workers start on first need, search briefly when they run dry, and then sleep.
//!
//! No task is stranded: whoever queues a task or frees a seat then looks at `searching`, whoever
//! stops searching then looks for a task and a seat, and a fence stands between each pair of steps.

use super::sync::{AtomicBool, AtomicUsize, Condvar, Deque, Injector, Mutex, MutexGuard, Stealer};
use super::sync::{fence, spawn_thread, spin_until};
use super::{Job, Runner, Task, Worker};
use crate::locks;
use crossbeam_deque::Steal;
use crossbeam_utils::CachePadded;
use std::io;
use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

/// How long a thread with nothing to do keeps looking: about two wake-ups.
const SEARCH_TIME: Duration = Duration::from_micros(100);
/// How long the last seat is kept for a submitter, who usually waits for its task straight away.
const GUEST_GRACE: Duration = Duration::from_micros(2);

/// Some of a pool's threads, and the CPUs that they keep to unless there are none.
pub struct Place {
    pub threads: usize,
    pub cpus: Vec<usize>,
}

impl Place {
    pub fn anywhere(threads: usize) -> Self {
        Self { threads, cpus: Vec::new() }
    }
}

/// Seats that are near the same memory.
struct Node<J> {
    seats: Range<usize>,
    cpus: Vec<usize>,
    /// Its parts of stages that began on other nodes.
    shares: Injector<Task<J>>,
}

pub(super) struct Seat<J> {
    pub deque: Deque<Task<J>>,
    pub worker: Worker,
}

#[derive(Default)]
struct Roster {
    started: usize,
    asleep: usize,
    /// Wake-ups that no sleeper has taken yet.
    calls: usize,
}

pub struct Pool<J> {
    name: &'static str,
    nodes: Box<[Node<J>]>,
    submissions: Injector<Task<J>>,
    seats: Box<[CachePadded<locks::Mutex<Seat<J>>>]>,
    stealers: Box<[Stealer<Task<J>>]>,
    free_seats: CachePadded<AtomicUsize>,
    /// Workers that are awake, or have been called, and have no seat.
    searching: CachePadded<AtomicUsize>,
    guests: AtomicUsize,
    has_worker: AtomicBool,
    roster: Mutex<Roster>,
    alarm: Condvar,
}

impl<J: Job> Pool<J> {
    /// `places` has one entry for each NUMA node.
    pub fn new(name: &'static str, places: Vec<Place>, worker: impl Fn() -> Worker) -> Self {
        let mut threads = 0;
        let node = |Place { threads: count, cpus }| {
            threads += count;
            Node { seats: threads - count..threads, cpus, shares: Injector::new() }
        };
        let nodes = places.into_iter().map(node).collect();
        let deques: Vec<_> = (0..threads).map(|_| Deque::new_lifo()).collect();
        let seat = |deque| locks::Mutex::new(Seat { deque, worker: worker() }).into();
        Self {
            name,
            nodes,
            submissions: Injector::new(),
            stealers: deques.iter().map(Deque::stealer).collect(),
            seats: deques.into_iter().map(seat).collect(),
            free_seats: AtomicUsize::new(threads).into(),
            searching: CachePadded::default(),
            guests: AtomicUsize::new(0),
            has_worker: AtomicBool::new(false),
            roster: Mutex::default(),
            alarm: Condvar::new(),
        }
    }

    pub fn threads(&self) -> usize {
        self.seats.len()
    }

    pub fn free_seats(&self) -> usize {
        self.free_seats.load(Relaxed)
    }

    /// Starts the first worker. After that, every task that is submitted will run.
    pub fn start(&'static self) -> io::Result<()> {
        if !self.has_worker.load(Relaxed) {
            let mut roster = self.roster();
            if roster.started == 0 {
                self.hire(&mut roster)?;
            }
            self.has_worker.store(true, Relaxed);
        }
        Ok(())
    }

    pub fn submit(&'static self, task: Task<J>) {
        self.submissions.push(task);
        self.announce(1);
    }

    /// Runs tasks on the calling thread until `done`. Gives up when there is no seat, when a job
    /// turns up that is not `wanted`, or when nothing has turned up for a while.
    pub fn help(&'static self, done: impl Fn() -> bool, wanted: impl Fn(&J) -> bool) {
        let Some(mut runner) = self.take_seat(self.threads() - 1) else { return };
        self.guests.fetch_add(1, Relaxed);
        while !done() {
            match runner.next_task() {
                Some(task) if wanted(&task.job) => runner.run(task),
                Some(task) => {
                    self.submissions.push(task);
                    break;
                }
                None if spin_until(SEARCH_TIME, || done() || self.has_tasks()) => {}
                None => break,
            }
        }
        self.guests.fetch_sub(1, Relaxed);
        self.leave_seat(runner);
        self.pass_on();
    }

    /// Makes sure that workers are on their way for `tasks` tasks that have just been queued.
    pub(super) fn announce(&'static self, tasks: usize) {
        fence(SeqCst);
        let missing = || tasks.min(self.free_seats()).saturating_sub(self.searching.load(Relaxed));
        if missing() == 0 {
            return;
        }
        let mut roster = self.roster();
        let missing = missing();
        let woken = missing.min(roster.asleep);
        roster.asleep -= woken;
        roster.calls += woken;
        self.searching.fetch_add(woken, SeqCst);
        for _ in 0..(missing - woken).min(self.threads() - roster.started) {
            // The workers that exist will do the work.
            let _ = self.hire(&mut roster);
        }
        drop(roster);
        (0..woken).for_each(|_| self.alarm.notify_one());
    }

    pub(super) fn has_submissions(&self) -> bool {
        !self.submissions.is_empty()
    }

    /// Offers each other node its part of a new stage, and gives the number of those parts.
    pub(super) fn share_among_nodes(&self, task: &mut Task<J>, seat: usize) -> usize {
        if self.nodes.len() == 1 || !task.is_whole() || task.pieces.len() < self.threads() {
            return 0;
        }
        let home = self.node_of(seat);
        for node in self.nodes.iter().filter(|node| node.seats != home.seats) {
            node.shares.push(task.part(&node.seats, self.threads()));
        }
        *task = task.part(&home.seats, self.threads());
        self.nodes.len() - 1
    }

    fn node_of(&self, seat: usize) -> &Node<J> {
        self.nodes.iter().find(|node| node.seats.contains(&seat)).expect("every seat has a node")
    }

    /// The oldest task that waits on a node, for the node itself or at another seat.
    fn steal_on(&self, node: &Node<J>, thief: usize) -> Steal<Task<J>> {
        let seats = &self.stealers[node.seats.clone()];
        let (before, after) =
            seats.split_at((thief + 1).clamp(node.seats.start, node.seats.end) - node.seats.start);
        let victims = after.iter().chain(before).filter(|victim| !victim.is_empty());
        let share = if node.shares.is_empty() { Steal::Empty } else { node.shares.steal() };
        share.or_else(|| victims.map(Stealer::steal).collect())
    }

    /// A new submission, or else work from the thief's own node, or else from another.
    pub(super) fn steal(&'static self, thief: usize) -> Option<Task<J>> {
        let home = self.node_of(thief);
        let nodes =
            || [home].into_iter().chain(self.nodes.iter().filter(|it| it.seats != home.seats));
        let attempt = || {
            let submitted = self.submissions.steal();
            if matches!(&submitted, Steal::Success(task) if task.pieces.len() > 1) {
                spin_until(GUEST_GRACE, || self.free_seats() != 1 || self.has_guest());
            }
            submitted.or_else(|| nodes().map(|node| self.steal_on(node, thief)).collect())
        };
        let task = std::iter::repeat_with(attempt).find(|steal| !steal.is_retry())?.success()?;
        self.pass_on();
        Some(task)
    }

    /// Calls a worker for tasks that this thread will not get to, but may have been counted on for.
    fn pass_on(&'static self) {
        if self.can_work() {
            self.announce(1);
        }
    }

    fn has_guest(&self) -> bool {
        self.guests.load(Relaxed) > 0
    }

    fn has_tasks(&self) -> bool {
        self.has_submissions()
            || self.nodes.iter().any(|node| !node.shares.is_empty())
            || self.stealers.iter().any(|stealer| !stealer.is_empty())
    }

    fn can_work(&self) -> bool {
        self.free_seats() > 0 && self.has_tasks()
    }

    /// Whether the searching workers would keep the host's own thread from a core.
    fn is_crowded(&self) -> bool {
        self.searching.load(Relaxed) + usize::from(!self.has_guest()) > self.free_seats()
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_seat(&'static self, preferred: usize) -> Option<Runner<J>> {
        self.free_seats.try_update(SeqCst, SeqCst, |free| free.checked_sub(1)).ok()?;
        (0..self.threads()).cycle().skip(preferred).find_map(|index| {
            self.seats[index].try_lock().map(|seat| Runner::new(self, index, seat))
        })
    }

    fn leave_seat(&self, mut runner: Runner<J>) {
        runner.trim();
        drop(runner);
        self.free_seats.fetch_add(1, SeqCst);
        fence(SeqCst);
    }

    fn hire(&'static self, roster: &mut Roster) -> io::Result<()> {
        let home = roster.started;
        self.searching.fetch_add(1, SeqCst);
        spawn_thread(self.name, &self.node_of(home).cpus, move || self.work(home))
            .inspect(|()| roster.started += 1)
            .inspect_err(|_| {
                self.searching.fetch_sub(1, SeqCst);
                // Somebody may have counted on the worker that never came.
                if roster.asleep > 0 {
                    roster.asleep -= 1;
                    roster.calls += 1;
                    self.searching.fetch_add(1, SeqCst);
                    self.alarm.notify_one();
                }
            })
    }

    fn work(&'static self, home: usize) {
        loop {
            let timed_out = !spin_until(SEARCH_TIME, || self.can_work() || self.is_crowded());
            if self.can_work()
                && let Some(mut runner) = self.take_seat(home)
            {
                self.searching.fetch_sub(1, SeqCst);
                fence(SeqCst);
                let mut next = runner.next_task().inspect(|_| self.pass_on());
                while let Some(task) = next {
                    runner.run(task);
                    next = runner.next_task();
                }
                self.searching.fetch_add(1, SeqCst);
                self.leave_seat(runner);
            } else if timed_out || self.is_crowded() {
                self.sleep(timed_out);
            }
        }
    }

    fn sleep(&self, timed_out: bool) {
        let mut roster = self.roster();
        // Another worker may have made room in the meantime.
        if !timed_out && !self.is_crowded() {
            return;
        }
        self.searching.fetch_sub(1, SeqCst);
        fence(SeqCst);
        if self.can_work() {
            self.searching.fetch_add(1, SeqCst);
            return;
        }
        roster.asleep += 1;
        let called = self.alarm.wait_while(roster, |roster| roster.calls == 0);
        called.unwrap_or_else(PoisonError::into_inner).calls -= 1;
    }
}
