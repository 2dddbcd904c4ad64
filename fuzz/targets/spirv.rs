//! A SPIR-V module, with every function lowered.
#![no_main]

use sandhill::compiler::program::{Intermediate, Program, ProgramKind};
use sandhill_fuzz::check_outcome;

libfuzzer_sys::fuzz_target!(|module: &[u8]| {
    let translate = |input| Program::translate(input, b"", ProgramKind::Object);
    check_outcome(Intermediate::new(module).and_then(translate));
});
