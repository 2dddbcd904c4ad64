//! Recording commands, and replaying them.

use crate::prelude::*;
use std::sync::mpsc::channel;

fn finalise(commands: &Owned) -> cl_int {
    ext!(clFinalizeCommandBufferKHR_t(**commands))
}

fn replay(commands: &Owned, after: &[cl_event], event: *mut cl_event) -> cl_int {
    let waits = after.len() as u32;
    ext!(clEnqueueCommandBufferKHR_t(0, null_mut(), **commands, waits, list(after), event))
}

#[test]
fn replays_run_short_and_long_steps_in_order_with_the_recorded_arguments() {
    let environments: &[&[_]] = &[&[("SANDHILL_THREADS", "1")], &[("SANDHILL_THREADS", "9")]];
    isolated(environments, || {
        const SIZES: [usize; 7] = [8, 1 << 19, 1, 3000, 1 << 19, 1 << 18, 16];
        let session = session();
        let mut expected: Vec<u32> = (0..1 << 19).collect();
        let buffer = session.upload(&expected);
        let (kernel, commands) = (affine(&session, &buffer, 0), session.command_buffer());
        for (add, size) in (1u32..).zip(SIZES) {
            set_arg(&kernel, 1, add);
            record_launch(&commands, &kernel, size, &[]).unwrap();
        }
        let copy = ext!(clCommandCopyBufferKHR_t(
            *commands,
            null_mut(),
            null(),
            *buffer,
            *buffer,
            0,
            1 << 20,
            1 << 20,
            0,
            null(),
            null_mut(),
            null_mut()
        ));
        assert_eq!([copy, finalise(&commands)], [CL_SUCCESS; 2]);
        drop(kernel);

        for round in 0..40 {
            // Some replays start in the call, and some on a worker.
            let gate = user_event(&session);
            let after = if round % 3 == 0 { &[*gate][..] } else { &[] };
            assert_eq!(replay(&commands, after, null_mut()), CL_SUCCESS);
            ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
            if round % 2 == 0 {
                session.finish();
            }
            for (add, size) in (1u32..).zip(SIZES) {
                expected[..size]
                    .iter_mut()
                    .for_each(|it| *it = it.wrapping_mul(3).wrapping_add(add));
            }
            expected.copy_within(..1 << 18, 1 << 18);
        }
        assert!(session.download::<u32>(&buffer) == expected);
    });
}

#[test]
fn recording_checks_its_commands_and_the_buffers_state() {
    let session = session();
    let (buffer, commands) = (session.upload(&[1u32; 4]), session.command_buffer());
    let unset = session.kernel(AFFINE, "affine");
    let kernel = affine(&session, &buffer, 2);
    let point = record_launch(&commands, &kernel, 4, &[]).unwrap();
    assert_eq!(record_launch(&commands, &unset, 4, &[]), Err(CL_INVALID_KERNEL_ARGS));
    assert_eq!(
        record_launch(&commands, &kernel, 4, &[point + 1]),
        Err(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)
    );
    assert!(record_launch(&commands, &kernel, 2, &[point]).is_ok());
    assert_eq!(replay(&commands, &[], null_mut()), CL_INVALID_OPERATION);
    assert_eq!(session.download::<u32>(&buffer), [1; 4]);

    assert_eq!([finalise(&commands), finalise(&commands)], [CL_SUCCESS, CL_INVALID_OPERATION]);
    assert_eq!(record_launch(&commands, &kernel, 4, &[]), Err(CL_INVALID_OPERATION));
    assert_eq!(finalise(&buffer), CL_INVALID_COMMAND_BUFFER_KHR);
    assert_eq!(wait(&event_of(|event| replay(&commands, &[], event))), CL_SUCCESS);
    assert_eq!(session.download::<u32>(&buffer), [17, 17, 5, 5]);
}

#[test]
fn a_replay_keeps_a_released_buffers_objects_until_it_ends() {
    let session = session();
    let mut host = [1u32; 4];
    let buffer =
        create!(clCreateBuffer(*session.context, CL_MEM_USE_HOST_PTR, 16, pointer(&mut host)));
    let (buffer, commands) = (Owned::memory(buffer.unwrap()), session.command_buffer());
    let (sender, destroyed) = channel();
    let data = boxed(move |_: usize| sender.send(()).unwrap());
    ok!(clSetMemObjectDestructorCallback(*buffer, Some(object_callback), data));
    record_launch(&commands, &affine(&session, &buffer, 4), 4, &[]).unwrap();
    let gate = user_event(&session);
    assert_eq!([finalise(&commands), replay(&commands, &[*gate], null_mut())], [CL_SUCCESS; 2]);
    drop((buffer, commands));
    assert!(destroyed.try_recv().is_err());
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    destroyed.recv_timeout(PATIENCE).unwrap();
    assert_eq!(host, [7; 4]);
}
