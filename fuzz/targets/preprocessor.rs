//! A source, and after a zero byte the header that it may include.
#![no_main]

use sandhill::compiler::program::Program;
use sandhill_fuzz::{CHECKS, Header, check_outcome};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (source, header) = (parts.next().unwrap_or_default(), parts.next().map_or(CHECKS, Header));
    check_outcome(Program::compile(source, b"-D HEADER=check.h -D FLAG", &[], &header));
});
