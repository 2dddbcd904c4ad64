//! Shared virtual memory, and unified shared memory.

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

fn allocation_info<T: Copy>(session: &Session, at: *mut c_void, query: u32) -> T {
    let ask = |room, value, size| {
        ext!(clGetMemAllocInfoINTEL_t(*session.context, at, query, room, value, size))
    };
    loader::ask(ask).unwrap()[0]
}

#[test]
fn unified_allocations_know_their_kind_and_check_their_requests() {
    let session = session();
    let (context, device, mut code) = (*session.context, *session.device, 0);
    let placed = [CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0];
    let allocations = [
        (
            ext!(clHostMemAllocINTEL_t(context, null(), 100, 0, &mut code)),
            CL_MEM_TYPE_HOST_INTEL,
            null_mut(),
        ),
        (
            ext!(clDeviceMemAllocINTEL_t(context, device, null(), 100, 64, &mut code)),
            CL_MEM_TYPE_DEVICE_INTEL,
            device,
        ),
        (
            ext!(clSharedMemAllocINTEL_t(context, device, placed.as_ptr(), 100, 0, &mut code)),
            CL_MEM_TYPE_SHARED_INTEL,
            device,
        ),
    ];
    for (start, kind, owner) in allocations {
        let kind_at = |offset| -> u32 {
            allocation_info(&session, start.wrapping_byte_add(offset), CL_MEM_ALLOC_TYPE_INTEL)
        };
        let inside =
            |query| -> usize { allocation_info(&session, start.wrapping_byte_add(99), query) };
        assert_eq!([kind_at(0), kind_at(100)], [kind, CL_MEM_TYPE_UNKNOWN_INTEL]);
        assert_eq!(
            [CL_MEM_ALLOC_BASE_PTR_INTEL, CL_MEM_ALLOC_SIZE_INTEL, CL_MEM_ALLOC_DEVICE_INTEL]
                .map(inside),
            [start.addr(), 100, owner.addr()]
        );
        let free = || ext!(clMemFreeINTEL_t(context, start));
        assert_eq!([free(), free()], [CL_SUCCESS, CL_INVALID_VALUE]);
    }

    let mut refusal = |device, properties, size, alignment| {
        assert!(
            ext!(clDeviceMemAllocINTEL_t(context, device, properties, size, alignment, &mut code))
                .is_null()
        );
        code
    };
    assert_eq!(refusal(null_mut(), null(), 8, 0), CL_INVALID_DEVICE);
    assert_eq!(refusal(device, placed.as_ptr(), 8, 0), CL_INVALID_PROPERTY);
    assert_eq!(refusal(device, null(), 0, 0), CL_INVALID_BUFFER_SIZE);
    assert_eq!(refusal(device, null(), 8, 256), CL_INVALID_VALUE);
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_use_unified_memory() {
    const COUNT: usize = 1 << 20;
    let session = session();
    let (context, queue) = (*session.context, *session.queue);
    let memory =
        ext!(clSharedMemAllocINTEL_t(context, null_mut(), null(), 4 * COUNT, 0, null_mut()));
    let (kernel, gate) = (session.kernel(AFFINE, "affine"), user_event(&session));
    set_arg(&kernel, 1, 1u32);
    let mut host = vec![0u32; COUNT];
    let codes = [
        ext!(clSetKernelArgMemPointerINTEL_t(*kernel, 0, memory)),
        ext!(clEnqueueMemsetINTEL_t(queue, memory, 1, 4 * COUNT, 1, &*gate, null_mut())),
        ext!(clEnqueueMemFillINTEL_t(
            queue,
            memory,
            pointer(&mut [5u32]),
            4,
            8,
            0,
            null(),
            null_mut()
        )),
        ext!(clEnqueueMigrateMemINTEL_t(queue, memory, 8, 0, 0, null(), null_mut())),
        ext!(clEnqueueMemAdviseINTEL_t(queue, memory, 8, 0, 0, null(), null_mut())),
        session.try_launch(&kernel, &[COUNT], &[], &[], null_mut()),
        ext!(clEnqueueMemcpyINTEL_t(
            queue,
            CL_FALSE,
            pointer(&mut host),
            memory,
            4 * COUNT,
            0,
            null(),
            null_mut()
        )),
        cl!(clSetUserEventStatus(*gate, CL_COMPLETE)),
        ext!(clMemBlockingFreeINTEL_t(context, memory)),
    ];
    assert_eq!(codes, [CL_SUCCESS; 9]);
    assert!(host[..2] == [16; 2] && host[2..].iter().all(|&value| value == 0x0303_0304));
}
