//! Building, linking, binaries, and what can be asked of programs and kernels.

use crate::prelude::*;
use std::sync::mpsc::channel;

fn build(program: &Owned) -> cl_int {
    cl!(clBuildProgram(**program, 0, null(), null(), None, null_mut()))
}

fn link(session: &Session, inputs: &[cl_program]) -> (cl_program, cl_int) {
    let (count, mut code) = (inputs.len() as u32, 1);
    let linked = cl!(clLinkProgram(
        *session.context,
        0,
        null(),
        null(),
        count,
        list(inputs),
        None,
        null_mut(),
        &mut code
    ));
    (linked, code)
}

#[test]
fn a_failed_build_has_a_status_a_log_and_a_callback() {
    let session = session();
    let program = session.program("kernel void k() { nonsense; }");
    let (sender, called) = channel();
    let data = boxed(move |program: usize| sender.send(program).unwrap());
    let code = cl!(clBuildProgram(*program, 0, null(), null(), Some(object_callback), data));
    assert_eq!((code, called.try_recv()), (CL_BUILD_PROGRAM_FAILURE, Ok(*program as usize)));
    let status =
        query!(clGetProgramBuildInfo(*program, *session.device, CL_PROGRAM_BUILD_STATUS) as i32);
    assert_eq!(status, CL_BUILD_ERROR);
    assert!(session.log(&program).contains("nonsense"));
    assert_eq!(
        create!(clCreateKernel(*program, c"k".as_ptr())),
        Err(CL_INVALID_PROGRAM_EXECUTABLE)
    );
    assert_eq!(session.build(AFFINE, "-no-such-option").err().unwrap().0, CL_INVALID_BUILD_OPTIONS);
}

#[test]
fn a_program_is_rebuilt_only_when_it_has_no_kernels() {
    let session = session();
    let program = session.build(format!("{AFFINE}\0"), "").unwrap();
    assert_eq!(query_text!(clGetProgramInfo(*program, CL_PROGRAM_SOURCE)), AFFINE);
    assert_eq!(create!(clCreateKernel(*program, c"other".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
    let kernel = kernel_of(&program, "affine");
    assert_eq!(build(&program), CL_INVALID_OPERATION);
    check_affine(&session, &kernel);
    drop(kernel);
    assert_eq!(build(&program), CL_SUCCESS);
}

#[test]
fn argument_information_needs_its_option() {
    let session = session();
    let kernel = kernel_of(&session.build(AFFINE, "-cl-kernel-arg-info").unwrap(), "affine");
    assert_eq!(query_text!(clGetKernelArgInfo(*kernel, 0, CL_KERNEL_ARG_TYPE_NAME)), "uint*");
    let kernel = session.kernel(AFFINE, "affine");
    let code = cl!(clGetKernelArgInfo(*kernel, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), null_mut()));
    assert_eq!(code, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
}

#[test]
fn objects_with_embedded_headers_link() {
    let session = session();
    let header = session.program("uint next(uint value, uint add);");
    let parts = [
        "#include \"next.h\"\nuint next(uint value, uint add) { return value * 3 + add; }",
        "#include \"next.h\"\nkernel void affine(global uint *v, uint add) {
            v[get_global_id(0)] = next(v[get_global_id(0)], add);
        }",
    ]
    .map(|source| session.program(source));
    assert_eq!(link(&session, &[*parts[0]]), (null_mut(), CL_INVALID_OPERATION));
    for part in &parts {
        let mut name = c"next.h".as_ptr();
        ok!(clCompileProgram(**part, 0, null(), null(), 1, &*header, &mut name, None, null_mut()));
    }

    let (incomplete, code) = link(&session, &[*parts[1]]);
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    assert!(session.log(&Owned::program(incomplete)).contains("next"));
    let (whole, code) = link(&session, &[*parts[0], *parts[1]]);
    assert_eq!(code, CL_SUCCESS);
    check_affine(&session, &kernel_of(&Owned::program(whole), "affine"));
}

#[test]
fn a_binary_runs_in_another_context_and_a_damaged_one_is_refused() {
    let binary = binary_of(&session().build(AFFINE, "").unwrap());
    let session = session();
    check_affine(&session, &kernel_of(&session.load(&binary), "affine"));
    assert_eq!(session.binary_program(&binary[..binary.len() / 2]).err(), Some(CL_INVALID_BINARY));
    assert_eq!(session.binary_program(&[]).err(), Some(CL_INVALID_VALUE));
}
