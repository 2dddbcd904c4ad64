//! The `sandhill` command, used as the README says, and the driver under MPI and on other CPUs.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod build;
mod check;
mod doctor;
mod elsewhere;
mod explain;
mod run;

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// An empty folder for the calling test, with the command and the driver installed in it.
struct Place(PathBuf);

struct Ended {
    status: i32,
    output: String,
    errors: String,
}

impl Place {
    fn new() -> Self {
        let test = std::thread::current().name().unwrap().replace(':', "-");
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(test);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("bin")).unwrap();
        fs::hard_link(env!("CARGO_BIN_EXE_sandhill"), folder.join("bin/sandhill")).unwrap();
        fs::hard_link(common::driver_path(), folder.join("bin").join(env!("ICD_LIBRARY"))).unwrap();
        Self(folder)
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.0.join("cache"));
        command.env_remove("OCL_ICD_VENDORS");
        command
    }

    fn sandhill(&self, arguments: &[&str]) -> Ended {
        self.sandhill_with(&[], arguments)
    }

    fn sandhill_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ended {
        let mut command = self.command(self.0.join("bin/sandhill"));
        let ended = command.args(arguments).envs(variables.iter().copied()).output().unwrap();
        let [output, errors] =
            [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ended { status: ended.status.code().expect(&errors), output, errors }
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    /// Makes the program `./example`.
    fn build_example(&self, compiler: &str, file: &str) {
        common::build_example(compiler, file, &self.0.join("example"));
    }
}

impl Ended {
    /// Checks the status, and that each text was printed.
    #[track_caller]
    fn expect(self, status: i32, texts: &[&str]) -> Self {
        let printed = format!("{}{}", self.output, self.errors);
        assert_eq!(self.status, status, "{printed}");
        texts.iter().for_each(|text| assert!(printed.contains(text), "no {text:?} in:\n{printed}"));
        self
    }
}

/// The number of each line that has a `//!` comment, and what the comment says.
fn expectations(source: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("//! ")?.1)))
}

#[test]
fn usage_is_explained_and_coloured_only_on_request() {
    let place = Place::new();
    place.sandhill(&["--help"]).expect(0, &["run", "doctor", "build", "explain"]);
    place.sandhill(&["--version"]).expect(0, &[env!("CARGO_PKG_VERSION")]);
    place.sandhill(&[]).expect(2, &["Usage"]);
    place.sandhill(&["docter"]).expect(2, &["'doctor'"]);
    assert!(!place.sandhill(&["build", "absent.cl"]).errors.contains('\x1b'));
    place
        .sandhill_with(&[("CLICOLOR_FORCE", "1")], &["build", "absent.cl"])
        .expect(1, &["\x1b[", "absent.cl"]);
}
