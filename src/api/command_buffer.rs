//! cl_khr_command_buffer: the buffers themselves. The commands that they take are in `recordable`.

use super::prelude::*;
use super::properties::Properties;
use super::reply::unknown;
use crate::runtime::command_buffer::CommandBuffer;
use crate::runtime::error::Code;

fn only_queue(count: cl_uint, queues: In<Handle<Queue>>) -> Result<Handle<Queue>> {
    ensure!(count == 1, InvalidValue, "a command buffer has one queue, not {count}");
    queues.required("the list of queues")
}

pub fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: In<Handle<Queue>>,
    properties: In<cl_command_buffer_properties_khr>,
) -> Result<Arc<CommandBuffer>> {
    let queue = only_queue(count, queues)?.share()?;
    let known = [CL_COMMAND_BUFFER_FLAGS_KHR];
    let properties = Properties::read(properties, &known, Code::InvalidValue)?;
    let flags = properties.get(CL_COMMAND_BUFFER_FLAGS_KHR).unwrap_or(0);
    let of_other_extensions = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR
        | CL_COMMAND_BUFFER_MUTABLE_KHR
        | CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR;
    ensure!(flags & !of_other_extensions == 0, InvalidValue, "the flags {flags:#x} are unknown");
    ensure!(flags == 0, InvalidProperty, "the device does not support the flags {flags:#x}");
    Ok(CommandBuffer::new(queue, properties.list))
}

pub fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result {
    buffer.retain()
}

pub fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result {
    buffer.release()
}

pub fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result {
    buffer.get()?.finalise()
}

pub fn clEnqueueCommandBufferKHR(
    count: cl_uint,
    queues: In<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let buffer = buffer.get()?;
    let is_default = count == 0 && queues.is_null();
    let queue = if is_default { Handle::of(&buffer.queue) } else { only_queue(count, queues)? };
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    buffer.queue.context.check_owns(&**enqueue.queue)?;
    let same_device = Arc::ptr_eq(&enqueue.queue.device, &buffer.queue.device);
    ensure!(same_device, InvalidDevice, "the commands were recorded for another device");
    enqueue.submit(CL_COMMAND_COMMAND_BUFFER_KHR, buffer.replay()?)
}

pub fn clGetCommandBufferInfoKHR(
    buffer: Handle<CommandBuffer>,
    query: cl_command_buffer_info_khr,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let buffer = buffer.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_COMMAND_BUFFER_QUEUES_KHR => reply.handle(&buffer.queue),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => reply.uint(1),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => reply.references(&buffer),
        CL_COMMAND_BUFFER_STATE_KHR if buffer.is_finalised() => {
            reply.uint(CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR)
        }
        CL_COMMAND_BUFFER_STATE_KHR => reply.uint(CL_COMMAND_BUFFER_STATE_RECORDING_KHR),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => reply.list(&buffer.property_list),
        CL_COMMAND_BUFFER_CONTEXT_KHR => reply.handle(&buffer.queue.context),
        _ => Err(unknown(query)),
    }
}
