//! The things that can be timed: a workload, a built-in, or the cost of a call.

use crate::common::session::{Owned, Session, first_platform, set_arg};
use crate::driver::SPIRV_LEVEL;
use crate::workloads::loaded::Loaded;
use crate::{api, builtins, math, workloads};
use opencl_sys::CL_TRUE;
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

#[derive(Clone, Serialize, Deserialize)]
pub enum Subject {
    Workload {
        name: String,
        size: usize,
        group: usize,
    },
    /// A row of [`math::FUNCTIONS`].
    Math {
        index: usize,
        double: bool,
    },
    /// A place in [`builtins::cases`].
    Builtin(usize),
    Call(Call),
    /// A row of [`api`].
    Api {
        index: usize,
        size: usize,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Call {
    LaunchAndFinish,
    PipelinedLaunch,
    BlockingRead,
}

/// In seconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Time {
    pub wall: f64,
    pub event: Option<f64>,
}

/// A subject on a driver.
pub trait Ready {
    fn build_time(&self) -> Duration;
    /// Runs it once.
    fn time(&self) -> Time;
    /// Checks what the runs so far have given.
    fn verify(&self) -> Result<(), String>;
    /// Checks one more run, which what earlier runs left behind cannot help.
    fn verify_anew(&self) -> Result<(), String> {
        self.time();
        self.verify()
    }
}

impl Subject {
    pub fn prepare<'a>(&self, session: &'a Session) -> Box<dyn Ready + 'a> {
        let job = match *self {
            Self::Workload { ref name, size, group } => (workloads::named(name).job)(size, group),
            Self::Math { index, double } => math::FUNCTIONS[index].job(double),
            Self::Builtin(index) => (builtins::cases()[index].job)(),
            Self::Api { index, size } => return Box::new(api::Prepared::new(index, size)),
            Self::Call(call) => return Box::new(Calls::new(call)),
        };
        Box::new(match std::env::var(SPIRV_LEVEL) {
            Ok(level) => Loaded::new(session, job.through_spirv(&level)),
            Err(_) => Loaded::new(session, job),
        })
    }
}

impl Ready for Loaded<'_> {
    fn build_time(&self) -> Duration {
        self.build_time
    }

    fn time(&self) -> Time {
        let began = Instant::now();
        let events = self.run();
        Time { wall: began.elapsed().as_secs_f64(), event: Some(events.span().as_secs_f64()) }
    }

    fn verify(&self) -> Result<(), String> {
        self.check().map(drop)
    }

    fn verify_anew(&self) -> Result<(), String> {
        self.erase_results();
        self.run();
        self.verify()
    }
}

const COUNTERS: usize = 64;
pub const COUNT: &str =
    "kernel void count(global uint *counters) { counters[get_global_id(0)]++; }";
const CALLS_IN_A_RUN: u32 = 256;

/// Calls that do next to no work, with no events, on a queue with no profiling.
struct Calls {
    call: Call,
    kernel: Owned,
    counters: Owned,
    session: Session,
    launches: Cell<u32>,
    build_time: Duration,
}

impl Calls {
    fn new(call: Call) -> Self {
        let session = Session::open(first_platform(), 0);
        let counters = session.upload(&[0_u32; COUNTERS]);
        let began = Instant::now();
        let kernel = session.kernel(COUNT, "count");
        let build_time = began.elapsed();
        set_arg(&kernel, 0, *counters);
        let calls = Self { call, kernel, counters, session, launches: Cell::new(0), build_time };
        calls.launch();
        calls
    }

    fn launch(&self) {
        self.session.launch(&self.kernel, &[COUNTERS], &[COUNTERS]);
        self.launches.update(|count| count + 1);
    }

    fn read(&self) -> [u32; COUNTERS] {
        let mut values = [0; COUNTERS];
        let (queue, buffer) = (*self.session.queue, *self.counters);
        let (size, host) = (size_of_val(&values), values.as_mut_ptr().cast());
        ok!(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, null(), null_mut()));
        values
    }
}

impl Ready for Calls {
    fn build_time(&self) -> Duration {
        self.build_time
    }

    fn time(&self) -> Time {
        let began = Instant::now();
        for _ in 0..CALLS_IN_A_RUN {
            match self.call {
                Call::LaunchAndFinish => {
                    self.launch();
                    self.session.finish();
                }
                Call::PipelinedLaunch => self.launch(),
                Call::BlockingRead => _ = self.read(),
            }
        }
        self.session.finish();
        Time { wall: began.elapsed().as_secs_f64() / f64::from(CALLS_IN_A_RUN), event: None }
    }

    fn verify(&self) -> Result<(), String> {
        let (counted, launches) = (self.read(), self.launches.get());
        let wrong = counted.into_iter().find(|&count| count != launches);
        wrong.map_or(Ok(()), |count| Err(format!("{launches} launches counted as {count}")))
    }
}
