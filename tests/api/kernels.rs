//! Arguments, ranges, native kernels and async copies.

use crate::prelude::*;

#[test]
fn a_launch_takes_the_arguments_of_its_moment_and_a_clone_its_own() {
    let session = session();
    let (buffer, gate) = (session.upload(&[1u32; 8]), user_event(&session));
    let kernel = affine(&session, &buffer, 10);
    let clone = Owned::kernel(create!(clCloneKernel(*kernel)).unwrap());
    assert_eq!(session.try_launch(&kernel, &[8], &[], &[*gate], null_mut()), CL_SUCCESS);
    set_arg(&kernel, 1, 100u32);
    session.launch(&kernel, &[8], &[]);
    session.launch(&clone, &[8], &[]);
    drop((kernel, clone));
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    assert_eq!(session.download::<u32>(&buffer), [(13 * 3 + 100) * 3 + 10; 8]);
}

#[test]
fn a_missing_bad_or_released_argument_stops_the_launch() {
    let session = session();
    let buffer = session.upload(&[0u32]);
    let kernel = affine(&session, &buffer, 1);
    let launch = || session.try_launch(&kernel, &[1], &[], &[], null_mut());
    let set = |index, size| cl!(clSetKernelArg(*kernel, index, size, pointer(&mut [0u64])));
    assert_eq!(
        [set(2, 4), set(1, 8), launch()],
        [CL_INVALID_ARG_INDEX, CL_INVALID_ARG_SIZE, CL_INVALID_KERNEL_ARGS]
    );
    assert!(session.take_messages()[1].contains("argument 1 (uint add) of kernel 'affine'"));
    assert_eq!(set(1, 4), CL_SUCCESS);
    drop(buffer);
    assert_eq!(launch(), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn bad_ranges_are_refused_and_an_empty_one_does_nothing() {
    let session = session();
    let buffer = session.upload(&[1u32; 8]);
    let kernel = affine(&session, &buffer, 1);
    let cases: [(&[usize], &[usize], _); 7] = [
        (&[1; 4], &[], CL_INVALID_WORK_DIMENSION),
        (&[8], &[3], CL_INVALID_WORK_GROUP_SIZE),
        (&[8], &[0], CL_INVALID_WORK_GROUP_SIZE),
        (&[1 << 20], &[1 << 20], CL_INVALID_WORK_ITEM_SIZE),
        (&[1024; 2], &[1024; 2], CL_INVALID_WORK_GROUP_SIZE),
        (&[1 << 40; 2], &[], CL_INVALID_GLOBAL_WORK_SIZE),
        (&[8, 0], &[], CL_SUCCESS),
    ];
    for (global, local, code) in cases {
        assert_eq!(session.try_launch(&kernel, global, local, &[], null_mut()), code, "{global:?}");
    }
    assert_eq!(session.download::<u32>(&buffer), [1; 8]);
}

#[test]
fn local_memory_is_counted_and_limited() {
    let session = session();
    let kernel =
        session.kernel("kernel void k(local int *t) { if (get_global_id(0)) t[0] = 1; }", "k");
    let limit = query!(clGetDeviceInfo(*session.device, CL_DEVICE_LOCAL_MEM_SIZE) as usize);
    for (bytes, code) in [
        (0, CL_SUCCESS),
        (limit, CL_SUCCESS),
        (limit + 1, CL_OUT_OF_RESOURCES),
        (usize::MAX, CL_OUT_OF_RESOURCES),
    ] {
        set_local_arg(&kernel, 0, bytes);
        let used = query!(
            clGetKernelWorkGroupInfo(*kernel, null_mut(), CL_KERNEL_LOCAL_MEM_SIZE) as usize
        );
        assert_eq!((used, session.try_launch(&kernel, &[1], &[], &[], null_mut())), (bytes, code));
    }
    session.finish();
}

#[test]
fn a_kernel_that_turns_slow_still_runs_each_item_once() {
    let session = session();
    let source = "kernel void k(global uint *v, uint turns) {
        uint x = v[get_global_id(0)];
        for (uint turn = 0; turn < turns; turn++) x = x * 5u + 1u;
        v[get_global_id(0)] = x;
    }";
    let (kernel, buffer) = (session.kernel(source, "k"), session.upload(&[0u32; 64]));
    set_arg(&kernel, 0, *buffer);
    for turns in [0; 100].into_iter().chain([20_000u32, 1]) {
        set_arg(&kernel, 1, turns);
        session.launch(&kernel, &[64], &[4]);
        if turns == 0 {
            session.finish();
        }
    }
    let expected = (0..20_001).fold(0u32, |x, _| x.wrapping_mul(5).wrapping_add(1));
    assert_eq!(session.download::<u32>(&buffer), [expected; 64]);
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_and_real_pointers() {
    #[repr(C)]
    struct Arguments {
        value: u32,
        target: *mut c_void,
    }
    extern "C" fn store(arguments: *mut c_void) {
        // SAFETY: the driver passes a copy of `Arguments`, with the buffer's address in it.
        unsafe {
            let Arguments { value, target } = arguments.cast::<Arguments>().read();
            target.cast::<u32>().write(value);
        }
    }
    let session = session();
    let (buffer, gate) = (session.upload(&[0u32]), user_event(&session));
    let mut arguments = [Arguments { value: 77, target: *buffer }];
    let mut place = (&raw const arguments[0].target).cast();
    ok!(clEnqueueNativeKernel(
        *session.queue,
        Some(store),
        pointer(&mut arguments),
        size_of::<Arguments>(),
        1,
        &*buffer,
        &mut place,
        1,
        &*gate,
        null_mut()
    ));
    std::hint::black_box(&mut arguments)[0].value = 0;
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    assert_eq!(session.download::<u32>(&buffer), [77]);
}

#[test]
fn async_copies_give_the_same_values_in_place_and_on_helpers() {
    let source = "kernel void k(global const uint *in, global uint *out) {
        local uint tile[64];
        size_t group = get_group_id(0), item = get_local_id(0);
        event_t loaded = async_work_group_strided_copy(tile, in + 128 * group, 64, 2, 0);
        wait_group_events(1, &loaded);
        tile[item] += 1000000;
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t stored = async_work_group_copy(out + 64 * group, tile, 64, 0);
        wait_group_events(1, &stored);
    }";
    isolated(&[&[], &[("SANDHILL_ASYNC_COPY_BYTES", "0"), ("SANDHILL_THREADS", "4")]], || {
        let session = session();
        let input = session.upload(&(0..12_800).collect::<Vec<u32>>());
        let (kernel, output) = (session.kernel(source, "k"), session.allocate(0, 4 * 6400));
        set_arg(&kernel, 0, *input);
        set_arg(&kernel, 1, *output);
        session.launch(&kernel, &[6400], &[64]);
        assert!(
            session.download::<u32>(&output).into_iter().eq((0..6400).map(|i| 2 * i + 1_000_000))
        );

        let has_helper = || driver_threads().iter().any(|stat| stat.contains("(sandhill-copy"));
        match std::env::var_os("SANDHILL_ASYNC_COPY_BYTES") {
            // A thread names itself once it runs.
            Some(_) => wait_until(has_helper),
            None => assert!(!has_helper()),
        }
    });
}
