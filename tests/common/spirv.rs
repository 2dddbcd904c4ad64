//! Makes SPIR-V modules with Debian's clang-15, llvm-spirv-15 and spirv-tools.

use std::io::Write;
use std::process::{Command, Stdio};

const CLANG: &str = "clang-15 --target=spir64 -emit-llvm -w -o -";

/// Runs a command line that holds no quotes, from `input` to its output.
fn filter(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut child = Command::new(words.next().unwrap());
    child.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = child.spawn().unwrap_or_else(|error| panic!("{command}: {error}"));
    // Each of the tools reads all its input before it writes.
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// OpenCL C, or with `-cl-std=clc++` C++ for OpenCL, as SPIR-V.
///
/// This release of the translator refuses two things that the optimiser makes: the reductions of
/// its SLP vectoriser, which is turned off, and `freeze`, which is turned into a plain copy.
pub fn compile(source: &str, options: &str) -> Vec<u8> {
    let text =
        filter(&format!("{CLANG} -S {options} -fno-slp-vectorize -x cl -"), source.as_bytes());
    let thawed = |line: &str| match line.split_once(" = freeze ") {
        Some((result, operand)) => {
            let ty = operand.rsplit_once(' ').unwrap().0;
            format!("{result} = bitcast {operand} to {ty}\n")
        }
        None => format!("{line}\n"),
    };
    let text: String = String::from_utf8(text).unwrap().lines().map(thawed).collect();
    let bitcode =
        filter(&format!("{CLANG} -c -Xclang -disable-llvm-passes -x ir -"), text.as_bytes());
    let extensions =
        "-all,+SPV_KHR_bit_instructions,+SPV_KHR_linkonce_odr,+SPV_KHR_subgroup_rotate";
    filter(&format!("llvm-spirv-15 --spirv-ext={extensions} -o - -"), &bitcode)
}

pub fn assemble(text: &str) -> Vec<u8> {
    filter("spirv-as --target-env spv1.4 -o - -", text.as_bytes())
}
