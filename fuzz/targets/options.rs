//! The options of a build and of a link.
#![no_main]

use sandhill::compiler::options::{Options, creates_library};
use sandhill::compiler::program::Program;
use sandhill_fuzz::{CHECKS, check_outcome};

const SOURCE: &[u8] =
    b"#include <a.h>\n#ifdef A\nA\n#endif\nkernel void k(global float *v) { *v = sin(*v); }";

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    assert!(creates_library(text).err().is_none_or(|message| !message.is_empty()));
    if let Ok(options) = Options::parse(text) {
        let lasting = options.lasting();
        assert_eq!(Options::parse(lasting.as_bytes()).unwrap().lasting(), lasting);
    }
    check_outcome(Program::build(SOURCE, text, &CHECKS));
});
