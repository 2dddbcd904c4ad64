//! OpenCL C and SPIR-V: values, diagnostics, limits, linking, binaries and `printf`.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod data;
mod limits;
mod printf;
mod programs;
mod spirv;

use sandhill::compiler::program::{Failure, Files, Program};
use std::path::{Path, PathBuf};

/// Files that exist only in memory, as paths and texts.
struct Memory<'a>(&'a [(&'a str, &'a str)]);

impl Files for Memory<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.0.iter().find(|(name, _)| Path::new(name) == path).map(|&(_, text)| text.into())
    }
}

fn build(source: impl AsRef<[u8]>, options: &str) -> Result<Program, Failure> {
    Program::build(source.as_ref(), options.as_bytes(), &Memory(&[]))
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language").join(name)
}
