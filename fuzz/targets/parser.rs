//! A source in the default and the newest language, with every function lowered.
#![no_main]

use sandhill::compiler::front::{Input, compile};
use sandhill::compiler::options::Options;
use sandhill_fuzz::{CHECKS, check_module};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let input = Input {
        source,
        headers: &[],
        files: &CHECKS,
        is_preprocessed: false,
        is_whole_program: false,
    };
    for version in [&b"-cl-std=CL1.2"[..], b"-cl-std=CL3.1"] {
        match compile(&input, &Options::parse(version).unwrap()) {
            Ok(output) => check_module(&output.module),
            Err(log) => assert!(log.contains("error"), "{log}"),
        }
    }
});
