//! Races OpenCL drivers through the loader, prints tables and saves them as JSON.
//!
//! Each driver runs in a child process ([`driver`], [`worker`]), which measures what it is told to
//! ([`subject`]). [`turns`] takes the samples, [`sections`] chooses what to sample, and [`report`]
//! shows it. `docs/performance.md` states the method.

#[macro_use]
#[path = "../../tests/common/mod.rs"]
mod common;
mod api;
mod applications;
mod builtins;
mod driver;
mod math;
mod options;
mod report;
mod sections;
mod subject;
mod turns;
mod worker;
#[path = "../workloads/mod.rs"]
mod workloads;

use options::Options;
use report::Report;
use std::process::ExitCode;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("race: {error}");
        ExitCode::from(2)
    })
}

fn run() -> Outcome<ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == worker::FLAG) {
        worker::serve()?;
        return Ok(ExitCode::SUCCESS);
    }
    let options = Options::parse()?;
    if let Some(duration) = options.spin {
        sections::spin(&options, duration)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut report = Report::new(&options);
    for section in &options.sections {
        (section.run)(&options, &mut report);
        report.end_table();
        report.save(&options.json)?;
    }
    println!("Saved {}", options.json.display());
    Ok(if report.first_driver_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
