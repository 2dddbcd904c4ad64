//! Races real applications. `conformance/applications/measure.py` installs and times each; the
//! drivers take turns application by application, so a figure is one sample.

use crate::driver::Driver;
use crate::options::Options;
use crate::report::{Report, Unit};
use crate::turns::{Entry, Figure};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

const MEASURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/conformance/applications/measure.py");

/// Each one's name, and the variable that names its build if it cannot be installed.
pub const APPLICATIONS: [(&str, Option<&str>); 11] = [
    ("hashcat", None),
    ("clblast", None),
    ("pyopencl", None),
    ("opencv", None),
    ("ffmpeg", None),
    ("darktable", None),
    ("tinygrad", None),
    ("clfft", None),
    ("vkfft", None),
    ("shoc", Some("SHOC_BUILD")),
    ("rodinia", Some("RODINIA_BUILD")),
];

#[derive(Clone, Deserialize)]
struct Times {
    cold: f64,
    warm: f64,
    steady: BTreeMap<String, f64>,
}

type Measured = Result<Times, String>;

fn measure(driver: &Driver, application: &str) -> Measured {
    let mut command = Command::new(MEASURE);
    let output = command.arg(application).envs(driver.variables.iter().cloned()).output();
    let output = output.map_err(|error| format!("cannot run {MEASURE}: {error}"))?;
    let last_line =
        |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().last().unwrap_or("").to_owned();
    serde_json::from_str(&last_line(&output.stdout)).map_err(|_| last_line(&output.stderr))
}

fn entries(measured: &[Measured], pick: impl Fn(&Times) -> Option<f64>) -> Vec<Entry> {
    let entry = |times: &Measured| {
        let seconds = pick(times.as_ref()?).ok_or("it gave no time")?;
        Ok(Figure::of([seconds].into_iter()))
    };
    measured.iter().map(entry).collect()
}

fn add_cases(report: &mut Report, application: &'static str, measured: &[Measured]) {
    let cases = measured.iter().flatten().flat_map(|times| times.steady.keys());
    for case in BTreeSet::from_iter(cases) {
        let entries = entries(measured, |times| times.steady.get(case).copied());
        report.row(&format!("{application} {case}"), Some(application), Unit::Fitting, entries);
    }
}

pub fn race(options: &Options, report: &mut Report) {
    report.begin_table("applications", &options.drivers, false);
    let mut results = Vec::new();
    for (name, build) in APPLICATIONS.into_iter().filter(|(name, _)| options.wants(&[name])) {
        if let Some(variable) = build.filter(|variable| std::env::var_os(variable).is_none()) {
            eprintln!("race: {name} is left out, since {variable} is not set");
            continue;
        }
        let measured = Vec::from_iter(options.drivers.iter().map(|driver| measure(driver, name)));
        add_cases(report, name, &measured);
        results.push((name, measured));
    }
    report.end_table();

    if let Some((name, measured)) = results.iter().find(|(name, _)| *name == "opencv") {
        let variables = vec![("OPENCV_OPENCL_DEVICE", "disabled".into())];
        let drivers = [options.drivers[0].clone(), Driver { name: "native".into(), variables }];
        report.begin_table("OpenCV's own code", &drivers, false);
        add_cases(report, name, &[measured[0].clone(), measure(&drivers[1], name)]);
        report.end_table();
    }

    report.begin_table("application starts", &options.drivers, false);
    for cache in ["cold", "warm"] {
        for (name, measured) in &results {
            let pick = |times: &Times| Some(if cache == "cold" { times.cold } else { times.warm });
            let row = format!("{name}, {cache}");
            report.row(&row, Some(cache), Unit::Milliseconds, entries(measured, pick));
        }
    }
}
