//! Programs at and past the limits, through the API, from a small stack and in capped memory.
//!
//! `tests/language/limits.rs` has each limit of the front end.

use crate::prelude::*;

/// A kernel whose `body` changes `x`.
fn kernel(before: &str, body: &str) -> String {
    format!(
        "{before}\nkernel void k(global int *v) {{ int l = get_local_id(0), x = v[l]; {body} v[l] = x; }}"
    )
}

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// The context must stay usable after `body`.
fn with_caps(body: impl FnOnce(&Session) + Send + 'static) {
    isolated(DEFAULTS, || {
        set_limit(libc::RLIMIT_AS, 2 << 30);
        let run = || {
            let session = session();
            body(&session);
            still_works(&session);
        };
        std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap();
    });
}

#[test]
fn files_that_never_end_or_that_repeat_fail_the_build() {
    with_caps(|session| {
        let folder = Scratch::new();
        let make = |name, text: &str, size| {
            std::fs::write(folder.join(name), text).unwrap();
            std::fs::File::options()
                .write(true)
                .open(folder.join(name))
                .unwrap()
                .set_len(size)
                .unwrap();
        };
        make("huge.h", "", 8 << 30);
        make("large.h", "", 40 << 20);
        make("self.h", "#include __FILE__\n", 18);
        std::fs::create_dir(folder.join("in")).unwrap();
        let by_many_paths =
            |n| format!("#if __has_include(\"{}large.h\")\n#endif\n", "in/../".repeat(n));
        for (source, cause) in [
            ("#include \"huge.h\"".into(), "the source's size"),
            (repeated(100, by_many_paths), "the source's size"),
            ("#include \"self.h\"".into(), "the depth of #include"),
            ("#include \"/dev/zero\"".into(), "was not found"),
            ("#include \"in\"".into(), "was not found"),
        ] {
            let (code, log) =
                session.build(source, &format!("-I \"{}\"", folder.display())).err().unwrap();
            assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains(cause), "{cause}: {log}");
        }
    });
}

#[test]
fn recursion_deep_nesting_and_exploding_macros_fail_the_build() {
    with_caps(|session| {
        let doubling = repeated(60, |n| format!("#define M{}(x) M{n}(M{n}(x))\n", n + 1));
        let mutual = "int odd(int); int even(int n) { return !n || odd(n - 1); } int odd(int n) { return n && even(n - 1); }";
        for (source, cause) in [
            (kernel(mutual, "x = odd(x);"), "recursive"),
            (kernel("", &format!("x = {}x;", "(!".repeat(200_000))), "nesting"),
            (kernel(&format!("#define M0(x) x + x\n{doubling}"), "x = M60(x);"), "macro"),
        ] {
            let (code, log) = session.build(source, "").err().unwrap();
            assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains(cause), "{cause}: {log}");
        }
    });
}

#[test]
fn too_much_memory_or_inlining_fails_the_launch() {
    with_caps(|session| {
        let calls = repeated(50, |n| format!("void f{}(void) {{ f{n}(); f{n}(); }}", n + 1));
        let barriers = format!("void f0(void) {{ barrier(CLK_GLOBAL_MEM_FENCE); }} {calls}");
        let each_has = |ints| {
            format!("int own[{ints}]; own[x] = l; barrier(CLK_LOCAL_MEM_FENCE); x = own[v[0]];")
        };
        for (source, cause) in [
            (kernel(&barriers, "f50();"), "once inlined"),
            (kernel("", &each_has("1L << 36")), "private"),
            (kernel("", &each_has("1 << 24")), "private"),
            (kernel("", "local int all[1L << 32]; all[x] = l; x = all[l];"), "local memory"),
        ] {
            let (kernel, buffer) = (session.kernel(&source, "k"), session.upload(&[0; 64]));
            set_arg(&kernel, 0, *buffer);
            assert_eq!(
                session.try_launch(&kernel, &[64], &[64], &[], null_mut()),
                CL_OUT_OF_RESOURCES
            );
            let messages = session.take_messages();
            assert!(messages[0].contains(cause), "{cause}: {messages:?}");
        }
    });
}

#[test]
fn deep_and_long_kernels_below_the_limits_run() {
    with_caps(|session| {
        let loops = repeated(100, |n| format!("for (int i{n} = 0; i{n} <= v[l]; i{n}++) "));
        let chain = repeated(2000, |n| format!("int f{}(int x) {{ return f{n}(x) + 1; }}", n + 1));
        let prints = repeated(300, |n| format!("if (x == -1) printf(\"%d\", {n}); x += v[l] + 1;"));
        let scatters = "v[l + v[l]] = 0; x++;".repeat(16_000);
        for (source, expected) in [
            (kernel("", &format!("{loops} x++;")), 1),
            (kernel(&format!("int f0(int x) {{ return x; }} {chain}"), "x = f2000(x);"), 2000),
            (kernel("", &prints), 300),
            (kernel("", &scatters), 16_000),
        ] {
            assert_eq!(run(session, &source, &[0; 16], 16, 16), [expected; 16]);
        }
    });
}
