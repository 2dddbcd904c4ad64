//! Prints tables a row at a time, and saves them as JSON, in seconds and bytes.
//!
//! A row's ratio is the least figure of the other drivers over the first driver's, so more is
//! better for the first.

use crate::Outcome;
use crate::driver::{Driver, Racer};
use crate::options::Options;
use crate::turns::{Entry, Figure, Method};
use crate::worker::{Request, system_field};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

const NAME_WIDTH: usize = 34;

#[derive(Clone, Copy)]
pub enum Unit {
    Milliseconds,
    Microseconds,
    /// For each of this many values.
    NanosecondsEach(usize),
    Megabytes,
    /// Whichever unit of time suits the first figure.
    Fitting,
}

impl Unit {
    fn symbol_and_scale(self, first: f64) -> (&'static str, f64) {
        match self {
            Self::Fitting if first < 1e-6 => ("ns", 1e9),
            Self::Fitting if first < 1e-3 => ("µs", 1e6),
            Self::Milliseconds | Self::Fitting => ("ms", 1e3),
            Self::Microseconds => ("µs", 1e6),
            Self::NanosecondsEach(count) => ("ns", 1e9 / count as f64),
            Self::Megabytes => ("MB", 1e-6),
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    date: String,
    cpu: String,
    versions: BTreeMap<String, String>,
    method: Method,
    tables: Vec<Table>,
}

#[derive(Serialize)]
struct Table {
    section: &'static str,
    drivers: Vec<String>,
    rows: Vec<Row>,
    /// Geometric means of the ratios, by set.
    means: BTreeMap<&'static str, f64>,
    /// Whether event times and first runs are printed.
    #[serde(skip)]
    detailed: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    set: Option<&'static str>,
    /// In the order of the drivers.
    results: Vec<Entry>,
    ratio: Option<f64>,
}

impl Report {
    pub fn new(options: &Options) -> Self {
        let date = Command::new("date").args(["-u", "+%FT%TZ"]).output().expect("cannot run date");
        let date = String::from_utf8_lossy(&date.stdout).trim().to_owned();
        let cpu = system_field("/proc/cpuinfo", "model name");
        let cpu = cpu.unwrap_or_else(|| std::env::consts::ARCH.to_owned());
        println!("{cpu}, {date}; each driver warms up for {:?}", options.method.warm);
        let describe = |driver: &Driver| {
            let reply = Racer::new(driver).ask(&Request::Describe);
            let version = reply.map_or_else(|cause| cause, |reply| reply.version);
            println!("{}: {version}", driver.name);
            (driver.name.clone(), version)
        };
        let versions = options.drivers.iter().map(describe).collect();
        Self { date, cpu, versions, method: options.method, tables: Vec::new() }
    }

    pub fn begin_table(&mut self, section: &'static str, drivers: &[Driver], detailed: bool) {
        let drivers: Vec<_> = drivers.iter().map(|driver| driver.name.clone()).collect();
        let table = Table { section, drivers, rows: Vec::new(), means: BTreeMap::new(), detailed };
        let headings = table.drivers.iter().map(|name| table.cell(name, "", "event", "first"));
        println!("\n{section:NAME_WIDTH$}  {} |  ratio", String::from_iter(headings));
        self.tables.push(table);
    }

    /// The ratio counts towards the mean of `set`.
    pub fn row(&mut self, name: &str, set: Option<&'static str>, unit: Unit, results: Vec<Entry>) {
        let table = self.tables.last_mut().expect("a table");
        let best_other = results[1..].iter().flatten().map(|other| other.value).reduce(f64::min);
        let ratio = best_other.zip(results[0].as_ref().ok()).map(|(best, own)| best / own.value);

        let (symbol, scale) =
            unit.symbol_and_scale(results.iter().flatten().next().map_or(1.0, |it| it.value));
        let show = |value: Option<f64>| value.map_or(String::new(), |it| number(it * scale));
        let cells = results.iter().map(|entry| match *entry {
            Ok(Figure { value, percent, event, first, .. }) => {
                let interval = format!("±{percent:.0}%");
                table.cell(&show(Some(value)), &interval, &show(event), &show(first))
            }
            Err(_) => table.cell("failed", "", "", ""),
        });
        let times = ratio.map_or(String::new(), |ratio| format!("{ratio:6.2}x"));
        println!("{name:NAME_WIDTH$}{symbol}{} |{times}", String::from_iter(cells));
        for (driver, entry) in table.drivers.iter().zip(&results) {
            if let Err(cause) = entry {
                println!("    {driver}: {cause}");
            }
        }
        table.rows.push(Row { name: name.to_owned(), set, results, ratio });
    }

    pub fn end_table(&mut self) {
        let table = self.tables.last_mut().expect("a table");
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for (set, ratio) in table.rows.iter().filter_map(|row| row.set.zip(row.ratio)) {
            sets.entry(set).or_default().push(ratio);
        }
        if sets.len() > 1 {
            sets.insert("all", sets.values().flatten().copied().collect());
        }
        for (set, ratios) in sets {
            let (count, least) = (ratios.len(), ratios.iter().copied().fold(f64::MAX, f64::min));
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count as f64).exp();
            println!(
                "geometric mean, {set}: {mean:.2}x over {count} rows; the least is {least:.2}x"
            );
            table.means.insert(set, mean);
        }
    }

    pub fn save(&self, path: &Path) -> Outcome<()> {
        std::fs::write(path, serde_json::to_string_pretty(self)? + "\n")
            .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
    }

    pub fn first_driver_failed(&self) -> bool {
        self.tables.iter().flat_map(|table| &table.rows).any(|row| row.results[0].is_err())
    }
}

impl Table {
    fn cell(&self, value: &str, interval: &str, event: &str, first: &str) -> String {
        let details = if self.detailed { format!("{event:>6}{first:>6}") } else { String::new() };
        format!(" |{value:>11} {interval:5}{details}")
    }
}

/// Three significant digits, or all of the whole part.
fn number(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
