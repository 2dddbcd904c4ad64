//! `sandhill explain`.

use crate::{Place, expectations};

const SOURCE: &str = include_str!("kernels/explained.cl");

#[test]
fn each_line_is_explained() {
    let place = Place::new();
    // The command quotes each line, so it must not see what is expected.
    let code = SOURCE.lines().map(|line| line.split("//!").next().unwrap());
    place.write("k.cl", Vec::from_iter(code).join("\r\n"));
    let explain = |arguments: &[&str]| {
        place
            .sandhill_with(&[("SANDHILL_SIMD", "128")], &[&["explain", "k.cl"], arguments].concat())
    };
    let output = explain(&[]).expect(0, &["k.cl:4: float sum = in[i];\n"]).output;
    for (line, text) in expectations(SOURCE) {
        let notes = output.split("\n\n").find(|it| it.starts_with(&format!("  k.cl:{line}:")));
        assert!(notes.is_some_and(|it| it.contains(text)), "line {line} in:\n{output}");
    }
    explain(&["-k", "mirror"])
        .expect(0, &["lines 16-17: vectorised, 4 work-items", "line 19: vec"]);
    explain(&["-k", "columns"]).expect(0, &["16 x 16 x 1", "along dimension 1"]);
    explain(&["-k", "clamped"]).expect(0, &["edges are tested for once"]);
    explain(&["-k", "locked"]).expect(0, &["not vectorised, because a loop waits on a lock"]);
    explain(&["-k", "mirror", "--local-size", "1"]).expect(0, &["only one work-item"]);
}

#[test]
fn spirv_is_explained_by_line_if_it_has_lines() {
    let place = Place::new();
    let source = "kernel void k(global int *v) {\n    v[get_global_id(0)] = 1;\n}";
    for (options, heading) in [("-O1", "function 'k':"), ("-O1 -gline-tables-only", ":2:")] {
        place.write("k.spv", crate::common::spirv::compile(source, options));
        place.sandhill(&["explain", "k.spv"]).expect(0, &[heading, "contiguous global store"]);
    }
}
