//! Options, headers, linking, kernel descriptions and damaged binaries.

use crate::{Memory, build};
use sandhill::compiler::ir::{Space, Stored};
use sandhill::compiler::program::{
    FailureKind, Header, ImageAccess, ImageKind, ParamKind, Program, ProgramKind,
};

fn compile(source: &str) -> Program {
    Program::compile(source.as_bytes(), b"", &[], &Memory(&[])).unwrap()
}

#[test]
fn the_log_quotes_the_place_with_a_caret() {
    let files = Memory(&[("my folder/a.h", "#define A \\\n 1\nconstant int x = A + oops;")]);
    let log = Program::build(b"#include \"a.h\"", b"-I \"my folder\"", &files).unwrap_err().log;
    let expected = [
        "error: 'oops' is not declared",
        " --> my folder/a.h:3:22",
        "  |",
        "3 | constant int x = A + oops;",
        "  |                      ^^^^",
    ];
    assert_eq!(log.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn warnings_can_be_hidden_or_made_errors() {
    assert!(build("#warning w", "").unwrap().log.starts_with("warning: "));
    assert_eq!(build("#warning w", "-Werror -w").unwrap().log, "");
    assert!(build("#warning w", "-Werror").unwrap_err().log.starts_with("error: "));
}

#[test]
fn bad_options_are_named() {
    for (options, kind, cause) in [
        ("-cl-nonsense", FailureKind::Options, "'-cl-nonsense'"),
        ("-D", FailureKind::Options, "needs an operand"),
        ("-I \"open", FailureKind::Options, "unclosed quote"),
        ("-cl-std=1.1", FailureKind::Options, "not a version"),
        ("-cl-std=CL2.1", FailureKind::Source, "CL2.1 is not supported"),
    ] {
        let failure = build("", options).unwrap_err();
        assert!(failure.kind == kind && failure.log.contains(cause), "{options}: {failure:?}");
    }
    let failure = Program::link(&[&compile("")], b"-enable-link-options").unwrap_err();
    assert_eq!(failure.kind, FailureKind::Options);
}

#[test]
fn named_headers_come_before_files_and_find_each_other() {
    let headers = [
        Header { name: b"lib/a.h", source: b"#include \"../b.h\"" },
        Header {
            name: b"b.h",
            source: b"#ifndef B\n#define B\nkernel void right(void) {}\n#endif",
        },
    ];
    let files = Memory(&[("b.h", "kernel void wrong(void) {}")]);
    let program =
        Program::compile(b"#include \"./lib/a.h\"\n#include <b.h>", b"", &headers, &files).unwrap();
    assert_eq!(program.kernels.iter().map(|kernel| &kernel.name).collect::<Vec<_>>(), ["right"]);
}

#[test]
fn units_link_by_name_and_type() {
    let shared = "static int own(void) { return __LINE__; } inline int both(void) { return 1; }";
    let user = compile(&format!(
        "{shared} extern constant int table[]; int f(int); kernel void k(global int *o) {{ *o = f(own() + both()) + table[1]; }}"
    ));
    let provider = compile(&format!(
        "\n{shared} constant int table[] = {{1, 2}}; int f(int x) {{ return x + own() + both(); }}"
    ));
    let library = Program::link(&[&provider], b"-create-library").unwrap();
    let library = Program::from_binary(&library.to_binary()).unwrap();
    assert_eq!(library.kind, ProgramKind::Library);
    assert_eq!(Program::link(&[&user, &library], b"").unwrap().module.functions.len(), 6);

    let log = |inputs: &[&Program]| Program::link(inputs, b"").unwrap_err().log;
    assert!(log(&[&user]).contains("'table' is used but never defined"));
    assert!(log(&[&user, &provider, &library]).contains("'f' is defined in more than one unit"));
    assert!(
        log(&[&user, &compile("float f(float x) { return x; }")])
            .contains("'f' is defined in another unit with another type")
    );
    let circular = compile("kernel void k(global int *o); int f(int x) { k(0); return x; }");
    assert!(log(&[&user, &circular]).contains("'k' is recursive"));
}

#[test]
fn kernels_describe_their_parameters() {
    let source = "typedef struct tag { char c; long l; } pair;
        __attribute__((reqd_work_group_size(2 * 4, 2, 1), vec_type_hint(uint4)))
        kernel void k(const global unsigned int *restrict a, constant struct tag b[], local volatile pair *c,
                      const short3 d, pair e, write_only image2d_t f, sampler_t g) {}";
    let kernel = &build(source, "").unwrap().kernels[0];
    assert_eq!(kernel.required_size, Some([8, 2, 1]));
    assert_eq!(kernel.attributes, "reqd_work_group_size(8,2,1) vec_type_hint(uint4)");
    let found = kernel.params.iter().map(|it| {
        (&*it.name, &*it.type_name, it.kind, [it.is_const, it.is_restrict, it.is_volatile])
    });
    let expected = [
        ("a", "uint*", ParamKind::Pointer(Space::Global), [true, true, false]),
        ("b", "struct tag*", ParamKind::Pointer(Space::Constant), [true, false, false]),
        ("c", "pair*", ParamKind::Pointer(Space::Local), [false, false, true]),
        ("d", "short3", ParamKind::Number { size: 8, stored: Stored::S16 }, [false; 3]),
        ("e", "pair", ParamKind::Aggregate { size: 16, align: 8 }, [false; 3]),
        ("f", "image2d_t", ParamKind::Image(ImageKind::D2, ImageAccess::WriteOnly), [false; 3]),
        ("g", "sampler_t", ParamKind::Sampler, [false; 3]),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn any_damage_to_a_binary_is_found() {
    let binary = build("kernel void k(global int *o) { *o = 1; }", "").unwrap().to_binary();
    assert_eq!(Program::from_binary(&binary).unwrap().to_binary(), binary);
    for at in 0..binary.len() {
        let mut garbled = binary.clone();
        garbled[at] ^= 0x10;
        for damaged in [&binary[..at], &garbled] {
            assert_eq!(Program::from_binary(damaged).unwrap_err().kind, FailureKind::Binary);
        }
    }
}
