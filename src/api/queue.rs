//! Command queues, and the commands that only order others.

use super::pointers::share_all;
use super::prelude::*;
use super::properties::Properties;
use super::recordable::clEnqueueBarrierWithWaitList;
use super::reply::unknown;
use crate::runtime::command::Work;
use crate::runtime::error::Code;

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn check_properties(properties: cl_command_queue_properties) -> Result {
    // A default queue is on the device, and one on the device is out of order.
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let optional = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE_DEFAULT;
    ensure!(
        properties & !optional != on_device,
        InvalidQueueProperties,
        "the device has no queues of its own"
    );
    ensure!(
        properties & !QUEUE_PROPERTIES == 0,
        InvalidValue,
        "{properties:#x} is not a valid set of queue properties"
    );
    Ok(())
}

fn create(
    context: Arc<Context>,
    device: Handle<Device>,
    properties: cl_command_queue_properties,
    list: Vec<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let device = device.share()?;
    device.nearest_in(&context.devices)?;
    check_properties(properties)?;
    let queue = Queue::new(context, device, properties, list);
    queue.context.add_queue(&queue);
    Ok(queue)
}

pub fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: cl_command_queue_properties,
) -> Result<Arc<Queue>> {
    create(context.share()?, device, properties, Vec::new())
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    list: In<cl_queue_properties>,
) -> Result<Arc<Queue>> {
    let context = context.share()?;
    let known = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from);
    let properties = Properties::read(list, &known, Code::InvalidValue)?;
    let sized = properties.get(CL_QUEUE_SIZE).is_some();
    let queue =
        create(context, device, properties.get(CL_QUEUE_PROPERTIES).unwrap_or(0), properties.list)?;
    ensure!(!sized, InvalidValue, "only a queue on the device has a size");
    Ok(queue)
}

pub fn clRetainCommandQueue(queue: Handle<Queue>) -> Result {
    queue.retain()
}

pub fn clReleaseCommandQueue(queue: Handle<Queue>) -> Result {
    queue.release()
}

pub fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    query: cl_command_queue_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let queue = queue.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_QUEUE_CONTEXT => reply.handle(&queue.context),
        CL_QUEUE_DEVICE => reply.handle(&queue.device),
        CL_QUEUE_REFERENCE_COUNT => reply.references(&queue),
        CL_QUEUE_PROPERTIES => reply.ulong(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => reply.list(&queue.property_list),
        CL_QUEUE_DEVICE_DEFAULT => reply.optional_handle::<Queue>(None),
        CL_QUEUE_SIZE => Err(error!(InvalidCommandQueue, "only a queue on the device has a size")),
        _ => Err(unknown(query)),
    }
}

pub fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    before: Out<cl_command_queue_properties>,
) -> Result {
    let queue = queue.get()?;
    check_properties(properties)?;
    before.set(queue.set_properties(properties, enable != CL_FALSE));
    Ok(())
}

/// Commands start without it.
pub fn clFlush(queue: Handle<Queue>) -> Result {
    queue.get().map(drop)
}

pub fn clFinish(queue: Handle<Queue>) -> Result {
    queue.share()?.finish()
}

pub fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    Enqueue::new(queue, waits, wait_list, event)?.submit(CL_COMMAND_MARKER, Work::nothing())
}

pub(super) fn barrier(enqueue: Enqueue) -> Result {
    enqueue.submit(CL_COMMAND_BARRIER, Work::nothing())
}

pub fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> Result {
    queue.get()?;
    clEnqueueMarkerWithWaitList(queue, 0, In::NULL, event.required("event")?)
}

pub fn clEnqueueBarrier(queue: Handle<Queue>) -> Result {
    clEnqueueBarrierWithWaitList(queue, 0, In::NULL, Out::NULL)
}

pub fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: cl_uint,
    events: In<Handle<Event>>,
) -> Result {
    queue.get()?;
    share_all(events.nonempty_list(count, "the event list")?)?;
    clEnqueueBarrierWithWaitList(queue, count, events, Out::NULL)
}
