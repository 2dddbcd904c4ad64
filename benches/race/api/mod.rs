//! The `api` and `growth` sections: each family of API calls, at a small size and a large one.

mod commands;
mod memory;
mod programs;

use crate::common::session::{Session, first_platform};
use crate::options::Options;
use crate::report::{Report, Unit};
use crate::sections::racers;
use crate::subject::{Ready, Subject, Time};
use crate::turns::Figure;
use crate::worker::Request;
use std::cell::RefCell;
use std::iter::once;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Makes some calls. Given `true`, it also checks their outcome, and panics if that is wrong.
type Step = Box<dyn FnMut(bool)>;

struct Row {
    family: &'static str,
    name: &'static str,
    sizes: &'static [usize],
    prepare: fn(Rc<Session>, usize) -> Step,
}

const fn row(
    family: &'static str,
    name: &'static str,
    sizes: &'static [usize],
    prepare: fn(Rc<Session>, usize) -> Step,
) -> Row {
    Row { family, name, sizes, prepare }
}

const BYTES: &[usize] = &[4 << 10, 32 << 20];
/// Of a square of four-byte pixels.
const SIDES: &[usize] = &[32, 2048];
/// The family that is timed at a usual size and at ten times that.
const GROWTH: &str = "growth";

const ROWS: &[Row] = &[
    row("objects", "context and queue", &[1], commands::create_context),
    row("objects", "buffer, empty", BYTES, memory::create_buffer::<false>),
    row("objects", "buffer, copied", BYTES, memory::create_buffer::<true>),
    row("objects", "image, copied", SIDES, memory::create_image),
    row("objects", "SVM allocation", BYTES, memory::allocate_shared),
    row("objects", "kernel", &[1], programs::create_kernel),
    row("transfers", "write and read", BYTES, memory::write_and_read),
    row("transfers", "copy", BYTES, memory::copy),
    row("transfers", "fill", BYTES, memory::fill),
    row("transfers", "map and unmap", BYTES, memory::map),
    row("transfers", "rectangle copy", SIDES, memory::copy_rectangle),
    row("transfers", "image write and read", SIDES, memory::write_and_read_image),
    row("transfers", "image fill", SIDES, memory::fill_image),
    row("events", "user event and wait", &[1], commands::user_event),
    row("events", "callback", &[1, 100], commands::callbacks),
    row("events", "out-of-order graph", &[64, 1 << 18], commands::graph),
    row("events", "threads enqueueing", &[2, 8], commands::threads),
    row("launches", "arguments", &[16], programs::set_arguments),
    row("launches", "command buffer", &[64, 1 << 18], commands::replay),
    row("launches", "printf", &[1, 10_000], commands::print),
    row("programs", "compile and link", &[2, 5], programs::compile_and_link),
    row("programs", "build and export", &[1, 10], programs::export),
    row("programs", "binary load", &[1, 10], programs::load_binary),
    row("programs", "SPIR-V load", &[1, 10], programs::load_spirv),
    row(GROWTH, "queue depth", &[10_000, 100_000], commands::deep_queue::<false>),
    row(GROWTH, "unordered depth", &[1000, 10_000], commands::deep_queue::<true>),
    row(GROWTH, "source lines", &[1000, 10_000], programs::long_kernel),
    row(GROWTH, "kernels", &[100, 1000], programs::many_kernels),
    row(GROWTH, "groups", &[1 << 17, 10 << 17], commands::many_groups),
    row(GROWTH, "buffer bytes", &[64 << 20, 640 << 20], memory::fill),
];

pub fn calls(options: &Options, report: &mut Report) {
    report.begin_table("api", &options.drivers, false);
    let (method, mut racers) = (options.method.for_short_launches(), racers(&options.drivers));
    for (row, size, subject) in chosen(options).filter(|(row, ..)| row.family != GROWTH) {
        let entries = method.race(&mut racers, &subject);
        report.row(&format!("{} {size}", row.name), Some(row.family), Unit::Fitting, entries);
    }
}

/// Each size has a new process, whose peak memory is then its own.
pub fn growth(options: &Options, report: &mut Report) {
    let first = &options.drivers[..1];
    report.begin_table(GROWTH, first, false);
    for (row, size, subject) in chosen(options).filter(|(row, ..)| row.family == GROWTH) {
        let (name, mut racers) = (format!("{} {size}", row.name), racers(first));
        report.row(&name, None, Unit::Fitting, options.method.race(&mut racers, &subject));
        let peak = racers[0].ask(&Request::Describe).map(|it| Figure::of(once(it.peak_bytes)));
        report.row(&format!("{name}, peak"), None, Unit::Megabytes, vec![peak]);
    }
}

/// Each wanted row at each of its sizes.
fn chosen(options: &Options) -> impl Iterator<Item = (&'static Row, usize, Subject)> {
    let rows = ROWS.iter().enumerate().filter(|(_, row)| options.wants(&[row.family, row.name]));
    rows.flat_map(|(index, row)| {
        row.sizes.iter().map(move |&size| (row, size, Subject::Api { index, size }))
    })
}

/// The names that choose rows.
pub fn names() -> impl Iterator<Item = &'static str> {
    ROWS.iter().flat_map(|row| [row.family, row.name])
}

/// A row on a queue with no profiling.
pub struct Prepared(RefCell<Step>);

impl Prepared {
    pub fn new(index: usize, size: usize) -> Self {
        let session = Rc::new(Session::open(first_platform(), 0));
        Self(RefCell::new((ROWS[index].prepare)(session, size)))
    }
}

impl Ready for Prepared {
    fn build_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Repeats a step that is too short for the clock.
    fn time(&self) -> Time {
        let (mut step, began, mut steps) = (self.0.borrow_mut(), Instant::now(), 0);
        while steps == 0 || began.elapsed() < Duration::from_micros(100) {
            let batch = steps.max(1);
            (0..batch).for_each(|_| step(false));
            steps += batch;
        }
        Time { wall: began.elapsed().as_secs_f64() / f64::from(steps), event: None }
    }

    fn verify(&self) -> Result<(), String> {
        self.0.borrow_mut()(true);
        Ok(())
    }
}
