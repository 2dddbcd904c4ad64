//! `sandhill run`: becomes a program whose loader sees only this driver.
//!
//! Its options are the driver's settings, which it hands on in their variables.

use crate::{Outcome, driver, report};
use clap::{Arg, ArgMatches, Command, value_parser};
use sandhill::runtime::settings::{VARIABLES, Variable};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::{self, ExitCode};

const TIMELINE: &str = "SANDHILL_TIMELINE";
/// A shell's exit statuses.
const NOT_RUNNABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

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
            "The exit status is the program's; 127 if it is not found, 126 if it cannot be run.",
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
    if let Some(path) = arguments.get_one::<String>(TIMELINE).filter(|path| !path.is_empty()) {
        // Each process adds to the file, wherever its working folder is.
        std::fs::File::create(path).map_err(|cause| format!("cannot create {path:?}: {cause}"))?;
        command.env(TIMELINE, std::path::absolute(path)?);
    }
    let cause = command.exec();
    report(format_args!("cannot run {program:?}: {cause}"));
    Ok(ExitCode::from(if cause.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_RUNNABLE }))
}
