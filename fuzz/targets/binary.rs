//! A program binary; and the same bytes behind a right header, since no guess would pass its hash.
#![no_main]

use sandhill::compiler::program::Program;
use sandhill_fuzz::check_outcome;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let sealed = [&b"Sandhill\x01\0\0\0"[..], blake3::hash(body).as_bytes(), body].concat();
    [body, &sealed].into_iter().map(Program::from_binary).for_each(check_outcome);
});
