//! Long use loses nothing and does not grow. `SOAK_SECONDS` makes these the long runs.

use crate::graphs::{Shared, check_graph};
use crate::prelude::*;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

fn soak_time() -> Option<Duration> {
    std::env::var("SOAK_SECONDS").ok().map(|text| Duration::from_secs(text.parse().unwrap()))
}

/// The KiB that the heap has handed out and that are mapped as code, which may not be writable.
fn memory_in_use() -> u64 {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
    let code = maps.lines().filter_map(|line| line.split_once(" r-xp")?.0.split_once('-'));
    let number = |text| u64::from_str_radix(text, 16).unwrap();
    // SAFETY: only reads the allocator's counters.
    let heap = unsafe { libc::mallinfo2() };
    (code.map(|(start, end)| number(end) - number(start)).sum::<u64>()
        + (heap.uordblks + heap.hblkhd) as u64)
        >> 10
}

/// Runs `burst` five times. A leak shows in each; a late compilation or a new thread in only some.
fn assert_steady(mut burst: impl FnMut()) {
    let sizes = [(); 5].map(|()| {
        burst();
        wait_until(|| !driver_threads().iter().any(|stat| stat.contains("(sandhill-tuner")));
        [memory_in_use(), kibibytes("VmSize")]
    });
    eprintln!("KiB in use and mapped: {sizes:?}; resident at the end: {}", kibibytes("VmRSS"));
    for kind in 0..2 {
        assert!(sizes.windows(2).any(|pair| pair[1][kind] < pair[0][kind] + 16), "it grows");
    }
}

fn report(outputs: Vec<std::process::Output>) {
    outputs.iter().for_each(|output| eprint!("{}", String::from_utf8_lossy(&output.stderr)));
}

/// Builds, runs and releases a program that no other call has, with a table and a local array.
fn cycle(session: &Session, number: u32) {
    let source = format!(
        "constant uint table[] = {{ 7, {number}u }};
        kernel void k(global uint *v) {{
            local uint shared[2];
            shared[get_local_id(0)] = table[v[get_local_id(0)]];
            barrier(CLK_LOCAL_MEM_FENCE);
            v[get_local_id(0)] = shared[1 - get_local_id(0)];
        }}"
    );
    assert_eq!(run(session, &source, &[0u32, 1], 2, 2), [number, 7]);
}

#[test]
fn a_million_launches_leave_nothing_behind() {
    report(isolated(DEFAULTS, || {
        let (session, mut expected) = (session(), 0u32);
        let buffer = session.upload(&[expected; 16]);
        let kernel = affine(&session, &buffer, 1);
        assert_steady(|| {
            for _ in 0..200 {
                extend_deadline();
                // Behind a gate, the launches have events and run on a worker.
                let gate = user_event(&session);
                (0..500).for_each(|_| session.launch(&kernel, &[16], &[]));
                marker(&session, &[*gate]);
                (0..500).for_each(|_| session.launch(&kernel, &[16], &[]));
                ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
                session.finish();
                expected = (0..1000).fold(expected, |it, _| it.wrapping_mul(3).wrapping_add(1));
            }
        });
        assert_eq!(session.download::<u32>(&buffer), [expected; 16]);
    }));
}

#[test]
fn contexts_programs_and_their_code_leave_nothing_behind() {
    report(isolated(DEFAULTS, || {
        let (cycles, mut numbers) = (if soak_time().is_some() { 2000 } else { 60 }, 0..);
        assert_steady(|| {
            for number in numbers.by_ref().take(cycles) {
                extend_deadline();
                cycle(&session(), number);
            }
        });
    }));
}

#[test]
fn mixed_work_from_sixteen_threads_loses_nothing() {
    report(isolated(&[&[("SANDHILL_THREADS", "12")]], || {
        let (shared, rounds) = (Shared::new(), AtomicU64::new(0));
        let work_for = |time: Duration| {
            let began = Instant::now();
            on_threads(16, |_| {
                while began.elapsed() < time {
                    let round = rounds.fetch_add(1, Relaxed);
                    match round % 8 {
                        0 => cycle(&shared.session, round as u32),
                        1 => cycle(&session(), round as u32),
                        2 => check_shared_memory(&shared.session, round as u8),
                        _ => check_graph(&shared, round),
                    }
                    extend_deadline();
                }
            });
            shared.session.take_messages();
        };
        match soak_time() {
            Some(time) => assert_steady(|| work_for(time / 5)),
            None => work_for(Duration::from_secs(2)),
        }
        eprintln!("{} rounds of mixed work", rounds.into_inner());
    }));
}

fn check_shared_memory(session: &Session, value: u8) {
    let size = 1 + usize::from(value) * 20_000;
    let (queue, memory) = (session.new_queue(0), cl!(clSVMAlloc(*session.context, 0, size, 0)));
    let mut host = vec![!value; size];
    ok!(clEnqueueSVMMemFill(*queue, memory, pointer(&mut [value]), 1, size, 0, null(), null_mut()));
    ok!(clEnqueueSVMMemcpy(
        *queue,
        CL_TRUE,
        pointer(&mut host),
        memory,
        size,
        0,
        null(),
        null_mut()
    ));
    ok!(clEnqueueSVMFree(
        *queue,
        1,
        [memory].as_mut_ptr(),
        None,
        null_mut(),
        0,
        null(),
        null_mut()
    ));
    assert!(host.iter().all(|&byte| byte == value));
}
