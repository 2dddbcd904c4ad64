//! What the tests and the benchmark share: OpenCL through the real loader.
//!
//! Include it as `#[macro_use] #[path = "../common/mod.rs"] mod common;`.
#![allow(dead_code, unused_macros, reason = "each program uses its own part")]

#[macro_use]
pub mod loader;
pub mod session;
pub mod spirv;

use opencl_sys::{cl_command_queue_properties, cl_platform_id};
use session::Session;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Once;

const CHILD: &str = "SANDHILL_TEST_CHILD";

/// The driver that Cargo built along with this program. Each of the package's targets has a folder
/// `HASH/out`, and any driver there that is newer than that one has the same source.
pub fn driver_path() -> PathBuf {
    let program = std::env::current_exe().unwrap();
    let targets = program.ancestors().nth(3).unwrap().read_dir().unwrap();
    let drivers = targets.map(|it| it.unwrap().path().join("out").join(env!("ICD_LIBRARY")));
    let dated = drivers.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    dated.max().expect("Cargo has built the driver").1
}

/// Sandhill's platform. This must come before any other call, since a loader looks only once.
pub fn platform() -> cl_platform_id {
    static CHOOSE: Once = Once::new();
    CHOOSE.call_once(|| {
        // SAFETY: C code reads the environment only in the loader, which is not open yet.
        unsafe {
            std::env::set_var("OCL_ICD_VENDORS", driver_path());
            // Tests keep out of the user's cache.
            if std::env::var_os("SANDHILL_CACHE").is_none() {
                std::env::set_var("SANDHILL_CACHE", "0");
            }
        }
        session::first_platform();
    });
    session::first_platform()
}

/// A new context on Sandhill, with an in-order queue.
pub fn session() -> Session {
    session_with(0)
}

pub fn session_with(properties: cl_command_queue_properties) -> Session {
    Session::open(platform(), properties)
}

/// What a program that must succeed prints.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{errors}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

/// Whether this is a process that `isolated` started.
pub fn is_isolated() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// Gives an isolated process two minutes from now.
pub fn extend_deadline() {
    // SAFETY: `alarm` only sets a timer, whose signal ends a process that hangs.
    unsafe { libc::alarm(120) };
}

/// Builds a file of `examples/` as its comment says.
pub fn build_example(compiler: &str, file: &str, program: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(file);
    let mut build = Command::new(compiler);
    output_of(build.args(["-Wall", "-Werror", "-o"]).arg(program).arg(source).arg("-lOpenCL"));
}

/// Runs `body` in a new process for each set of variables, as the calling test, and gives what
/// those printed. In such a process it ends by exiting.
pub fn isolated(environments: &[&[(&str, &str)]], body: impl FnOnce()) -> Vec<Output> {
    if is_isolated() {
        extend_deadline();
        body();
        std::process::exit(0);
    }
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let run = |variables: &&[(&str, &str)]| {
        // An emulator must run the child too.
        let runner = std::env::var_os("SANDHILL_TEST_RUNNER");
        let mut words = runner.into_iter().chain([std::env::current_exe().unwrap().into()]);
        let mut child = Command::new(words.next().unwrap());
        child.args(words);
        child
            .args([&test, "--exact", "--nocapture"])
            .env(CHILD, "1")
            .envs(variables.iter().copied());
        let output = child.output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "with {variables:?}: {}\n{errors}", output.status);
        assert!(
            output.stdout.windows(14).any(|text| text == b"running 1 test"),
            "{test} did not run"
        );
        output
    };
    environments.iter().map(run).collect()
}
