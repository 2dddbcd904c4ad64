//! A work-stealing pool with one seat per core.
//!
//! A seat is a deque and an arena. A thread runs tasks only while it holds one, be it a worker or
//! a guest (a host thread that waits for a result), so the cores are never oversubscribed.
//! Workers start on first need, search briefly when they run dry, and then sleep.
//!
//! No task is stranded: whoever queues a task or frees a seat then looks at `searching`, whoever
//! stops searching then looks for a task and a seat, and a fence stands between each pair of steps.

use super::{Job, Runner, Task, Worker, spawn_thread};
use crossbeam_deque::{self as deque, Injector, Steal, Stealer};
use crossbeam_utils::CachePadded;
use std::hint::spin_loop;
use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread with nothing to do keeps looking: about two wake-ups.
const SEARCH_TIME: Duration = Duration::from_micros(100);
/// How long the last seat is kept for a submitter, who usually waits for its task straight away.
const GUEST_GRACE: Duration = Duration::from_micros(2);

pub(super) struct Seat<J> {
    pub deque: deque::Worker<Task<J>>,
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
    cpus: Vec<usize>,
    submissions: Injector<Task<J>>,
    seats: Box<[CachePadded<parking_lot::Mutex<Seat<J>>>]>,
    stealers: Box<[Stealer<Task<J>>]>,
    free_seats: CachePadded<AtomicUsize>,
    /// Workers that are awake, or have been called, and have no seat.
    searching: CachePadded<AtomicUsize>,
    guests: AtomicUsize,
    has_worker: AtomicBool,
    // The standard library's locks keep no global table, which a fork could catch locked.
    roster: Mutex<Roster>,
    alarm: Condvar,
}

impl<J: Job> Pool<J> {
    /// A pool of up to `threads` workers, confined to `cpus` unless that is empty.
    pub fn new(
        name: &'static str,
        threads: usize,
        cpus: Vec<usize>,
        worker: impl Fn() -> Worker,
    ) -> Self {
        let deques: Vec<_> = (0..threads).map(|_| deque::Worker::new_lifo()).collect();
        let seat = |deque| parking_lot::Mutex::new(Seat { deque, worker: worker() }).into();
        Self {
            name,
            cpus,
            submissions: Injector::new(),
            stealers: deques.iter().map(deque::Worker::stealer).collect(),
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

    /// A new submission, or else the oldest task of another seat.
    pub(super) fn steal(&'static self, thief: usize) -> Option<Task<J>> {
        let (before, after) = self.stealers.split_at(thief);
        let victims = || after[1..].iter().chain(before).filter(|victim| !victim.is_empty());
        let attempt = || {
            let submitted = self.submissions.steal();
            if matches!(&submitted, Steal::Success(task) if task.pieces.len() > 1) {
                spin_until(GUEST_GRACE, || self.free_seats() != 1 || self.has_guest());
            }
            submitted.or_else(|| victims().map(Stealer::steal).collect())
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
        self.has_submissions() || self.stealers.iter().any(|stealer| !stealer.is_empty())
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
        self.free_seats.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(1)).ok()?;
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
        spawn_thread(self.name, &self.cpus, move || self.work(home))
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

/// Whether `condition` came true within `patience`.
fn spin_until(patience: Duration, condition: impl Fn() -> bool) -> bool {
    if condition() {
        return true;
    }
    let began = Instant::now();
    while began.elapsed() < patience {
        (0..4).for_each(|_| spin_loop());
        if condition() {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Stage;
    use std::ops::Range;
    use std::sync::mpsc::{Sender, channel};

    struct Count {
        runs: Vec<AtomicUsize>,
        result: Sender<Vec<usize>>,
    }

    impl Job for Count {
        fn run(&self, pieces: Range<usize>, _worker: &mut Worker) -> Option<Stage> {
            self.runs[pieces].iter().for_each(|runs| _ = runs.fetch_add(1, Relaxed));
            None
        }

        fn finish(self, _runner: &mut Runner<Self>) {
            self.result.send(self.runs.into_iter().map(AtomicUsize::into_inner).collect()).unwrap();
        }
    }

    fn submit_and_check(pool: &'static Pool<Count>, round: usize) {
        let pieces = 1 + round * 37 % 500;
        let (result, finished) = channel();
        let runs = (0..pieces).map(|_| AtomicUsize::new(0)).collect();
        pool.submit(Task::new(Count { runs, result }, Stage { pieces: 0..pieces, expected: None }));
        if round.is_multiple_of(3) {
            pool.help(|| !pool.has_tasks(), |job| job.runs.len().is_multiple_of(2));
        }
        assert_eq!(finished.recv_timeout(Duration::from_secs(30)).unwrap(), vec![1; pieces]);
    }

    #[test]
    fn every_piece_runs_once_whoever_waits() {
        for threads in [1, 2, 24] {
            let pool = &*Box::leak(Box::new(Pool::new("test", threads, vec![], Worker::default)));
            pool.start().unwrap();
            std::thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| (0..300).for_each(|round| submit_and_check(pool, round)));
                }
            });
        }
    }
}
