//! Builds the programs in `examples/` as their comments say, and runs them on Sandhill.

use crate::common::{build_example, driver_path, output_of};
use std::path::Path;
use std::process::Command;

const EXAMPLES: &[(&str, &str, &str)] = &[
    ("cc", "vector_add.c", "vector add: 1000000 of 1000000 sums are right\n"),
    ("cc", "transpose.c", "transpose: 393216 of 393216 values are right\n"),
    ("c++", "reduction.cpp", "reduction: 4096 of 4096 sums are right\n"),
    ("c++", "black_scholes.cpp", "Black-Scholes: 100000 of 100000 prices are right\n"),
];

#[test]
fn the_examples_verify_their_results() {
    for (compiler, file, expected) in EXAMPLES {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file).with_extension("");
        build_example(compiler, file, &program);
        let printed = output_of(Command::new(program).env("OCL_ICD_VENDORS", driver_path()));
        assert_eq!(printed, *expected);
    }
}
