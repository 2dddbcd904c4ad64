//! Events: waiting, queries, callbacks and profiling.

use super::pointers::share_all;
use super::prelude::*;
use super::reply::unknown;

type EventCallback = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);

pub fn clCreateUserEvent(context: Handle<Context>) -> Result<Arc<Event>> {
    Ok(Event::user(context.share()?))
}

pub fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> Result {
    // A thread that this wakes may release the event at once.
    event.share()?.set_user_status(status)
}

pub fn clWaitForEvents(count: cl_uint, events: In<Handle<Event>>) -> Result {
    let events = share_all(events.nonempty_list(count, "the event list")?)?;
    events.iter().try_for_each(|event| events[0].context().check_owns(&**event))?;
    events.iter().for_each(|event| event.wait());
    for (index, event) in events.iter().enumerate() {
        event.queue().inspect(|queue| queue.await_callbacks());
        let status = event.status();
        ensure!(
            status == CL_COMPLETE,
            ExecStatusErrorForEventsInWaitList,
            "event {index} has failed with status {status}"
        );
    }
    Ok(())
}

pub fn clRetainEvent(event: Handle<Event>) -> Result {
    event.retain()
}

pub fn clReleaseEvent(event: Handle<Event>) -> Result {
    event.release()
}

pub fn clGetEventInfo(
    event: Handle<Event>,
    query: cl_event_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let event = event.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_EVENT_COMMAND_QUEUE => reply.optional_handle(event.queue()),
        CL_EVENT_CONTEXT => reply.handle(event.context()),
        CL_EVENT_COMMAND_TYPE => reply.uint(event.command()),
        CL_EVENT_COMMAND_EXECUTION_STATUS => reply.list(&[event.status()]),
        CL_EVENT_REFERENCE_COUNT => reply.references(&event),
        _ => Err(unknown(query)),
    }
}

pub fn clGetEventProfilingInfo(
    event: Handle<Event>,
    query: cl_profiling_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let event = event.get()?;
    let moment = match query {
        CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => 0,
        CL_PROFILING_COMMAND_START => 1,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => 2,
        _ => return Err(unknown(query)),
    };
    Reply::new(capacity, value, size).ulong(event.times()?[moment])
}

pub fn clSetEventCallback(
    event: Handle<Event>,
    threshold: cl_int,
    callback: Option<EventCallback>,
    data: Address,
) -> Result {
    let event = event.share()?;
    let callback = callback.ok_or_else(|| error!(InvalidValue, "the callback is null"))?;
    ensure!(
        matches!(threshold, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        InvalidValue,
        "no callback can be set for status {threshold}"
    );
    let kept = event.clone();
    // SAFETY: the application gave the function for these arguments.
    event.watch(threshold, move |status| unsafe {
        callback(Handle::of(&kept).raw(), status, data.pointer())
    })
}
