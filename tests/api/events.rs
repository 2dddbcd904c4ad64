//! The order of commands, failures, callbacks and profiling.

use crate::prelude::*;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

fn set_byte(session: &Session, buffer: &Owned, value: u8, after: &[cl_event]) -> Owned {
    event_of(|event| fill(session, buffer, &[value], 0..1, after, event))
}

#[test]
fn an_in_order_queue_waits_for_its_first_command() {
    let session = session();
    let (buffer, gate) = (session.upload(&[0u8]), user_event(&session));
    let first = set_byte(&session, &buffer, 1, &[*gate]);
    let second = set_byte(&session, &buffer, 2, &[]);
    assert_eq!([status(&first), status(&second)], [CL_SUBMITTED; 2]);
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    assert_eq!(session.download::<u8>(&buffer), [2]);
    assert_eq!(cl!(clSetUserEventStatus(*gate, CL_COMPLETE)), CL_INVALID_OPERATION);
    assert_eq!(cl!(clSetUserEventStatus(*first, CL_COMPLETE)), CL_INVALID_EVENT);
}

#[test]
fn out_of_order_commands_pass_markers_but_not_barriers() {
    let session = session_with(OUT_OF_ORDER);
    let (buffer, gate) = (session.upload(&[0u8]), user_event(&session));
    let _held = set_byte(&session, &buffer, 1, &[*gate]);
    let all_so_far = marker(&session, &[]);
    assert_eq!(wait(&set_byte(&session, &buffer, 2, &[])), CL_SUCCESS);
    ok!(clEnqueueBarrier(*session.queue));
    let last = set_byte(&session, &buffer, 3, &[]);
    assert_eq!([status(&all_so_far), status(&last)], [CL_SUBMITTED; 2]);
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    session.finish();
    assert_eq!((status(&all_so_far), session.download::<u8>(&buffer)), (CL_COMPLETE, vec![3]));
}

#[test]
fn a_failed_event_terminates_its_dependants_and_spares_the_queue() {
    let session = session();
    let (buffer, gate, late) = (session.upload(&[0u8]), user_event(&session), user_event(&session));
    let doomed = set_byte(&session, &buffer, 1, &[*gate, *late]);
    let follower = set_byte(&session, &buffer, 2, &[]);
    let (sender, called) = channel();
    on_status(&follower, CL_COMPLETE, move |status| sender.send(status).unwrap());
    ok!(clSetUserEventStatus(*gate, -77));
    assert!(called.recv_timeout(PATIENCE).unwrap() < 0);
    assert_eq!(wait(&doomed), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert!(status(&set_byte(&session, &buffer, 3, &[*gate])) < 0);
    ok!(clSetUserEventStatus(*late, CL_COMPLETE));
    assert_eq!((status(&gate), session.download::<u8>(&buffer)), (-77, vec![0]));
}

#[test]
fn a_user_event_lives_while_commands_wait_for_it() {
    let session = session();
    let gate = user_event(&session);
    let (held, released) = (marker(&session, &[*gate]), *gate);
    drop(gate);
    assert_eq!(status(&held), CL_SUBMITTED);
    ok!(clSetUserEventStatus(released, CL_COMPLETE));
    assert_eq!(wait(&held), CL_SUCCESS);
}

#[test]
fn callbacks_come_in_order_with_no_thread_waiting() {
    let session = session();
    let (buffer, gate) = (session.allocate(0, 1), user_event(&session));
    let event = set_byte(&session, &buffer, 1, &[*gate]);
    let (sender, called) = channel();
    for threshold in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        let sender = sender.clone();
        on_status(&event, threshold, move |status| sender.send(status).unwrap());
    }
    drop(event);
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    let statuses = [(); 3].map(|()| called.recv_timeout(PATIENCE).unwrap());
    assert_eq!(statuses, [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn a_callback_may_enqueue_wait_and_set_the_next_callback() {
    fn step(session: Arc<Session>, left: u32, done: Sender<()>) {
        if left == 0 {
            return done.send(()).unwrap();
        }
        let event = marker(&session, &[]);
        session.finish();
        on_status(&event, CL_COMPLETE, move |_| step(session, left - 1, done));
    }
    let (done, ended) = channel();
    step(Arc::new(session()), 50_000, done);
    ended.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn long_chains_end_on_a_small_stack() {
    let run = |outcome| {
        let session = session();
        let gate = user_event(&session);
        let mut last = marker(&session, &[*gate]);
        for _ in 0..100_000 {
            last = marker(&session, &[*last]);
        }
        ok!(clSetUserEventStatus(*gate, outcome));
        wait(&last)
    };
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    let codes = thread.spawn(move || [CL_COMPLETE, -1].map(run)).unwrap().join().unwrap();
    assert_eq!(codes, [CL_SUCCESS, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
}

#[test]
fn profiling_times_rise_within_the_hosts_clock() {
    let session = session_with(CL_QUEUE_PROFILING_ENABLE);
    let clock = || {
        let mut time = 0;
        ok!(clGetHostTimer(*session.device, &mut time));
        time
    };
    for size in [16, 8 << 20] {
        let (buffer, before) = (session.allocate(0, size), clock());
        let event = event_of(|event| fill(&session, &buffer, &[1], 0..size, &[], event));
        session.finish();
        let moments = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
        let times = moments.map(|moment| query!(clGetEventProfilingInfo(*event, moment) as u64));
        assert!([before].into_iter().chain(times).chain([clock()]).is_sorted());
    }
    let unprofiled = marker(&crate::common::session(), &[]);
    let answer: Result<Vec<u64>, _> =
        query_list!(clGetEventProfilingInfo(*unprofiled, CL_PROFILING_COMMAND_END));
    assert_eq!(answer, Err(CL_PROFILING_INFO_NOT_AVAILABLE));
}

#[test]
fn bad_wait_lists_are_refused() {
    let (session, other) = (session(), session());
    let enqueue = |count, events| {
        cl!(clEnqueueBarrierWithWaitList(*session.queue, count, events, null_mut()))
    };
    assert_eq!(enqueue(1, null()), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(enqueue(0, &*user_event(&session)), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(enqueue(1, &*session.queue), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(enqueue(1, &*user_event(&other)), CL_INVALID_CONTEXT);
}
