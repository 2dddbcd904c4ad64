//! Reads the command line, and refuses names that are not known.

use crate::applications::APPLICATIONS;
use crate::driver::{self, Driver};
use crate::sections::{SECTIONS, Section};
use crate::turns::Method;
use crate::workloads::{WORKLOADS, Workload};
use crate::{Outcome, api, builtins, math};
use lexopt::prelude::*;
use std::path::{Path, PathBuf};
use std::time::Duration;

const HELP: &str = "\
Usage: cargo bench --bench race -- [OPTIONS] [NAME]...

A NAME is a workload, a set (core, wide, late, features), a math function, an application,
or a row or family of API calls or of the other built-ins. With none, all are run.

  -d, --driver DRIVER,..    sandhill, intel, pocl, or NAME=PATH of a library. The first is compared
                            with the fastest of the rest  [sandhill and the peers that are installed]
  -s, --section SECTION,..  the sections below, or all  [kernels]
      --size N              the problem size, in place of the workload's own
      --group N             the work-items in a group; with 0 the driver chooses
      --warm SECONDS        how long each driver runs before it is sampled  [0.5]
      --cap SECONDS         how long to sample a row at most, for each driver  [0.5]
      --precision PERCENT   the half-width of the 95% interval at which sampling stops  [2]
      --json PATH           where to save the results  [race.json in Cargo's target/tmp]
      --spin SECONDS        only run one workload on the first driver, in this process, for perf
      --install-peers       install the peers that are missing, with micromamba
      --peers PATH          the folder of the peers  [sandhill/peers in the user's cache]
  -h, --help";

pub struct Options {
    pub drivers: Vec<Driver>,
    pub sections: Vec<&'static Section>,
    names: Vec<String>,
    pub size: Option<usize>,
    pub group: Option<usize>,
    pub method: Method,
    pub json: PathBuf,
    pub spin: Option<Duration>,
}

impl Options {
    pub fn parse() -> Outcome<Self> {
        let mut options = Self {
            drivers: Vec::new(),
            sections: Vec::new(),
            names: Vec::new(),
            size: None,
            group: None,
            method: Method::DEFAULT,
            json: Path::new(env!("CARGO_TARGET_TMPDIR")).join("race.json"),
            spin: None,
        };
        let (mut drivers, mut sections) = (Vec::new(), Vec::new());
        let (mut peers, mut install) = (driver::default_peers_folder(), false);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('d') | Long("driver") => drivers.extend(list(&mut parser)?),
                Short('s') | Long("section") => sections.extend(list(&mut parser)?),
                Long("size") => options.size = Some(parser.value()?.parse()?),
                Long("group") => options.group = Some(parser.value()?.parse()?),
                Long("warm") => options.method.warm = seconds(&mut parser)?,
                Long("cap") => options.method.cap = seconds(&mut parser)?,
                Long("precision") => options.method.percent = parser.value()?.parse()?,
                Long("json") => options.json = parser.value()?.into(),
                Long("spin") => options.spin = Some(seconds(&mut parser)?),
                Long("install-peers") => install = true,
                Long("peers") => peers = parser.value()?.into(),
                // Cargo passes this to every benchmark.
                Long("bench") => {}
                Short('h') | Long("help") => {
                    print_help();
                    std::process::exit(0);
                }
                Value(name) => options.names.push(known(name.string()?)?),
                _ => return Err(argument.unexpected().into()),
            }
        }
        if sections.is_empty() {
            options.sections.push(&SECTIONS[0]);
        }
        for name in sections {
            let chosen = SECTIONS.iter().filter(|section| [section.name, "all"].contains(&&*name));
            let chosen: Vec<_> = chosen.collect();
            if chosen.is_empty() {
                return Err(format!("there is no section '{name}'; see --help").into());
            }
            options.sections.extend(chosen);
        }
        if install {
            driver::install_peers(&peers)?;
        }
        options.drivers = driver::choose(&drivers, &peers)?;
        Ok(options)
    }

    /// Whether something that goes by these names is to be run.
    pub fn wants(&self, names: &[&str]) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| names.contains(&name.as_str()))
    }

    pub fn workloads(&self) -> impl Iterator<Item = &'static Workload> {
        WORKLOADS.iter().filter(|workload| self.wants(&[workload.name, workload.set.name()]))
    }
}

fn list(parser: &mut lexopt::Parser) -> Outcome<Vec<String>> {
    Ok(parser.value()?.string()?.split(',').map(str::to_owned).collect())
}

fn seconds(parser: &mut lexopt::Parser) -> Outcome<Duration> {
    Ok(Duration::try_from_secs_f64(parser.value()?.parse()?)?)
}

fn known(name: String) -> Outcome<String> {
    let workloads = WORKLOADS.iter().flat_map(|workload| [workload.name, workload.set.name()]);
    let applications = APPLICATIONS.map(|(name, _)| name);
    if workloads
        .chain(applications)
        .chain(api::names())
        .chain(math::FUNCTIONS.iter().map(|row| row.name))
        .any(|known| known == name)
        || builtins::cases().iter().any(|case| case.family == name || case.name == name)
    {
        return Ok(name);
    }
    Err(format!("there is no workload, set, built-in or application '{name}'; see --help").into())
}

fn print_help() {
    println!("{HELP}\n\nSections:");
    for section in SECTIONS {
        println!("  {:10}{}", section.name, section.about);
    }
    println!("\nWorkloads, with their sizes and group sizes (the first is raced):");
    for Workload { name, set, sizes, groups, .. } in WORKLOADS {
        println!("  {name:21}{:6}{:30}{groups:?}", set.name(), format!("{sizes:?}"));
    }
}
