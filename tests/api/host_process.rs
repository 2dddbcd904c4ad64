//! Living inside someone else's process. Each test has a process of its own.

use crate::prelude::*;
use std::fs;

const DEFAULTS: &[&[(&str, &str)]] = &[&[]];

/// A field of `/proc/self/status`.
fn process_status(field: &str) -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().split_whitespace().next().unwrap().to_owned()
}

fn kibibytes(field: &str) -> u64 {
    process_status(field).parse().unwrap()
}

/// Leaves room for `bytes` more of address space, or lifts the limit.
fn limit_address_space(bytes: Option<u64>) {
    let soft = bytes.map_or(libc::RLIM_INFINITY, |bytes| (kibibytes("VmSize") << 10) + bytes);
    let limit = libc::rlimit { rlim_cur: soft, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: reads one `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

#[test]
fn a_forked_child_works_and_sees_inherited_commands_fail() {
    isolated(DEFAULTS, || {
        let parent = session();
        still_works(&parent);
        let gate = user_event(&parent);
        let in_flight = marker(&parent, &[*gate]);
        // SAFETY: the child only uses the driver and then exits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            still_works(&session());
            still_works(&parent);
            let code = wait(&in_flight);
            std::process::exit(if code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST {
                42
            } else {
                1
            });
        }
        let mut status = 0;
        // SAFETY: writes one integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(libc::WEXITSTATUS(status), 42);
        ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
        still_works(&parent);
    });
}

#[test]
fn exit_with_work_in_flight_is_clean_and_silent() {
    let outputs = isolated(DEFAULTS, || {
        let session = session();
        let buffer = session.upload(&vec![1u32; 1 << 20]);
        let kernel = affine(&session, &buffer, 1);
        assert_eq!(
            session.try_launch(&kernel, &[8], &[3], &[], null_mut()),
            CL_INVALID_WORK_GROUP_SIZE
        );
        (0..2000).for_each(|_| session.launch(&kernel, &[1 << 20], &[]));
        std::process::exit(0);
    });
    assert_eq!(String::from_utf8_lossy(&outputs[0].stderr), "");
}

#[test]
fn settings_log_errors_and_name_bad_values() {
    let outputs = isolated(&[&[("SANDHILL_LOG", "1"), ("SANDHILL_THREADS", "many")]], || {
        assert!(create!(clCreateBuffer(*session().context, 0, 0, null_mut())).is_err());
    });
    let printed = String::from_utf8_lossy(&outputs[0].stderr);
    assert!(printed.contains("ignoring SANDHILL_THREADS=\"many\""), "{printed}");
    assert!(printed.contains("sandhill: clCreateBuffer: CL_INVALID_BUFFER_SIZE"), "{printed}");
}

#[test]
fn signals_and_the_rounding_mode_stay_the_hosts() {
    const UPWARD: i32 = if cfg!(target_arch = "x86_64") { 0x800 } else { 0x40_0000 };
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
    }
    isolated(DEFAULTS, || {
        // The C library installs a handler of its own with the first thread, which exists by now.
        let handlers = process_status("SigCgt");
        assert_eq!(fesetround(UPWARD), 0);
        let session = session();
        let buffer = session.upload(&[1f32; 64]);
        let source = "kernel void k(global float *v) {
            v[get_global_id(0)] += 0x1p-30f;
            v[get_global_id(0)] *= 1.0f + 0x1p-30f;
        }";
        let kernel = session.kernel(source, "k");
        set_arg(&kernel, 0, *buffer);
        for _ in 0..50 {
            session.launch(&kernel, &[64], &[]);
            session.finish();
        }
        assert_eq!(session.download::<f32>(&buffer), [1.0; 64]);
        assert!(std::hint::black_box(1f32) + std::hint::black_box(1e-20) > 1.0);
        assert_eq!(process_status("SigCgt"), handlers);
    });
}

#[test]
fn idle_threads_sleep() {
    isolated(&[&[("SANDHILL_THREADS", "4")]], || {
        let session = session();
        let buffer = session.upload(&noise(16 << 20));
        on_status(&marker(&session, &[]), CL_COMPLETE, drop);
        assert_eq!(session.download::<u8>(&buffer).len(), 16 << 20);
        wait_until(|| driver_threads().len() >= 2);
        wait_until(|| driver_threads().iter().all(|stat| stat.contains(") S ")));
        assert!(driver_threads().len() <= 5);
    });
}

#[test]
fn launches_events_and_buffers_leave_nothing_behind() {
    isolated(DEFAULTS, || {
        let session = session_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let kernel = affine(&session, &session.allocate(0, 64), 1);
        let burst = || {
            for _ in 0..20_000 {
                let (buffer, gate) = (session.allocate(0, 64), user_event(&session));
                set_arg(&kernel, 0, *buffer);
                let event =
                    event_of(|event| session.try_launch(&kernel, &[16], &[], &[*gate], event));
                ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
                assert_eq!(wait(&event), CL_SUCCESS);
            }
            kibibytes("RssAnon")
        };
        let sizes = [(); 4].map(|()| burst());
        // A leak shows in every burst; a late compilation or a new thread in only one.
        assert!(sizes.windows(2).any(|pair| pair[1] < pair[0] + 100), "{sizes:?} KiB");
    });
}

#[test]
fn lack_of_memory_or_of_threads_is_an_error() {
    isolated(DEFAULTS, || {
        let session = session();
        let buffer = session.allocate(0, 4 << 20);
        let large_fill = || fill(&session, &buffer, &[9], 0..4 << 20, &[], null_mut());
        limit_address_space(Some(4 << 20));
        let refused = create!(clCreateBuffer(*session.context, 0, 100 << 20, null_mut()));
        let codes = (refused, large_fill());
        limit_address_space(None);
        assert_eq!(codes, (Err(CL_MEM_OBJECT_ALLOCATION_FAILURE), CL_OUT_OF_RESOURCES));
        assert_eq!(large_fill(), CL_SUCCESS);
        assert!(session.download::<u8>(&buffer).iter().all(|&byte| byte == 9));
    });
}

#[test]
fn a_thread_with_a_small_stack_builds_and_launches() {
    isolated(DEFAULTS, || {
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        thread.spawn(|| still_works(&session())).unwrap().join().unwrap();
    });
}
