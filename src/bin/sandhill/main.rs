//! The `sandhill` command. Each sub-command is a file that gives its arguments and its action.

mod build;
mod doctor;
mod driver;
mod explain;
mod kernel_file;
mod loader;
mod run;
mod style;

use anstream::eprintln;
use clap::{ArgMatches, Command};
use std::process::ExitCode;

/// Why a sub-command could not do its work.
type Failure = Box<dyn std::error::Error>;
type Outcome = Result<ExitCode, Failure>;
type SubCommand = (fn() -> Command, fn(&ArgMatches) -> Outcome);

const SUB_COMMANDS: &[SubCommand] = &[
    (run::command, run::execute),
    (doctor::command, doctor::execute),
    (build::command, build::execute),
    (explain::command, explain::execute),
];

fn main() -> ExitCode {
    // SAFETY: no other thread runs yet. Like any filter, the command ends when its reader has gone.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let matches = Command::new("sandhill")
        .version(sandhill::runtime::platform::DRIVER_VERSION)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help("The exit status is 0 for success, 1 for a failure and 2 for bad usage.")
        .subcommands(SUB_COMMANDS.iter().map(|(command, _)| command()))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .get_matches();
    let (name, arguments) = matches.subcommand().expect("one is required");
    let chosen = SUB_COMMANDS.iter().find(|(command, _)| command().get_name() == name);
    chosen.expect("it was listed").1(arguments).unwrap_or_else(|failure| {
        report(failure);
        ExitCode::FAILURE
    })
}

fn report(failure: impl std::fmt::Display) {
    eprintln!("{}error:{0:#} {failure}", style::BAD);
}
