//! Input past a limit is refused with a message, and input below it is not, on a small stack.

use crate::{Memory, build};
use sandhill::compiler::front::limits::{MAX_ERRORS, MAX_NESTING, MAX_OPERATOR_DEPTH};
use sandhill::compiler::program::Program;

/// What comes before, opens a level, lies innermost, closes a level, and comes after.
const NESTINGS: [[&str; 5]; 14] = [
    ["kernel void k(global int *o) { *o = ", "(", "1", ")", "; }"],
    ["kernel void k(global int *o) { *o = ", "- ", "*o", "", "; }"],
    ["kernel void k(global int *o) { *o = ", "(int)", "*o", "", "; }"],
    ["kernel void k(global int *o) { *o = ", "o[", "0", "]", "; }"],
    ["kernel void k(global int *o) { *o = ", "~abs(", "*o", ")", "; }"],
    ["kernel void k(global int *o) { *o = ", "*o ? 1 : ", "0", "", "; }"],
    ["kernel void k(global int *o) { ", "*o = ", "0", "", "; }"],
    ["kernel void k(global int *o) { ", "{", "", "}", " }"],
    ["kernel void k(global int *o) { ", "while (*o) ", ";", "", " }"],
    [
        "kernel void k(global int *o) { *o = ",
        "({ __attribute__((aligned(",
        "4",
        "))) int x; 4; })",
        "; }",
    ],
    ["constant int ", "(", "x", ")", " = 1;"],
    ["constant int x = ", "{", "1", "}", ";"],
    ["", "#if 1\n", "", "#endif\n", ""],
    ["#if ", "(", "1", ")", "\n#endif"],
];

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap().join().unwrap();
}

fn assert_refused(source: &str, cause: &str) {
    let log = build(source, "").expect_err(cause).log;
    assert!(log.contains(cause) && log.contains("exceeds the limit"), "{cause}: {log}");
}

fn assert_built(source: &str) {
    build(source, "").unwrap_or_else(|failure| panic!("{}", failure.log));
}

fn chain(count: usize, link: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| link(index, index + 1)).collect()
}

#[test]
fn every_kind_of_nesting_has_a_limit() {
    on_small_stack(|| {
        for [before, open, inside, close, after] in NESTINGS {
            let nested =
                |depth| [before, &open.repeat(depth), inside, &close.repeat(depth), after].concat();
            assert_built(&nested(MAX_NESTING as usize / 4));
            assert_refused(&nested(MAX_NESTING as usize + 1), "the depth of");
        }
    });
}

#[test]
fn long_flat_code_is_not_deep() {
    on_small_stack(|| {
        let kernel = |body: String| format!("kernel void k(global int *o) {{ {body}; }}");
        assert_built(&kernel(format!("*o = 0{}", " + o[1]".repeat(20_000))));
        assert_built(&kernel(format!("*o = o[0]{}", " && o[1]".repeat(20_000))));
        assert_built(&kernel(chain(5000, |n, _| format!("if (*o == {n}) *o = 0; else "))));
        assert_built(&kernel(format!(
            "switch (*o) {{ {} *o = 0; }}",
            chain(5000, |n, _| format!("case {n}: "))
        )));
        let calls = chain(5000, |n, next| format!("int f{next}(void) {{ return f{n}(); }}\n"));
        assert_built(&format!(
            "int f0(void) {{ return 1; }} {calls} {}",
            kernel("*o = f5000()".into())
        ));
        assert_refused(
            &kernel(format!("*o = 0{}", "+1".repeat(MAX_OPERATOR_DEPTH as usize))),
            "the depth of this expression",
        );
    });
}

#[test]
fn types_and_objects_have_limits() {
    assert_refused(&format!("typedef int {}p;", "*".repeat(1000)), "the depth of this type");
    let records = chain(1000, |n, next| format!("typedef struct {{ t{n} inner; }} t{next};"));
    assert_refused(&format!("typedef int t0; {records}"), "the depth of this type");
    assert_refused("typedef int huge[1L << 40][1L << 30];", "the size of this type");
    assert_refused("constant long far[] = {[0x7fffffffffffffff] = 1};", "the size of this type");
    assert_refused("constant char sparse[1L << 32] = {1};", "all constant and global variables");
}

#[test]
fn macros_and_includes_cannot_explode() {
    let unused = chain(48, |n, next| format!("#define M{next} M{n} M{n}\n"));
    assert_refused(&format!("#define M0\n{unused} M48"), "this macro expansion");
    let glued = format!(
        "#define JOIN(x) x##x\n#define D(x) JOIN(x)\n{}a{}",
        "D(".repeat(48),
        ")".repeat(48)
    );
    assert_refused(&glued, "this macro expansion");

    let nested = |depth| format!("#define F(x) x\n{}{}", "F(".repeat(depth), ")".repeat(depth));
    assert_built(&nested(500));
    assert_refused(&nested(100_000), "this macro expansion");

    let include = |files: &[(&str, &str)]| {
        Program::build(b"#include \"0\"", b"", &Memory(files)).unwrap_err().log
    };
    assert!(include(&[("0", "#include \"0\"")]).contains("the depth of #include exceeds"));
    let files: Vec<_> =
        (0..40).map(|n| (n.to_string(), format!("#include \"{}\"\n", n + 1).repeat(2))).collect();
    let files: Vec<_> =
        files.iter().map(|(name, text)| (&**name, &**text)).chain([("40", "")]).collect();
    assert!(include(&files).contains("the number of included files exceeds"));
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let log =
        build(format!("void f(void) {{ {} }}", "x = 1;".repeat(100_000)), "").unwrap_err().log;
    assert_eq!(log.matches("'x' is not declared").count(), MAX_ERRORS);
    assert!(log.ends_with("too many errors; stopping\n"));
}

/// Each prefix and each small cut of real sources builds or fails, with no panic and no bad IR.
#[test]
fn broken_sources_fail_cleanly() {
    let header = std::fs::read_to_string(crate::folder("values/check.h")).unwrap();
    let files = Memory(&[("check.h", &header)]);
    for name in ["aggregates", "control", "preprocessor", "scalars", "vectors"] {
        let source = std::fs::read(crate::folder(&format!("values/{name}.cl"))).unwrap();
        for at in (0..source.len() - 8).step_by(7) {
            for broken in
                [source[..at].to_vec(), [&source[..at], &source[at + 1 + at % 8..]].concat()]
            {
                match Program::compile(&broken, b"-D HEADER=check.h -D FLAG", &[], &files) {
                    Ok(program) => program
                        .module
                        .functions
                        .values()
                        .for_each(|it| sandhill::compiler::ir::verify(it).unwrap()),
                    Err(failure) => assert!(failure.log.contains("error: "), "{name} at {at}"),
                }
            }
        }
    }
}
