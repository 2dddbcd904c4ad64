//! Compiling, linking, binaries, kernel objects and their arguments.
//!
//! A step that makes a program ends with a launch, since a driver may put work off until then.

use super::Step;
use crate::common::session::{Owned, Session, binary_of, kernel_of, list, set_arg};
use crate::common::spirv;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const ITEMS: usize = 64;

/// A number that no source has held yet, so that no cache knows the source.
fn fresh_number() -> u32 {
    static NUMBER: AtomicU32 = AtomicU32::new(1);
    NUMBER.fetch_add(1, Relaxed)
}

/// Kernels `k0`, `k1` and so on, of which the first stores `value`.
fn kernels(count: usize, value: u32) -> String {
    let kernel = |n| {
        format!(
            "kernel void k{n}(global uint *v) {{ v[get_global_id(0)] = {value}u + {n} * v[get_global_id(0)]; }}\n"
        )
    };
    (0..count).map(kernel).collect()
}

fn run_first(session: &Session, program: &Owned, expected: u32) {
    let (kernel, buffer) = (kernel_of(program, "k0"), session.upload(&[0u32; ITEMS]));
    set_arg(&kernel, 0, *buffer);
    session.launch(&kernel, &[ITEMS], &[ITEMS]);
    assert_eq!(session.download::<u32>(&buffer), [expected; ITEMS]);
}

pub fn create_kernel(session: Rc<Session>, count: usize) -> Step {
    let program = session.build(kernels(count, 1), "").unwrap();
    Box::new(move |_| drop((kernel_of(&program, "k0"), &session)))
}

/// Half of them are buffers, and half numbers.
pub fn set_arguments(session: Rc<Session>, count: usize) -> Step {
    let pairs = 0..count as u32 / 2;
    let params: Vec<_> = pairs.clone().map(|n| format!("global uint *p{n}, uint x{n}")).collect();
    let body: String = pairs.clone().map(|n| format!("p{n}[{n}] = x{n};")).collect();
    let kernel = session.kernel(&format!("kernel void k({}) {{ {body} }}", params.join(", ")), "k");
    let (buffer, mut value) = (session.allocate(0, 2 * count), 0u32);
    Box::new(move |checks| {
        value = value.wrapping_add(1);
        for pair in pairs.clone() {
            set_arg(&kernel, 2 * pair, *buffer);
            set_arg(&kernel, 2 * pair + 1, value);
        }
        if checks {
            session.launch(&kernel, &[1], &[1]);
            assert_eq!(session.download::<u32>(&buffer), vec![value; count / 2]);
        }
    })
}

/// Each unit's function calls that of the one before.
pub fn compile_and_link(session: Rc<Session>, units: usize) -> Step {
    Box::new(move |_| {
        let value = fresh_number();
        let compile = |n: usize| {
            let program = session.program(match n {
                0 => format!("uint f1(void) {{ return {value}; }}"),
                _ if n + 1 < units => {
                    format!("uint f{n}(void); uint f{}(void) {{ return f{n}() + {value}; }}", n + 1)
                }
                _ => format!(
                    "uint f{n}(void); kernel void k0(global uint *v) {{ v[get_global_id(0)] = f{n}() + {value}; }}"
                ),
            });
            ok!(clCompileProgram(
                *program,
                0,
                null(),
                null(),
                0,
                null(),
                null_mut(),
                None,
                null_mut()
            ));
            program
        };
        let parts: Vec<_> = (0..units).map(compile).collect();
        let (context, inputs) = (*session.context, Vec::from_iter(parts.iter().map(|it| **it)));
        let linked = create!(clLinkProgram(
            context,
            0,
            null(),
            null(),
            units as u32,
            list(&inputs),
            None,
            null_mut()
        ));
        run_first(&session, &Owned::program(linked.unwrap()), value * units as u32);
    })
}

pub fn export(session: Rc<Session>, count: usize) -> Step {
    Box::new(move |checks| {
        let value = fresh_number();
        let binary = binary_of(&session.build(kernels(count, value), "").unwrap());
        if checks {
            run_first(&session, &session.load(&binary), value);
        }
    })
}

pub fn load_binary(session: Rc<Session>, count: usize) -> Step {
    let binary = binary_of(&session.build(kernels(count, 9), "").unwrap());
    Box::new(move |_| run_first(&session, &session.load(&binary), 9))
}

/// The same module each time, so a driver's cache may help it.
pub fn load_spirv(session: Rc<Session>, count: usize) -> Step {
    let module = spirv::compile(&kernels(count, 9), "-O2");
    Box::new(move |_| {
        let program = session.built(session.spirv_program(&module).unwrap(), "").unwrap();
        run_first(&session, &program, 9);
    })
}

/// Builds a program, and makes an object of every kernel.
pub fn many_kernels(session: Rc<Session>, count: usize) -> Step {
    Box::new(move |_| {
        let value = fresh_number();
        let (program, mut all) =
            (session.build(kernels(count, value), "").unwrap(), vec![null_mut(); count]);
        ok!(clCreateKernelsInProgram(*program, count as u32, all.as_mut_ptr(), null_mut()));
        run_first(&session, &program, value);
        all.into_iter().map(Owned::kernel).for_each(drop);
    })
}

/// Builds and launches one kernel, of which every fourth line is a branch around a load.
pub fn long_kernel(session: Rc<Session>, lines: usize) -> Step {
    let line = |n| match n % 4 {
        0 => format!("if (x & {n}u) x += v[i] >> (x & 7);\n"),
        _ => format!("x = x * {n}u ^ x >> {};\n", n % 31 + 1),
    };
    let body: String = (0..lines).map(line).collect();
    Box::new(move |_| {
        let value = fresh_number();
        let source = format!(
            "kernel void k0(global uint *v) {{ uint i = get_global_id(0), x = v[i];
            {body} v[i] = x + {value}u; }}"
        );
        run_first(&session, &session.build(source, "").unwrap(), value);
    })
}
