//! Model-checks how the pool's threads sleep, wake and complete jobs, with shuttle.
//!
//! The pool's own source is compiled against `sync`. A task that is stranded shows as a deadlock.
//! Shuttle tries orders of steps, each step sequentially consistent. `SCHEDULES` sets how many.

#[allow(dead_code)]
#[path = "../../src/locks.rs"]
mod locks;
#[path = "../../src/exec/pool.rs"]
mod pool;
#[path = "../../src/exec/runner.rs"]
mod runner;
mod sync;
#[path = "../../src/exec/task.rs"]
mod task;

use pool::{Place, Pool};
use runner::Runner;
use shuttle::rand::{Rng, thread_rng};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use sync::{Condvar, Mutex, step};
use task::{Job, Stage, Task};

struct Worker;

impl Worker {
    fn trim(&mut self) {}
    fn await_copies(&mut self) {}
}

struct FloatMode;

impl FloatMode {
    fn enter() -> Self {
        Self
    }
}

/// How a job's submitter hears of its end.
#[derive(Default)]
struct Outcome {
    runs: Mutex<Option<Vec<usize>>>,
    has_ended: Condvar,
}

/// Counts the runs of each piece, over some stages, and may then start another job.
struct Count {
    pool: &'static Pool<Count>,
    runs: Vec<AtomicUsize>,
    done: AtomicUsize,
    stages: usize,
    successors: usize,
    outcome: Arc<Outcome>,
}

impl Count {
    fn stage(&self) -> Stage {
        Stage { pieces: 0..self.runs.len(), expected: None }
    }

    fn into_task(self) -> Task<Self> {
        let stage = self.stage();
        Task::new(self, stage)
    }
}

impl Job for Count {
    fn run(&self, pieces: Range<usize>, _worker: &mut Worker) -> Option<Stage> {
        let (count, all) = (pieces.len(), self.runs.len());
        for runs in &self.runs[pieces] {
            let earlier = step(|| runs.fetch_add(1, SeqCst));
            assert_eq!(earlier, self.done.load(SeqCst) / all, "a piece ran outside its stage");
        }
        let done = step(|| self.done.fetch_add(count, SeqCst)) + count;
        let ends_stage = done % all == 0;
        step(|| (ends_stage && done / all % self.stages != 0).then(|| self.stage()))
    }

    fn finish(self, runner: &mut Runner<Self>) {
        if let Some(successors) = self.successors.checked_sub(1) {
            return runner.submit(self.pool, Self { successors, ..self }.into_task());
        }
        let runs = self.runs.into_iter().map(AtomicUsize::into_inner).collect();
        *self.outcome.runs.lock().unwrap() = Some(runs);
        self.outcome.has_ended.notify_all();
    }
}

/// Submits a random job and waits for it, perhaps helping first.
fn submit_and_wait(pool: &'static Pool<Count>) {
    let [pieces, stages, jobs] = [4, 2, 2].map(|most| thread_rng().gen_range(1..=most));
    let outcome = Arc::<Outcome>::default();
    let runs = (0..pieces).map(|_| AtomicUsize::new(0)).collect();
    let (done, successors) = (AtomicUsize::new(0), jobs - 1);
    pool.submit(
        Count { pool, runs, done, stages, successors, outcome: outcome.clone() }.into_task(),
    );
    if thread_rng().gen_bool(0.5) {
        let is_done = || outcome.runs.lock().unwrap().is_some();
        pool.help(is_done, |job| Arc::ptr_eq(&job.outcome, &outcome));
    }
    let runs = outcome.has_ended.wait_while(outcome.runs.lock().unwrap(), |runs| runs.is_none());
    assert_eq!(*runs.unwrap(), Some(vec![stages * jobs; pieces]));
}

/// Two host threads submit two jobs each, to a pool with this many seats on each node.
fn check(name: &'static str, nodes: &'static [usize]) {
    let scenario = move || {
        let places = nodes.iter().copied().map(Place::anywhere).collect();
        let pool = &*Box::leak(Box::new(Pool::new(name, places, || Worker)));
        let host = move || {
            while pool.start().is_err() {}
            (0..2).for_each(|_| submit_and_wait(pool));
        };
        let other = shuttle::thread::spawn(host);
        host();
        other.join().unwrap();
    };
    let schedules = std::env::var("SCHEDULES").map_or(2000, |count| count.parse().unwrap());
    shuttle::check_random(scenario, schedules);
    shuttle::check_pct(scenario, schedules, 4);
}

#[test]
fn one_seat() {
    check("worker", &[1]);
}

#[test]
fn two_seats() {
    check("worker", &[2]);
}

#[test]
fn two_nodes() {
    check("worker", &[1, 2]);
}

#[test]
fn threads_that_fail_to_start() {
    check(sync::SHORT_OF_THREADS, &[3]);
}
