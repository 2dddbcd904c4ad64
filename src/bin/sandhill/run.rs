//! `sandhill run`: becomes a program whose loader sees only this driver.
//!
//! Its options are the driver's settings, which it hands on in their variables. Under `--check` it
//! waits for the program instead, since many programs never ask whether a kernel failed.

use crate::{Outcome, driver, report};
use clap::{Arg, ArgMatches, Command, value_parser};
use sandhill::runtime::settings::{VARIABLES, Variable};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::UNIX_EPOCH;

const CHECK: &str = "SANDHILL_CHECK";
const REPORTS: &str = "SANDHILL_REPORTS";
const TIMELINE: &str = "SANDHILL_TIMELINE";
/// A shell's exit statuses.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
const SIGNALLED: i32 = 128;

pub fn command() -> Command {
    let program = Arg::new("program")
        .value_name("PROGRAM")
        .help("The program, and its arguments")
        .value_parser(value_parser!(OsString))
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true);
    Command::new("run")
        .about("Run a program on this driver, whatever others are installed")
        .after_help(
            "The exit status is the program's; 127 if it is not found, 126 if it cannot be run.\n\
             With --check, it is 1 if the program succeeds though faults were reported.",
        )
        .args(VARIABLES.iter().map(option))
        .arg(program)
}

fn option(variable: &'static Variable) -> Arg {
    let &Variable { name, about, expected, .. } = variable;
    let check = move |text: &str| match variable.accepts(text) {
        true => Ok(text.to_owned()),
        false => Err(format!("{name} takes {expected}")),
    };
    let long = name.trim_start_matches("SANDHILL_").to_lowercase().replace('_', "-");
    let option = Arg::new(name).long(long).env(name).hide_env_values(true).value_parser(check);
    match variable.is_switch() {
        true => option
            .help(about)
            .value_name("0|1")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("1"),
        false => option.help(format!("{about}: {expected}")).value_name("VALUE"),
    }
}

pub fn execute(arguments: &ArgMatches) -> Outcome {
    let mut words = arguments.get_many::<OsString>("program").expect("it is required");
    let program = words.next().expect("it is required");
    let (mut command, driver) = (process::Command::new(program), driver::path()?);
    // Every loader takes a folder. With nowhere to make one, ocl-icd also takes the library itself.
    let vendors = driver::own_vendors_folder(&driver).unwrap_or(driver);
    command.args(words).env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
    for Variable { name, .. } in VARIABLES {
        command.envs(arguments.get_one::<String>(name).map(|value| (name, value)));
    }
    let given = |name| arguments.get_one::<String>(name).filter(|value| !value.is_empty());
    for (name, path) in [TIMELINE, REPORTS].into_iter().filter_map(|it| Some((it, given(it)?))) {
        // Each process adds to the file, wherever its working folder is.
        File::create(path).map_err(|cause| format!("cannot create {path:?}: {cause}"))?;
        command.env(name, std::path::absolute(path)?);
    }
    let outcome = match given(REPORTS) {
        _ if given(CHECK).is_none_or(|value| value.trim() != "1") => Err(command.exec()),
        Some(path) => supervise(&mut command, path.as_ref()),
        None => {
            let name = format!("sandhill-{}-{}", process::id(), UNIX_EPOCH.elapsed()?.as_nanos());
            let path = std::path::absolute(std::env::temp_dir().join(name))?;
            let created = File::options().write(true).create_new(true).mode(0o600).open(&path);
            created.map_err(|cause| format!("cannot create {path:?}: {cause}"))?;
            let outcome = supervise(command.env(REPORTS, &path), &path);
            // The program may have cleared the folder.
            let _ = fs::remove_file(path);
            outcome
        }
    };
    Ok(outcome.unwrap_or_else(|cause| {
        report(format_args!("cannot run {program:?}: {cause}"));
        ExitCode::from(if cause.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE })
    }))
}

static CHILD: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: libc::c_int) {
    // SAFETY: it only signals the program, whose id was stored before the handler was set.
    unsafe { libc::kill(CHILD.load(Relaxed), signal) };
}

/// Runs a program to its end, and fails if it leaves any reports. Signals are the program's to take.
fn supervise(command: &mut process::Command, reports: &Path) -> io::Result<ExitCode> {
    let end_with_parent = || {
        // SAFETY: it only sets a number of the new process.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is allowed after a fork.
    let mut child = unsafe { command.pre_exec(end_with_parent) }.spawn()?;
    CHILD.store(child.id().cast_signed(), Relaxed);
    // A terminal sends the first two to the program as well.
    let (ignore, forward) = (libc::SIG_IGN, forward as *const () as libc::sighandler_t);
    let actions = [
        (libc::SIGINT, ignore),
        (libc::SIGQUIT, ignore),
        (libc::SIGTERM, forward),
        (libc::SIGHUP, forward),
    ];
    for (signal, action) in actions {
        // SAFETY: the handler makes only a call that handlers may make.
        unsafe { libc::signal(signal, action) };
    }
    let ended = child.wait()?;
    let status = ended.code().unwrap_or_else(|| SIGNALLED + ended.signal().unwrap_or(0));
    let has_faults = fs::metadata(reports).is_ok_and(|file| file.len() > 0);
    if has_faults {
        report("the program's kernels have faults");
    }
    Ok(ExitCode::from((status as u8).max(has_faults.into())))
}
