//! Where the time goes: a table at exit, a timeline, and the names of kernels for `perf`.
//!
//! Each thread reports the spans in which it works. With neither table nor timeline asked for, that
//! costs one test.

pub mod perf;
mod timeline;

use super::host::now;
use super::process::Process;
use super::settings::{print, settings};
use crate::locks::Mutex;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use timeline::Timeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Kernel,
    Transfer,
    /// From source, or another form of a program, to IR.
    Build,
    /// From IR to one variant's machine code.
    Compile,
}

/// What a thread does in a span.
pub struct Activity<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// It is the first part of a command, or all of it.
    pub is_first: bool,
}

#[derive(Default)]
pub struct Profile(Mutex<Records>);

#[derive(Default)]
struct Records {
    totals: BTreeMap<(Kind, String), Total>,
    timeline: Timeline,
}

/// Times are in nanoseconds.
#[derive(Default)]
struct Total {
    count: u64,
    /// The time in which any thread was at it.
    elapsed: u64,
    /// The sum over the threads.
    busy: u64,
    threads: u64,
    changed: u64,
}

impl Total {
    fn change_threads(&mut self, change: i64) -> u64 {
        let time = now();
        let passed = time - std::mem::replace(&mut self.changed, time);
        self.elapsed += passed * self.threads.min(1);
        self.busy += passed * self.threads;
        self.threads = self.threads.saturating_add_signed(change);
        time
    }
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Transfer => "transfer",
            Self::Build => "build",
            Self::Compile => "compile",
        }
    }
}

/// Lasts until it is dropped.
pub struct Span {
    profile: &'static Profile,
    key: (Kind, String),
    began: u64,
}

#[inline]
pub fn span<'a>(activity: impl FnOnce() -> Activity<'a>) -> Option<Span> {
    let settings = settings();
    (settings.profile || settings.timeline.is_some()).then(|| Span::begin(activity()))
}

impl Span {
    #[cold]
    fn begin(Activity { kind, name, is_first }: Activity) -> Self {
        static REPORTS_AT_EXIT: AtomicBool = AtomicBool::new(false);
        if !REPORTS_AT_EXIT.swap(true, Relaxed) {
            // SAFETY: the library is never unloaded, so the function is still there at exit.
            unsafe { libc::atexit(report) };
        }
        let (profile, key) = (&Process::current().profile, (kind, name.to_owned()));
        let mut records = profile.0.lock();
        let total = records.totals.entry(key.clone()).or_default();
        total.count += u64::from(is_first);
        Self { profile, key, began: total.change_threads(1) }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Records { totals, timeline } = &mut *self.profile.0.lock();
        let ended = totals.get_mut(&self.key).map_or(self.began, |total| total.change_threads(-1));
        timeline.add(self.key.0.name(), &self.key.1, self.began..ended);
    }
}

extern "C" fn report() {
    let mut records = Process::current().profile.0.lock();
    records.timeline.flush();
    if settings().profile && !records.totals.is_empty() {
        print(&table(&records.totals));
    }
}

fn table(totals: &BTreeMap<(Kind, String), Total>) -> String {
    let mut rows: Vec<_> = totals.iter().collect();
    rows.sort_by_key(|((kind, _), total)| (*kind, u64::MAX - total.elapsed));
    let mut text = format!(
        "profile of process {}\n{:8} {:>9} {:>11} {:>11} {:>7}  name",
        std::process::id(),
        "kind",
        "count",
        "total ms",
        "mean µs",
        "threads"
    );
    for ((kind, name), &Total { count, elapsed, busy, .. }) in rows {
        let (kind, time) = (kind.name(), elapsed.max(1) as f64);
        let (total, mean, threads) =
            (time / 1e6, time / 1e3 / count.max(1) as f64, busy as f64 / time);
        let _ = write!(text, "\n{kind:8} {count:9} {total:11.3} {mean:11.1} {threads:7.1}  {name}");
    }
    text
}
