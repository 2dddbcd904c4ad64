//! `sandhill doctor`: says whether programs will find this driver, and how to mend it if not.

use crate::loader::{self, Loader};
use crate::style::{BAD, DOUBTFUL, GOOD, HEADING};
use crate::{Failure, Outcome, driver};
use anstream::println;
use clap::builder::styling::Style;
use clap::{ArgMatches, Command};
use sandhill::compiler::program::Program;
use sandhill::compiler::target::Features;
use sandhill::exec::{FloatMode, Worker};
use sandhill::runtime::host;
use sandhill::runtime::launch::{Argument, Executable, NdRange};
use sandhill::runtime::platform::{DRIVER_VERSION, NAME, Platform};
use sandhill::runtime::program::Disk;
use sandhill::runtime::settings::VARIABLES;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

pub fn command() -> Command {
    Command::new("doctor")
        .about("Check the installation, and say how to mend what is wrong")
        .after_help("The exit status is 1 if there is a problem.")
}

#[derive(Default)]
struct Findings {
    problems: usize,
}

fn line(style: Style, mark: &str, text: impl Display) {
    println!("  {style}{mark:7}{style:#} {text}");
}

fn good(text: impl Display) {
    line(GOOD, "ok", text);
}

fn note(text: impl Display) {
    line(DOUBTFUL, "note", text);
}

fn heading(text: &str) {
    println!("{HEADING}{text}{HEADING:#}");
}

pub fn execute(_: &ArgMatches) -> Outcome {
    let mut findings = Findings::default();
    heading("Driver");
    let driver = findings.driver();
    findings.settings();
    heading("CPU");
    findings.cpu();
    heading("Loader");
    match Loader::ask() {
        Ok(loader) => findings.loader(&loader, driver.as_deref()),
        Err(_) if driver.as_deref().is_some_and(is_in_wheel) => {
            note("the system has none; PyOpenCL brings its own")
        }
        Err(cause) => {
            findings.problem(cause, "install one: on Debian, apt install ocl-icd-libopencl1")
        }
    }
    println!("\nProblems found: {}", findings.problems);
    Ok(if findings.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn is_in_wheel(driver: &Path) -> bool {
    driver.parent().is_some_and(|folder| folder.ends_with("pyopencl/.libs"))
}

fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).expect("a path has no zero byte").into_owned()
}

impl Findings {
    fn problem(&mut self, text: impl Display, remedy: impl Display) {
        self.problems += 1;
        line(BAD, "problem", text);
        line(HEADING, "to mend", remedy);
    }

    fn driver(&mut self) -> Option<PathBuf> {
        let loaded = driver::path().and_then(|path| loader::open(&path).map(|_| path));
        match &loaded {
            Ok(path) => good(format_args!("{NAME} {DRIVER_VERSION}, {}", path.display())),
            Err(cause) => self.problem(cause, "run install.sh, or cargo build in a checkout"),
        }
        loaded.ok()
    }

    fn settings(&mut self) {
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            match VARIABLES.iter().find(|variable| variable.name == name) {
                Some(variable) if variable.accepts(&value) => good(format_args!("{name}={value}")),
                Some(variable) => self.problem(
                    format_args!("{name}={value} is ignored"),
                    format_args!("set it to {}", variable.expected),
                ),
                None if name.starts_with("SANDHILL_") => {
                    note(format_args!("{name} is no setting; sandhill run --help lists them"));
                }
                None => {}
            }
        }
    }

    fn cpu(&mut self) {
        let model = host::cpu_model().unwrap_or_else(|| std::env::consts::ARCH.into());
        let (units, allowed) = (Platform::get().device.units(), host::allowed_cpus().len());
        good(format_args!("{model}; compute units: {units}; allowed CPUs: {allowed}"));
        match Features::host() {
            Features { avx2: true, .. } => good("kernels use 256-bit vectors (AVX2) and FMA"),
            Features { fma: true, .. } => good("kernels use 128-bit vectors and FMA"),
            _ => note("without AVX2 and FMA, kernels use 128-bit vectors, and fma() is slow"),
        }
        match try_kernel() {
            Ok(()) => good("a kernel compiles, and gives the right values"),
            Err(cause) => self.problem(
                format_args!("a kernel fails: {cause}"),
                "let the process map executable memory, which SELinux or systemd may forbid",
            ),
        }
    }

    fn loader(&mut self, loader: &Loader, driver: Option<&Path>) {
        good(loader.path.display());
        let (vendors, variable) = loader.vendors();
        let reason = variable.map_or(String::new(), |name| format!(", as {name} says"));
        heading(&format!("Vendors in {}{reason}", vendors.display()));
        let entries = vendors.read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.map(|entry| entry.path()).chain([vendors.clone()]).collect();
        files.retain(|file| file.extension().is_some_and(|it| it == "icd"));
        files.sort();
        files.iter().for_each(|file| self.vendor(file, driver));

        heading("Platforms");
        loader.platforms.iter().for_each(good);
        match (loader.platforms.iter().position(|name| name == NAME), driver) {
            (Some(0), _) | (None, None) => {}
            (Some(_), _) => note(format_args!(
                "{NAME} is not the first; sandhill run PROGRAM makes it the only one"
            )),
            (None, Some(driver)) if is_in_wheel(driver) => {
                note(format_args!(
                    "PyOpenCL finds {NAME} by itself; other programs need sandhill run PROGRAM"
                ));
            }
            (None, Some(driver)) => {
                let remedy = match variable {
                    Some(name) if !vendors.is_dir() => format!("unset {name}"),
                    _ => format!(
                        "sudo mkdir -p {} && echo {} | sudo tee {}",
                        quoted(&vendors),
                        quoted(driver),
                        quoted(&vendors.join("sandhill.icd"))
                    ),
                };
                self.problem(
                    format_args!("the loader does not list {NAME}, so programs find it only through sandhill run"),
                    remedy,
                );
                line(HEADING, "or", format_args!("export OCL_ICD_VENDORS={}", quoted(driver)));
            }
        }
    }

    fn vendor(&mut self, file: &Path, driver: Option<&Path>) {
        let named = std::fs::read_to_string(file).map_err(Failure::from).and_then(|text| {
            // The loader takes the line as it is, with any carriage return or byte-order mark.
            let library = text.split('\n').next().unwrap_or_default();
            loader::open(library).map(|_| PathBuf::from(library))
        });
        match named {
            Ok(library) => {
                good(format_args!("{}: {}", file.display(), library.display()));
                let is_this =
                    |driver: &Path| library.canonicalize().ok() == driver.canonicalize().ok();
                if library.is_absolute()
                    && library.ends_with(driver::LIBRARY)
                    && !driver.is_some_and(is_this)
                {
                    note(format_args!("that is another installation of {NAME}"));
                }
            }
            Err(cause) => self.problem(
                format_args!("{}: {}", file.display(), cause.to_string().escape_debug()),
                "remove the file, or make its one line the path of a driver",
            ),
        }
    }
}

fn try_kernel() -> Result<(), Failure> {
    const SOURCE: &[u8] =
        b"kernel void roots(global float *v) { v[get_global_id(0)] = sqrt(v[get_global_id(0)]); }";
    let program = Program::build(SOURCE, b"", &Disk).map_err(|failure| failure.log)?;
    let mut values: [f32; 64] = std::array::from_fn(|at| (at * at) as f32);
    let buffer = Argument::Buffer {
        address: values.as_mut_ptr().expose_provenance(),
        size: size_of_val(&values),
    };
    let range =
        NdRange { dimensions: 1, offset: [0; 3], global: [values.len(), 1, 1], local: None };
    let launch = Executable::new(Arc::new(program), false)
        .kernel(0)
        .prepare(&[buffer], &range)
        .map_err(|error| error.0)?;
    let _mode = FloatMode::enter();
    // SAFETY: the kernel touches one value for each work-item.
    unsafe { launch.run(0..launch.pieces(), &mut Worker::default()) }.map_err(|error| error.0)?;
    if values != std::array::from_fn(|at| at as f32) {
        return Err("its results are wrong".into());
    }
    Ok(())
}
