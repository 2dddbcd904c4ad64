//! Programs from SPIR-V: values, specialisation, linking, binaries and malformed modules.

use crate::common::session::{Owned, Session, kernel_of, set_arg};
use crate::common::spirv::{assemble, compile};
use crate::data::{binary_of, load};
use crate::{Memory, common, folder};
use opencl_sys::*;
use sandhill::compiler::program::{Intermediate, Program, ProgramKind};
use std::ptr::{null, null_mut};

/// Gives each work-item three random words, and room for 256 results.
const PRELUDE: &str = "#define PUT(...) (*out++ = (__VA_ARGS__))
    #define TEST kernel void test(global uint *out, global const uint *in)
    #define START size_t item = get_global_id(0); out += 256 * item; \
        uint x = in[item], y = in[item + 32], z = in[item + 64];\n";

fn text(name: &str) -> String {
    std::fs::read_to_string(folder("spirv").join(name)).unwrap()
}

fn built(session: &Session, program: Owned) -> Owned {
    session.built(program, "").unwrap_or_else(|(_, log)| panic!("{log}"))
}

fn from_spirv(session: &Session, module: &[u8]) -> Owned {
    built(session, session.spirv_program(module).unwrap())
}

/// What the kernel `test` leaves in `values`, given them and a number.
fn run(session: &Session, program: &Owned, values: &[i32], number: i32, items: usize) -> Vec<i32> {
    let (kernel, buffer) = (kernel_of(program, "test"), session.upload(values));
    set_arg(&kernel, 0, *buffer);
    set_arg(&kernel, 1, number);
    session.launch(&kernel, &[items], &[]);
    session.download(&buffer)
}

fn translate(module: &[u8], kind: ProgramKind) -> Result<Program, String> {
    let translated = Intermediate::new(module).and_then(|it| Program::translate(it, b"", kind));
    translated.map_err(|failure| failure.log)
}

#[test]
fn modules_from_clang_give_what_their_source_gives() {
    let session = common::session();
    let mut random = fastrand::Rng::with_seed(1);
    let input = session.upload(&[(); 96].map(|()| random.u32(..)));
    let results = |program: Owned| {
        let (kernel, output) = (kernel_of(&program, "test"), session.upload(&[0u32; 32 * 256]));
        set_arg(&kernel, 0, *output);
        set_arg(&kernel, 1, *input);
        session.launch(&kernel, &[32], &[16]);
        session.download::<u32>(&output)
    };
    for name in ["control.cl", "groups.cl", "memory.cl", "numbers.cl"] {
        let source = PRELUDE.to_owned() + &text(name);
        let program = session.build(&source, "-cl-std=CL3.0");
        let expected = results(program.unwrap_or_else(|(_, log)| panic!("{log}")));
        assert!(expected.iter().any(|&word| word != 0));
        for level in ["-O0", "-O2"] {
            let found =
                results(from_spirv(&session, &compile(&source, &format!("-cl-std=CL2.0 {level}"))));
            let wrong = found.iter().zip(&expected).position(|(found, right)| found != right);
            assert_eq!(
                wrong.map(|at| (at / 256, at % 256)),
                None,
                "item and result in {name} {level}"
            );
        }
    }
}

#[test]
fn templates_and_lambdas_run() {
    let (session, values) = (common::session(), Vec::from_iter(0..100));
    let expected = Vec::from_iter((3..103).map(|x| x * x + 2 * x + 24));
    for level in ["-O0", "-O2"] {
        let module = compile(&text("templates.clcpp"), &format!("-cl-std=clc++2021 {level}"));
        assert_eq!(run(&session, &from_spirv(&session, &module), &values, 3, 100), expected);
    }
}

/// Older translators put a built-in variable in either of the other two storage classes.
#[test]
fn groups_multiply_and_combine_bits_wherever_their_ids_are_declared() {
    let session = common::session();
    let values = Vec::from_iter((0..16).map(|at| at * at % 5 + 1));
    let expected = Vec::from_iter((0..16).map(|at| {
        let parity = values[at & 8..][..8].iter().fold(0, |bits, value| bits ^ value);
        values[..=at].iter().product::<i32>() + parity
    }));
    for class in ["Input", "UniformConstant", "CrossWorkgroup"] {
        let module = assemble(&text("uniform_groups.spvasm").replace("Input", class));
        let kernel = kernel_of(&from_spirv(&session, &module), "test");
        let buffer = session.upload(&values);
        set_arg(&kernel, 0, *buffer);
        session.launch(&kernel, &[16], &[16]);
        assert_eq!(session.download::<i32>(&buffer), expected, "{class}");
    }
}

#[test]
fn images_are_read_and_written_with_the_sign_of_their_format() {
    let source = "kernel void test(read_only image2d_t from, write_only image2d_t to) {
        const sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        int4 facts = (int4)(get_image_dim(from), get_image_channel_order(from) == CLK_RGBA, 0);
        write_imagei(to, (int2)(0), 2 * read_imagei(from, edge, (int2)(5, -5)) + facts);
    }";
    let session = common::session();
    let format =
        cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_SIGNED_INT8 };
    let (mut from, mut to) = ([0i8, 0, 0, 0, -3, 4, 5, -100], [0i8; 8]);
    let kernel = kernel_of(&from_spirv(&session, &compile(source, "-O2")), "test");
    let images = [&mut from, &mut to].map(|pixels| {
        let (flags, host) = (CL_MEM_USE_HOST_PTR, pixels.as_mut_ptr().cast());
        Owned::memory(
            create!(clCreateImage2D(*session.context, flags, &format, 2, 1, 0, host)).unwrap(),
        )
    });
    (0..).zip(&images).for_each(|(index, image)| set_arg(&kernel, index, **image));
    session.launch(&kernel, &[1], &[]);
    session.finish();
    assert_eq!(to[..4], [-4, 9, 11, -128]);
}

#[test]
fn packets_pass_through_a_pipe() {
    let source = "kernel void send(write_only pipe int2 line) {
        reserve_id_t room = work_group_reserve_write_pipe(line, 8);
        int2 packet = (int2)(get_local_id(0), get_pipe_max_packets(line));
        if (is_valid_reserve_id(room)) write_pipe(line, room, get_local_id(0), &packet);
        work_group_commit_write_pipe(line, room);
    }
    kernel void receive(read_only pipe int2 line, global int2 *out) { while (!read_pipe(line, out)) out++; }";
    let session = common::session();
    let program = from_spirv(&session, &compile(source, "-cl-std=CL2.0 -O2"));
    let pipe = Owned::memory(create!(clCreatePipe(*session.context, 0, 8, 9, null())).unwrap());
    let (output, [send, receive]) =
        (session.upload(&[0i32; 16]), ["send", "receive"].map(|it| kernel_of(&program, it)));
    set_arg(&send, 0, *pipe);
    set_arg(&receive, 0, *pipe);
    set_arg(&receive, 1, *output);
    session.launch(&send, &[8], &[8]);
    session.launch(&receive, &[1], &[]);
    assert_eq!(session.download::<i32>(&output), Vec::from_iter((0..8).flat_map(|id| [id, 9])));
}

#[test]
fn specialisation_constants_take_effect_and_last_in_binaries() {
    let (session, module) = (common::session(), assemble(&text("instructions.spvasm")));
    let program = from_spirv(&session, &module);
    assert_eq!(run(&session, &program, &[0; 8], 7, 1), [-2, -1, 1, -1, -891, 3, 1, 4]);

    let set = |id, bytes: &[u8]| {
        cl!(clSetProgramSpecializationConstant(*program, id, bytes.len(), bytes.as_ptr().cast()))
    };
    assert_eq!([set(9, &[0]), set(1, &[0])], [CL_INVALID_SPEC_ID, CL_INVALID_VALUE]);
    assert_eq!([set(1, &[9, 0, 0, 0]), set(2, &[0xf0])], [CL_SUCCESS; 2]);
    ok!(clBuildProgram(*program, 0, null(), null(), None, null_mut()));
    let loaded = load(&session, &binary_of(&program));
    assert_eq!(run(&session, &loaded, &[0; 8], 7, 1)[5..], [10, -16, 4]);

    assert_eq!(set(3, &[2]), CL_SUCCESS);
    let program = built(&session, program);
    assert_eq!(run(&session, &program, &[0; 8], 7, 1)[5..], [10, 5, 4]);
    let mut kept = vec![0u8; module.len()];
    ok!(clGetProgramInfo(
        *program,
        CL_PROGRAM_IL,
        kept.len(),
        kept.as_mut_ptr().cast(),
        null_mut()
    ));
    assert_eq!(kept, module);
    let kernel = kernel_of(&program, "test");
    let described = [CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME]
        .map(|query| query_text!(clGetKernelArgInfo(*kernel, 0, query)));
    assert_eq!(described, ["out", "int*"]);
}

#[test]
fn modules_link_with_source_and_with_each_other() {
    let shared =
        "typedef struct { char c; long l; } pair; pair twice(pair, char, bool); short down(char);
        extern constant int table[2];";
    let module =
        |source: &str, options| translate(&compile(source, options), ProgramKind::Object).unwrap();
    let caller = module(
        &format!("{shared} short down(char c) {{ return c - 1; }}
        kernel void test(global int *o, int n) {{ pair p = twice((pair){{n, 5}}, n, n < 0); *o = p.c + p.l + table[1]; }}"),
        "-O0",
    );
    let source = format!("{shared} constant int table[] = {{0, 1000}};
        pair twice(pair p, char c, bool b) {{ p.c *= 2; p.l += c * 10 + b + down(c) * 100; return p; }}");
    let callee = Program::compile(source.as_bytes(), b"", &[], &Memory(&[])).unwrap();
    let session = common::session();
    let linked = load(&session, &Program::link(&[&caller, &callee], b"").unwrap().to_binary());
    assert_eq!(run(&session, &linked, &[0], -3, 1), [-6 + 5 - 30 + 1 - 400 + 1000]);

    let log = |inputs: &[&Program]| Program::link(inputs, b"").unwrap_err().log;
    assert!(log(&[&caller]).contains("'twice' is used but never defined"));
    assert!(log(&[&caller, &callee, &caller]).contains("'test' is defined in more than one unit"));
    let [one, two] = ["one", "two"].map(|name| {
        let source = format!("template <class T> T same(T x) {{ return x; }} kernel void {name}(global int *o) {{ *o = same(1); }}");
        module(&source, "-cl-std=clc++2021 -O0")
    });
    assert_eq!(Program::link(&[&one, &two], b"").unwrap().kernels.len(), 2);
}

#[test]
fn a_faulty_module_gets_a_log_that_names_the_fault() {
    let (session, good) = (common::session(), text("instructions.spvasm"));
    for (old, new, message) in [
        ("Physical64", "Physical32", "the target spir64"),
        ("OpCapability Int8", "OpCapability DeviceEnqueue", "the capability DeviceEnqueue is not"),
        ("OpSMod %int %seven", "OpSMod %int %out", "(OpSMod): expected uint, found a pointer"),
        ("%int %sum 1", "%int %sum 2", "has no part 2"),
        ("%1i %entry %next %loop", "%1i %entry", "has no value for"),
        ("%1i %entry %next %loop", "%1i %entry %r7 %loop", "is not a value here"),
        (
            "OpBranch %loop",
            "%early = OpIEqual %bool %seven %0i\nOpBranchConditional %early %loop %done",
            "does not dominate",
        ),
        ("OpName %out \"out\"", "OpExecutionMode %test SubgroupSize 16", "sub-groups have 8"),
        (
            "%array_pointer =",
            "%big = OpTypeArray %array %minus3\n%vast = OpTypeArray %big %minus3\n%array_pointer =",
            "exceeds the limit",
        ),
    ] {
        assert!(good.contains(old));
        let program = session.spirv_program(&assemble(&good.replacen(old, new, 1))).unwrap();
        let (code, log) = session.built(program, "").err().expect(new);
        assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains(message), "{new}: {log}");
    }
    let module = assemble(&good);
    for bad in [&b"kernel void k() {}"[..], &module[..22], &module[..24], &[]] {
        assert_eq!(session.spirv_program(bad).err(), Some(CL_INVALID_VALUE));
    }
}

/// `MUTATIONS=1000000` makes it a long run.
#[test]
fn no_mutation_of_a_module_makes_the_front_end_panic() {
    let mut modules = vec![assemble(&text("instructions.spvasm"))];
    let sources =
        ["control.cl", "groups.cl", "memory.cl"].map(|name| PRELUDE.to_owned() + &text(name));
    modules.extend(sources.iter().map(|source| compile(source, "-cl-std=CL2.0 -O2")));
    let count = std::env::var("MUTATIONS").map_or(8000, |count| count.parse().unwrap());
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..count {
        let module = modules[random.usize(..modules.len())].as_chunks().0;
        let mut words = Vec::from_iter(module.iter().copied().map(u32::from_le_bytes));
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(5..words.len()), words[random.usize(..words.len())]);
            words[at] = match random.u32(..4) {
                _ if words[at] >> 16 != 0 => words[at] & !0xffff | random.u32(..370),
                0 => other,
                1 => random.u32(..) >> random.u32(..32),
                _ => words[at].wrapping_add_signed(random.i32(-4..5)),
            };
        }
        match translate(bytemuck::cast_slice(&words), ProgramKind::Executable) {
            Ok(_) => accepted += 1,
            Err(log) => assert!(log.starts_with("error: "), "{log}"),
        }
    }
    assert!((count / 50..count / 2).contains(&accepted), "{accepted} of {count} were accepted");
}
