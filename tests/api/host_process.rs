//! Living inside someone else's process. Each test has a process of its own.

use crate::graphs::{Shared, check_graph};
use crate::prelude::*;
use std::ffi::{CStr, CString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Leaves room for `bytes` more of address space, or lifts the limit.
fn limit_address_space(bytes: Option<u64>) {
    let soft = bytes.map_or(libc::RLIM_INFINITY, |bytes| (kibibytes("VmSize") << 10) + bytes);
    set_limit(libc::RLIMIT_AS, soft);
}

/// Starts `body` in a forked child, and gives what waits for it to succeed.
fn start_child<F: FnOnce()>(body: F) -> impl FnOnce() + use<F> {
    // SAFETY: the child only uses the driver and then exits.
    let child = unsafe { libc::fork() };
    if child == 0 {
        extend_deadline();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
        std::process::exit(outcome.is_err().into());
    }
    move || {
        let mut status = -1;
        // SAFETY: writes one integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
    }
}

fn in_child(body: impl FnOnce()) {
    start_child(body)();
}

#[test]
fn a_fork_may_meet_the_first_use_of_anything() {
    let round = || {
        let (_, start) = (platform(), std::sync::Barrier::new(2));
        on_threads(2, |thread| {
            start.wait();
            let work = || still_works(&session());
            match thread {
                0 => [(); 12].map(|()| start_child(work)).into_iter().for_each(|join| join()),
                _ => work(),
            }
        });
    };
    isolated(&[&[("SANDHILL_LOG", "1")]], || (0..20).for_each(|_| in_child(round)));
}

#[test]
fn a_child_works_whatever_other_threads_were_doing_at_the_fork() {
    isolated(&[&[("SANDHILL_THREADS", "4")]], || {
        let (shared, is_over) = (Shared::new(), AtomicBool::new(false));
        on_threads(3, |thread| match thread {
            0 => {
                (0..20).for_each(|seed| in_child(|| check_graph(&Shared::new(), seed)));
                is_over.store(true, Relaxed);
            }
            1 => (0..).take_while(|_| !is_over.load(Relaxed)).for_each(|_| still_works(&session())),
            _ => (0..)
                .take_while(|_| !is_over.load(Relaxed))
                .for_each(|seed| check_graph(&shared, seed)),
        });
    });
}

#[test]
fn a_forked_child_works_and_sees_inherited_commands_fail() {
    isolated(DEFAULTS, || {
        let parent = session();
        still_works(&parent);
        let gate = user_event(&parent);
        let in_flight = marker(&parent, &[*gate]);
        in_child(|| {
            still_works(&session());
            still_works(&parent);
            assert_eq!(wait(&in_flight), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        });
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

#[test]
fn filling_memory_with_small_objects_ends_in_an_error_and_loses_nothing() {
    isolated(DEFAULTS, || {
        let session = session();
        let (buffer, gate) = (session.upload(&[0u32]), user_event(&session));
        let (kernel, unbuilt) = (affine(&session, &buffer, 1), session.program(AFFINE));
        let launch = || session.try_launch(&kernel, &[1], &[], &[*gate], null_mut());
        assert_eq!(launch(), CL_SUCCESS);
        limit_address_space(Some(1 << 20));
        let launches = 1 + (0..).take_while(|_| launch() == CL_SUCCESS).count();
        let codes = [
            launch(),
            create!(clCreateUserEvent(*session.context)).err().unwrap_or(CL_SUCCESS),
            cl!(clBuildProgram(*unbuilt, 0, null(), null(), None, null_mut())),
        ];
        ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
        ok!(clFinish(*session.queue));
        limit_address_space(None);
        assert_eq!(codes, [CL_OUT_OF_HOST_MEMORY; 3]);
        let expected = (0..launches).fold(0u32, |it, _| it.wrapping_mul(3).wrapping_add(1));
        assert_eq!(session.download::<u32>(&buffer), [expected]);
    });
}

#[test]
fn closing_the_library_leaves_work_in_flight_to_finish() {
    isolated(DEFAULTS, || {
        let session = session();
        let buffer = session.upload(&vec![0u32; 1 << 20]);
        let kernel = affine(&session, &buffer, 1);
        (0..10).for_each(|_| session.launch(&kernel, &[1 << 20], &[]));
        let path = CString::new(driver_path().into_os_string().into_vec()).unwrap();
        // SAFETY: the library is open. The second call closes it as the loader would.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
            assert_eq!([libc::dlclose(library), libc::dlclose(library)], [0; 2]);
        }
        assert!(session.download::<u32>(&buffer).iter().all(|&value| value == 29_524));
    });
}

#[test]
fn threads_keep_to_the_hosts_cpus_and_the_locale_is_left_alone() {
    isolated(&[&[("LC_ALL", "C.UTF-8")]], || {
        // SAFETY: the set is plain data, and holds the CPU that this thread is on.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        let allowed = |task: &Path| {
            let status = fs::read_to_string(task.join("status")).ok()?;
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).map(str::to_owned)
        };
        let ours = allowed("/proc/thread-self".as_ref()).unwrap();
        let shared = Shared::new();
        (0..5).for_each(|seed| check_graph(&shared, seed));
        assert_eq!(
            query!(clGetDeviceInfo(*shared.session.device, CL_DEVICE_MAX_COMPUTE_UNITS) as u32),
            1
        );
        let threads = driver_threads();
        let ids = threads
            .iter()
            .map(|stat| Path::new("/proc/self/task").join(stat.split(' ').next().unwrap()));
        assert!(!threads.is_empty());
        assert!(
            ids.chain(["/proc/thread-self".into()])
                .filter_map(|task| allowed(&task))
                .all(|it| it == ours)
        );
        // SAFETY: this only asks, and gives a string.
        assert_eq!(unsafe { CStr::from_ptr(libc::setlocale(libc::LC_ALL, null())) }, c"C");
    });
}

#[test]
fn another_driver_works_in_the_same_process_and_its_objects_are_refused() {
    isolated(DEFAULTS, || {
        let vendors = Scratch::new();
        fs::copy(driver_path(), vendors.join("other.so")).unwrap();
        for (name, library) in [("a.icd", driver_path()), ("b.icd", vendors.join("other.so"))] {
            fs::write(vendors.join(name), library.into_os_string().into_vec()).unwrap();
        }
        // SAFETY: no other thread of this process reads the environment.
        unsafe { std::env::set_var("OCL_ICD_VENDORS", &*vendors) };
        let mut platforms = [null_mut(); 2];
        ok!(clGetPlatformIDs(2, platforms.as_mut_ptr(), null_mut()));
        let sessions = platforms.map(|platform| Session::open(platform, 0));
        on_threads(2, |at| still_works(&sessions[at]));
        let foreign = sessions[1].allocate(0, 4);
        assert_eq!(
            fill(&sessions[0], &foreign, &[1], 0..4, &[], null_mut()),
            CL_INVALID_MEM_OBJECT
        );
    });
}
