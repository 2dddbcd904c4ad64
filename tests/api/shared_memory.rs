//! Shared virtual memory.

use crate::prelude::*;

#[test]
fn kernels_reach_allocations_and_plain_host_memory() {
    let session = session();
    let shared = cl!(clSVMAlloc(*session.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 400, 1024));
    assert!(!shared.is_null() && shared.addr().is_multiple_of(1024));
    ok!(clEnqueueSVMMemFill(
        *session.queue,
        shared,
        pointer(&mut [5u32]),
        4,
        400,
        0,
        null(),
        null_mut()
    ));

    let kernel = session.kernel(AFFINE, "affine");
    set_arg(&kernel, 1, 1u32);
    let mut host = vec![0u32; 100];
    ok!(clSetKernelArgSVMPointer(*kernel, 0, shared));
    session.launch(&kernel, &[100], &[]);
    ok!(clEnqueueSVMMemcpy(
        *session.queue,
        CL_FALSE,
        pointer(&mut host),
        shared,
        400,
        0,
        null(),
        null_mut()
    ));
    ok!(clSetKernelArgSVMPointer(*kernel, 0, pointer(&mut host[50..])));
    session.launch(&kernel, &[50], &[]);
    ok!(clEnqueueSVMFree(
        *session.queue,
        1,
        [shared].as_mut_ptr(),
        None,
        null_mut(),
        0,
        null(),
        null_mut()
    ));
    session.finish();
    assert_eq!(host, [[16; 50], [49; 50]].concat());
}

#[test]
fn bad_requests_are_refused_and_a_second_free_is_reported() {
    let session = session();
    let allocate =
        |flags, size, alignment| cl!(clSVMAlloc(*session.context, flags, size, alignment));
    assert_eq!(
        [allocate(0, 0, 0), allocate(0, 8, 3), allocate(CL_MEM_USE_HOST_PTR, 8, 0)],
        [null_mut(); 3]
    );

    let shared = allocate(0, 64, 0);
    let inside = shared.wrapping_byte_add(8);
    let copy =
        cl!(clEnqueueSVMMemcpy(*session.queue, CL_TRUE, inside, shared, 9, 0, null(), null_mut()));
    assert_eq!(copy, CL_MEM_COPY_OVERLAP);
    let buffer = create!(clCreateBuffer(*session.context, CL_MEM_USE_HOST_PTR, 65, shared));
    assert_eq!(buffer, Err(CL_INVALID_BUFFER_SIZE));

    cl!(clSVMFree(*session.context, shared));
    session.take_messages();
    cl!(clSVMFree(*session.context, shared));
    assert!(session.take_messages()[0].contains("not an allocation"));
}
