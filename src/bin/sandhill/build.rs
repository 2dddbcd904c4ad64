//! `sandhill build`: checks a program, or writes its binary, IR or assembly.

use crate::kernel_file::{self, KernelFile};
use crate::{Failure, Outcome};
use anstream::eprintln;
use clap::builder::PossibleValue;
use clap::{Arg, ArgMatches, Command, value_parser};
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{self, ExitCode};

pub fn command() -> Command {
    let forms = [
        PossibleValue::new("binary").help("What clCreateProgramWithBinary takes, on any CPU"),
        PossibleValue::new("ir").help("The functions, before they are optimised"),
        PossibleValue::new("asm").help("This CPU's code for each kernel; needs objdump"),
    ];
    let emit = Arg::new("emit").long("emit").value_name("FORM").value_parser(forms);
    let output = Arg::new("output").long("output").short('o').value_name("PATH");
    Command::new("build")
        .about("Check a program, or write its binary, IR or assembly")
        .arg(emit.help("What to write [default: nothing, or with --output a binary]"))
        .arg(
            output
                .help("Where to write it [default: standard output]")
                .value_parser(value_parser!(PathBuf)),
        )
        .args(kernel_file::arguments())
}

pub fn execute(arguments: &ArgMatches) -> Outcome {
    let file = KernelFile::build(arguments)?;
    let output = arguments.get_one::<PathBuf>("output");
    let bytes = match (arguments.get_one::<String>("emit").map(String::as_str), output) {
        (None, None) => return check(&file),
        (Some("ir"), _) => ir(&file).into_bytes(),
        (Some("asm"), _) => assembly(&file)?.into_bytes(),
        (_, None) if std::io::stdout().is_terminal() => {
            return Err("a binary is not for a terminal; give --output".into());
        }
        _ => file.program.to_binary(),
    };
    match output {
        Some(path) if path.canonicalize().ok() == Some(file.path.canonicalize()?) => {
            return Err(format!("the output would replace the source {path:?}").into());
        }
        Some(path) => std::fs::write(path, bytes)
            .map_err(|cause| format!("cannot write {path:?}: {cause}"))?,
        None => std::io::stdout().write_all(&bytes)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Also makes machine code, since a kernel can pass a limit only then.
fn check(file: &KernelFile) -> Outcome {
    for &index in &file.chosen {
        eprintln!("kernel '{}' builds", file.sample_launch(index)?.0.name());
    }
    if file.chosen.is_empty() {
        eprintln!("{:?} builds, and has no kernels", file.path);
    }
    Ok(ExitCode::SUCCESS)
}

fn ir(file: &KernelFile) -> String {
    let kernels = file.program.kernels.iter().enumerate();
    let unwanted: Vec<_> = kernels.filter(|(index, _)| !file.chosen.contains(index)).collect();
    let mut functions: Vec<_> = file.program.module.functions.values().collect();
    functions.retain(|function| unwanted.iter().all(|(_, kernel)| kernel.symbol != function.name));
    functions.sort_by_key(|function| &function.name);
    functions.iter().map(|function| format!("{function}\n")).collect()
}

fn assembly(file: &KernelFile) -> Result<String, Failure> {
    let mut text = String::new();
    for &index in &file.chosen {
        let (launch, _) = file.sample_launch(index)?;
        let code = launch.machine_code().ok_or("interpreted kernels have no machine code")?;
        text += &format!("{}:\n{}\n", launch.name(), disassemble(code)?);
    }
    Ok(text)
}

fn disassemble(code: &[u8]) -> Result<String, Failure> {
    let machine = if std::env::consts::ARCH == "x86_64" {
        "i386:x86-64:intel"
    } else {
        std::env::consts::ARCH
    };
    // objdump cannot read a pipe, so it gets a file that has no name.
    let mut input = File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_TMPFILE)
        .open(std::env::temp_dir())?;
    input.write_all(code)?;
    let output = process::Command::new("objdump")
        .args([
            "--disassemble-all",
            "--no-show-raw-insn",
            "--target=binary",
            "--architecture",
            machine,
        ])
        .arg("/dev/stdin")
        .stdin(input)
        .output()
        .map_err(|cause| format!("cannot run objdump, which is part of binutils: {cause}"))?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let failed = || format!("objdump failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(listing.split_once("<.data>:\n").ok_or_else(failed)?.1.to_owned())
}
