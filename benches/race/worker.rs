//! The child process: runs subjects on the one driver that its environment names.
//!
//! Requests and replies are lines of JSON on a socket, which is its standard input. The parent
//! ends a child that has replied with an error.

use crate::Outcome;
use crate::common::session::{Session, first_platform};
use crate::subject::{Ready, Subject, Time};
use crate::turns::median;
use opencl_sys::*;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

pub const FLAG: &str = "--serve";

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Builds a subject, runs it once and checks it. The time is that of the build and the run.
    Load(Subject),
    /// Runs it for this long, and gives the median.
    Turn(Duration),
    /// Runs it once more, and checks it.
    Check,
    Describe,
}

/// Has the fields that the request asks for.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub time: Time,
    pub version: String,
    pub peak_bytes: f64,
}

pub fn serve() -> Outcome<()> {
    // A stopped process cannot notice that its socket has closed.
    // SAFETY: this only asks for a signal when the parent ends.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let parent = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let failures = parent.try_clone()?;
    std::panic::set_hook(Box::new(move |panic| {
        let _ = send(&failures, Err(panic.payload_as_str().unwrap_or("a panic").to_owned()));
    }));

    let session = open_session();
    let mut current = None;
    for line in std::io::stdin().lines() {
        send(&parent, answer(serde_json::from_str(&line?)?, &session, &mut current))?;
    }
    Ok(())
}

pub fn open_session() -> Session {
    Session::open(first_platform(), CL_QUEUE_PROFILING_ENABLE)
}

fn send(mut parent: &UnixStream, reply: Result<Reply, String>) -> Outcome<()> {
    Ok(parent.write_all((serde_json::to_string(&reply)? + "\n").as_bytes())?)
}

fn answer<'a>(
    request: Request,
    session: &'a Session,
    current: &mut Option<Box<dyn Ready + 'a>>,
) -> Result<Reply, String> {
    let mut reply = Reply::default();
    match request {
        Request::Load(subject) => {
            *current = None;
            let ready = current.insert(subject.prepare(session));
            reply.time.wall = ready.build_time().as_secs_f64() + ready.time().wall;
            ready.verify()?;
        }
        Request::Turn(length) => reply.time = turn(current.as_deref().unwrap(), length),
        Request::Check => current.as_deref().unwrap().verify_anew()?,
        Request::Describe => {
            let device = *session.device;
            let platform = query_text!(clGetPlatformInfo(first_platform(), CL_PLATFORM_NAME));
            let version = query_text!(clGetDeviceInfo(device, CL_DRIVER_VERSION));
            let units = query!(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS) as u32);
            reply.version = format!("{platform} {version}, {units} compute units");
            let peak = system_field("/proc/self/status", "VmHWM").ok_or("no VmHWM")?;
            reply.peak_bytes = 1024.0 * peak.trim_end_matches(" kB").parse::<f64>().unwrap();
        }
    }
    Ok(reply)
}

/// The first run finds threads asleep and caches cold, so it counts only if it is the only one.
pub fn turn(ready: &dyn Ready, length: Duration) -> Time {
    let began = Instant::now();
    let mut times = vec![ready.time()];
    while began.elapsed() < length {
        times.push(ready.time());
    }
    let times = &times[usize::from(times.len() > 1)..];
    Time {
        wall: median(times.iter().map(|time| time.wall)).unwrap(),
        event: median(times.iter().filter_map(|time| time.event)),
    }
}

/// The value in a line `name: value` of a file in `/proc`.
pub fn system_field(path: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}
