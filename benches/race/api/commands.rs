//! Events, callbacks, graphs, deep queues, command buffers and `printf`.

use super::Step;
use crate::common::session::{Owned, Session, event_of, first_platform, kernel_of, list, set_arg};
use crate::subject::COUNT;
use opencl_sys::*;
use std::ffi::c_void;
use std::fs::File;
use std::io::Seek;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

const LAUNCHES: usize = 100;

/// A kernel that adds one to each word of its own buffer, and how often it should have.
struct Counter {
    kernel: Owned,
    buffer: Owned,
    items: usize,
    expected: AtomicU32,
}

impl Counter {
    fn several(session: &Session, count: usize, items: usize) -> Vec<Self> {
        let program = session.build(COUNT, "").unwrap();
        let make = |_| {
            let (kernel, buffer) =
                (kernel_of(&program, "count"), session.upload(&vec![0u32; items]));
            set_arg(&kernel, 0, *buffer);
            Self { kernel, buffer, items, expected: 0.into() }
        };
        (0..count).map(make).collect()
    }

    fn new(session: &Session, items: usize) -> Self {
        Self::several(session, 1, items).remove(0)
    }

    fn launch(&self, queue: &Owned, after: &[cl_event], event: *mut cl_event) -> cl_int {
        self.expected.fetch_add(1, Relaxed);
        let (kernel, waits) = (*self.kernel, after.len() as u32);
        cl!(clEnqueueNDRangeKernel(
            **queue,
            kernel,
            1,
            null(),
            &self.items,
            &64,
            waits,
            list(after),
            event
        ))
    }

    fn launch_many(&self, queue: &Owned, count: usize) {
        (0..count).for_each(|_| assert_eq!(self.launch(queue, &[], null_mut()), CL_SUCCESS));
    }

    fn check(&self, session: &Session, checks: bool) {
        let is_right = |count: &u32| *count == self.expected.load(Relaxed);
        assert!(!checks || session.download(&self.buffer).iter().all(is_right), "a wrong count");
    }
}

fn gate(session: &Session) -> Owned {
    Owned::event(create!(clCreateUserEvent(*session.context)).unwrap())
}

pub fn create_context(_: Rc<Session>, _: usize) -> Step {
    Box::new(|_| Session::open(first_platform(), 0).finish())
}

pub fn user_event(session: Rc<Session>, _: usize) -> Step {
    let counter = Counter::new(&session, 64);
    Box::new(move |checks| {
        let gate = gate(&session);
        let event = event_of(|event| counter.launch(&session.queue, &[*gate], event));
        ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
        ok!(clWaitForEvents(1, &*event));
        counter.check(&session, checks);
    })
}

/// Launches with a callback each, until all of those have run.
pub fn callbacks(session: Rc<Session>, launches: usize) -> Step {
    static OWED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn callback(_: cl_event, _: cl_int, _: *mut c_void) {
        OWED.fetch_sub(1, Relaxed);
    }
    let counter = Counter::new(&session, 64);
    Box::new(move |checks| {
        OWED.store(launches, Relaxed);
        for _ in 0..launches {
            let event = event_of(|event| counter.launch(&session.queue, &[], event));
            ok!(clSetEventCallback(*event, CL_COMPLETE, Some(callback), null_mut()));
        }
        session.finish();
        while OWED.load(Relaxed) > 0 {
            std::thread::yield_now();
        }
        counter.check(&session, checks);
    })
}

/// Sixteen layers of four launches, each of which waits for two of the layer before.
pub fn graph(session: Rc<Session>, items: usize) -> Step {
    let counters = Counter::several(&session, 4, items);
    let queue = session.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    Box::new(move |checks| {
        let mut layer = Vec::<Owned>::new();
        for _ in 0..16 {
            let launch = |(at, counter): (usize, &Counter)| {
                let after: Vec<_> = layer.iter().cycle().skip(at).take(2).map(|it| **it).collect();
                event_of(|event| counter.launch(&queue, &after, event))
            };
            layer = counters.iter().enumerate().map(launch).collect();
        }
        ok!(clFinish(*queue));
        counters.iter().for_each(|counter| counter.check(&session, checks));
    })
}

/// Each thread makes a thousand launches on a queue of its own.
pub fn threads(session: Rc<Session>, threads: usize) -> Step {
    let counters = Counter::several(&session, threads, 64);
    let queues: Vec<_> = (0..threads).map(|_| session.new_queue(0)).collect();
    Box::new(move |checks| {
        std::thread::scope(|scope| {
            for (counter, queue) in counters.iter().zip(&queues) {
                scope.spawn(move || {
                    counter.launch_many(queue, 1000);
                    ok!(clFinish(**queue));
                });
            }
        });
        counters.iter().for_each(|counter| counter.check(&session, checks));
    })
}

/// A replay of `LAUNCHES` launches.
pub fn replay(session: Rc<Session>, items: usize) -> Step {
    let (counter, commands) = (Counter::new(&session, items), session.command_buffer());
    for _ in 0..LAUNCHES {
        let code = ext!(clCommandNDRangeKernelKHR_t(
            *commands,
            null_mut(),
            null(),
            *counter.kernel,
            1,
            null(),
            &items,
            &64,
            0,
            null(),
            null_mut(),
            null_mut()
        ));
        assert_eq!(code, CL_SUCCESS);
    }
    assert_eq!(ext!(clFinalizeCommandBufferKHR_t(*commands)), CL_SUCCESS);
    Box::new(move |checks| {
        let code =
            ext!(clEnqueueCommandBufferKHR_t(0, null_mut(), *commands, 0, null(), null_mut()));
        assert_eq!(code, CL_SUCCESS);
        session.finish();
        counter.expected.fetch_add(LAUNCHES as u32, Relaxed);
        counter.check(&session, checks);
    })
}

/// Launches that all wait for a user event. Out of order, each has a marker of all before it.
pub fn deep_queue<const OUT_OF_ORDER: bool>(session: Rc<Session>, depth: usize) -> Step {
    let counter = Counter::new(&session, 64);
    let queue =
        session.new_queue(if OUT_OF_ORDER { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 });
    Box::new(move |checks| {
        let gate = gate(&session);
        let mut last = event_of(|event| counter.launch(&queue, &[*gate], event));
        if OUT_OF_ORDER {
            for _ in 1..depth {
                last = event_of(|event| counter.launch(&queue, &[*last], event));
                ok!(clEnqueueMarkerWithWaitList(*queue, 0, null(), null_mut()));
            }
        } else {
            counter.launch_many(&queue, depth - 1);
        }
        ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
        ok!(clFinish(*queue));
        counter.check(&session, checks);
    })
}

/// Groups with a barrier, which cannot be merged.
pub fn many_groups(session: Rc<Session>, groups: usize) -> Step {
    let source = "kernel void k(global uint *out) {
        local uint shared[8];
        shared[get_local_id(0)] = get_group_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) out[get_group_id(0)] = shared[7];
    }";
    let (kernel, out) = (session.kernel(source, "k"), session.allocate(0, 4 * groups));
    set_arg(&kernel, 0, *out);
    Box::new(move |checks| {
        session.launch(&kernel, &[8 * groups], &[8]);
        session.finish();
        assert!(!checks || session.download::<u32>(&out).into_iter().eq(0..groups as u32));
    })
}

/// Each work-item prints a line of twenty bytes. Standard output becomes a file in memory.
pub fn print(session: Rc<Session>, items: usize) -> Step {
    let source = r#"kernel void k() { printf("item %6d: %6.2f\n", (int)get_global_id(0), 1.5f); }"#;
    let kernel = session.kernel(source, "k");
    // SAFETY: the descriptor is new, and a worker has no other use for its standard output.
    let mut output = unsafe {
        let descriptor = libc::memfd_create(c"printed".as_ptr(), 0);
        assert_eq!(libc::dup2(descriptor, libc::STDOUT_FILENO), libc::STDOUT_FILENO);
        File::from_raw_fd(descriptor)
    };
    Box::new(move |_| {
        session.launch(&kernel, &[items], &[]);
        session.finish();
        // SAFETY: null stands for all streams. Intel's runtime leaves its text in their buffers.
        unsafe { libc::fflush(null_mut()) };
        assert_eq!(output.stream_position().unwrap(), 20 * items as u64, "the bytes printed");
        output.rewind().unwrap();
    })
}
