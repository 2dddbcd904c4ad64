//! What the fuzz targets require of any input, besides that it causes no panic.

use sandhill::compiler::ir::{Module, verify};
use sandhill::compiler::program::{Failure, Files, Program};
use std::path::Path;

/// Every file whose name ends in `.h` has this text.
pub struct Header<'a>(pub &'a [u8]);

impl Files for Header<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        (path.extension()? == "h").then(|| self.0.to_vec())
    }
}

/// The values' header, so that the test suite's sources serve as seeds.
pub const CHECKS: Header = Header(include_bytes!("../tests/language/values/check.h"));

pub fn check_module(module: &Module) {
    module.functions.values().for_each(|function| verify(function).unwrap());
}

/// A failure has a message. A program has valid IR, and a binary that gives it back.
pub fn check_outcome(outcome: Result<Program, Failure>) {
    match outcome {
        Err(failure) => assert!(failure.log.contains("error"), "{failure:?}"),
        Ok(program) => {
            check_module(&program.module);
            let loaded = Program::from_binary(&program.to_binary()).unwrap();
            let names =
                |it: &Program| it.kernels.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
            assert_eq!((loaded.kind, names(&loaded)), (program.kind, names(&program)));
        }
    }
}
