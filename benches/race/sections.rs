//! The sections of the benchmark. Each chooses what to measure, and adds a table to the report.

use crate::driver::{Driver, Racer};
use crate::options::Options;
use crate::report::{Report, Unit};
use crate::subject::{Call, Subject};
use crate::turns::{Entry, Figure, Samples};
use crate::worker::{self, Request};
use crate::workloads::{self, Workload};
use crate::{Outcome, api, applications, builtins, math};
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

pub struct Section {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(&Options, &mut Report),
}

pub const SECTIONS: &[Section] = &[
    Section { name: "kernels", about: "each workload at its own sizes", run: kernels },
    Section { name: "build", about: "each workload's cold build", run: build },
    Section { name: "costs", about: "launches, reads, start-up and memory", run: costs },
    Section { name: "api", about: "each family of API calls, small and large", run: api::calls },
    Section {
        name: "growth",
        about: "the first driver on jobs ten times as large",
        run: api::growth,
    },
    Section { name: "scaling", about: "the first driver on two threads and on one", run: scaling },
    Section { name: "spirv", about: "the first driver from source and from SPIR-V", run: spirv },
    Section { name: "math", about: "each math function, in float and double", run: math_functions },
    Section { name: "builtins", about: "the other built-ins, images and atomics", run: builtins },
    Section { name: "sweep", about: "each workload at every size and group size", run: sweep },
    Section {
        name: "apps",
        about: "real applications, cold, warm and steady",
        run: applications::race,
    },
];

/// How often something that needs a new process is measured.
const COLD_ROUNDS: usize = 5;

pub fn racers(drivers: &[Driver]) -> Vec<Racer<'_>> {
    drivers.iter().map(Racer::new).collect()
}

fn subject(workload: &Workload, size: usize, group: usize) -> Subject {
    Subject::Workload { name: workload.name.to_owned(), size, group }
}

/// The workload at the sizes on the command line, or else at `size` and its own group size.
fn as_asked(options: &Options, workload: &Workload, size: usize) -> Subject {
    subject(workload, options.size.unwrap_or(size), options.group.unwrap_or(workload.groups[0]))
}

fn kernels(options: &Options, report: &mut Report) {
    race_workloads("kernels", &options.drivers, options, report);
}

fn scaling(options: &Options, report: &mut Report) {
    let drivers = [2, 1].map(|threads| options.drivers[0].with_threads(threads));
    race_workloads("scaling", &drivers, options, report);
}

fn spirv(options: &Options, report: &mut Report) {
    let first = &options.drivers[0];
    let drivers = [first.clone(), first.through_spirv("O0"), first.through_spirv("O2")];
    race_workloads("spirv", &drivers, options, report);
}

fn race_workloads(title: &'static str, drivers: &[Driver], options: &Options, report: &mut Report) {
    report.begin_table(title, drivers, true);
    let mut racers = racers(drivers);
    for workload in options.workloads() {
        let subject = as_asked(options, workload, workload.sizes[0]);
        let entries = options.method.race(&mut racers, &subject);
        report.row(workload.name, Some(workload.set.name()), Unit::Milliseconds, entries);
    }
}

fn sweep(options: &Options, report: &mut Report) {
    report.begin_table("sweep", &options.drivers, true);
    let (mut racers, mut bests) = (racers(&options.drivers), Vec::new());
    for workload in options.workloads() {
        let mut sizes = options.size.map_or(workload.sizes.to_vec(), |size| vec![size]);
        sizes.sort_unstable();
        for size in sizes {
            let (name, mut rows) = (format!("{} {size}", workload.name), Vec::new());
            for &group in workload.groups {
                let entries = options.method.race(&mut racers, &subject(workload, size, group));
                let set = rows.is_empty().then_some("the program's group size");
                report.row(&format!("{name} /{group}"), set, Unit::Milliseconds, entries.clone());
                rows.push(entries);
            }
            let best = |driver: usize| -> Entry {
                let figures = rows.iter().filter_map(|entries| entries[driver].as_ref().ok());
                let least = figures.min_by(|a, b| a.value.total_cmp(&b.value));
                least.cloned().ok_or_else(|| "failed at every group size".to_owned())
            };
            bests.push((name, (0..racers.len()).map(best).collect()));
        }
    }
    report.end_table();
    report.begin_table("best of the sweep", &options.drivers, true);
    for (name, entries) in bests {
        report.row(&name, Some("each driver's best group size"), Unit::Milliseconds, entries);
    }
}

fn build(options: &Options, report: &mut Report) {
    report.begin_table("build", &options.drivers, false);
    let new_samples = |workload| (workload, Samples::new(options.drivers.len()));
    let mut rows: Vec<_> = options.workloads().map(new_samples).collect();
    for _ in 0..COLD_ROUNDS {
        // A process sees each source once, so no cache helps it, on disk or in memory.
        let mut racers = racers(&options.drivers);
        // Loading the compiler counts as start-up. A driver that fails here fails again below.
        for racer in &mut racers {
            let _ = racer.ask(&Request::Load(Subject::Call(Call::PipelinedLaunch)));
        }
        for (workload, samples) in &mut rows {
            let small = as_asked(options, workload, *workload.small_sizes.last().unwrap());
            samples.round(&mut racers, |racer, times| {
                let first = racer.ask(&Request::Load(small.clone()))?.time;
                let steady = racer.ask(&Request::Turn(Duration::from_millis(1)))?.time;
                times.push(first.wall - steady.wall);
                Ok(())
            });
        }
    }
    for (workload, samples) in rows {
        let entries = samples.entries(|times| Figure::of(times.iter().copied()));
        report.row(workload.name, Some("all"), Unit::Milliseconds, entries);
    }
}

fn costs(options: &Options, report: &mut Report) {
    report.begin_table("costs", &options.drivers, false);
    let calls = [
        ("launch and clFinish", Call::LaunchAndFinish),
        ("launch, pipelined", Call::PipelinedLaunch),
        ("blocking read of 256 bytes", Call::BlockingRead),
    ];
    for (name, call) in calls {
        let entries = options.method.race(&mut racers(&options.drivers), &Subject::Call(call));
        report.row(name, None, Unit::Microseconds, entries);
    }

    let small_program = Request::Load(subject(workloads::named("vector_add"), 4096, 256));
    let mut caches = ["cold", "cached"].map(|name| (name, Samples::new(options.drivers.len())));
    for _ in 0..COLD_ROUNDS {
        let mut racers = racers(&options.drivers);
        for (_, samples) in &mut caches {
            samples.round(&mut racers, |racer, runs| {
                let began = Instant::now();
                racer.ask(&small_program)?;
                let time = began.elapsed().as_secs_f64();
                runs.push([time, racer.ask(&Request::Describe)?.peak_bytes]);
                racer.retire();
                Ok(())
            });
        }
    }
    let measures =
        [("start to first result", Unit::Milliseconds), ("peak memory", Unit::Megabytes)];
    for (index, (measure, unit)) in measures.into_iter().enumerate() {
        for (cache, samples) in &caches {
            let entries = samples.entries(|runs| Figure::of(runs.iter().map(|run| run[index])));
            report.row(&format!("{measure}, {cache}"), None, unit, entries);
        }
    }
}

fn math_functions(options: &Options, report: &mut Report) {
    report.begin_table("math", &options.drivers, false);
    let method = options.method.for_short_launches();
    let mut racers = racers(&options.drivers);
    for (precision, double) in [("float", false), ("double", true)] {
        for (index, function) in math::FUNCTIONS.iter().enumerate() {
            if options.wants(&[function.name]) && !(double && function.is_approximate()) {
                let entries = method.race(&mut racers, &Subject::Math { index, double });
                let name = format!("{} {precision}", function.name);
                report.row(&name, Some(precision), Unit::NanosecondsEach(math::VALUES), entries);
            }
        }
    }
}

fn builtins(options: &Options, report: &mut Report) {
    report.begin_table("builtins", &options.drivers, false);
    let (method, mut racers) = (options.method.for_short_launches(), racers(&options.drivers));
    for (index, case) in builtins::cases().iter().enumerate() {
        if options.wants(&[case.family, &case.name]) {
            let entries = method.race(&mut racers, &Subject::Builtin(index));
            report.row(&case.name, Some(case.family), Unit::NanosecondsEach(math::VALUES), entries);
        }
    }
}

/// Runs one workload in this process, for a profiler or a debugger.
pub fn spin(options: &Options, duration: Duration) -> Outcome<()> {
    let variables = &options.drivers[0].variables;
    if variables.iter().any(|(name, value)| std::env::var_os(name).as_ref() != Some(value)) {
        // A library can be preloaded only as a process starts.
        let mut again = std::process::Command::new(std::env::current_exe()?);
        return Err(again.args(std::env::args_os().skip(1)).envs(variables.clone()).exec().into());
    }
    let [workload] = Vec::from_iter(options.workloads())[..] else {
        return Err("--spin takes the name of one workload".into());
    };
    let session = worker::open_session();
    let ready = as_asked(options, workload, workload.sizes[0]).prepare(&session);
    let time = worker::turn(&*ready, duration);
    ready.verify_anew()?;
    println!("{}: {:.3} ms", workload.name, time.wall * 1e3);
    Ok(())
}
