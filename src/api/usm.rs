//! cl_intel_unified_shared_memory. Each kind of allocation is shared virtual memory with a label.

use super::buffer::check_size;
use super::memory::check_migration_flags;
use super::prelude::*;
use super::properties::Properties;
use super::reply::unknown;
use super::svm;
use crate::runtime::command::Work;
use crate::runtime::device::BASE_ALIGNMENT;
use crate::runtime::error::Code;
use crate::runtime::svm::Label;

type Kind = cl_unified_shared_memory_type_intel;

fn allocate(
    kind: Kind,
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Address> {
    let context = context.get()?;
    let has_device = kind == CL_MEM_TYPE_DEVICE_INTEL || !device.is_null();
    let device = has_device.then(|| device.share()).transpose()?;
    device.iter().try_for_each(|device| device.nearest_in(&context.devices).map(drop))?;

    let known = [CL_MEM_ALLOC_FLAGS_INTEL];
    let properties = Properties::read(properties, &known, Code::InvalidProperty)?;
    let flags = properties.get(CL_MEM_ALLOC_FLAGS_INTEL).unwrap_or(0);
    let placement = flags & !CL_MEM_ALLOC_WRITE_COMBINED_INTEL;
    let placements =
        [CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL];
    ensure!(
        placement == 0 || kind == CL_MEM_TYPE_SHARED_INTEL && placements.contains(&placement),
        InvalidProperty,
        "the flags {flags:#x} do not suit this kind of allocation"
    );
    check_size(size)?;
    let alignment = svm::check_alignment(alignment)?;
    ensure!(alignment <= BASE_ALIGNMENT, InvalidValue, "the alignment is over {BASE_ALIGNMENT}");
    let label = Label { kind, flags, device };
    context.shared_memory.allocate(size, alignment, Some(label)).map(Address)
}

pub fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Address> {
    allocate(CL_MEM_TYPE_HOST_INTEL, context, Handle::NULL, properties, size, alignment)
}

/// `clDeviceMemAllocINTEL` and `clSharedMemAllocINTEL`.
pub fn allocate_for_device<const KIND: Kind>(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Address> {
    allocate(KIND, context, device, properties, size, alignment)
}

/// A kernel can reach any address, so every command of the context may be using the memory.
pub fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: Address) -> Result {
    let context = context.get()?;
    if context.shared_memory.bytes_from(pointer.0).is_some() {
        context.queues().iter().for_each(|queue| queue.drain());
    }
    context.shared_memory.free(pointer.0)
}

pub fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    pointer: Address,
    query: cl_mem_info_intel,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let unlabelled = (0..0, Label { kind: CL_MEM_TYPE_UNKNOWN_INTEL, flags: 0, device: None });
    let (bytes, label) = context.get()?.shared_memory.labelled(pointer.0).unwrap_or(unlabelled);
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_MEM_ALLOC_TYPE_INTEL => reply.uint(label.kind),
        CL_MEM_ALLOC_BASE_PTR_INTEL => reply.size(bytes.start),
        CL_MEM_ALLOC_SIZE_INTEL => reply.size(bytes.len()),
        CL_MEM_ALLOC_DEVICE_INTEL => reply.optional_handle(label.device.as_ref()),
        _ if u64::from(query) == CL_MEM_ALLOC_FLAGS_INTEL => reply.ulong(label.flags),
        _ => Err(unknown(query)),
    }
}

pub fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    target: Address,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    enqueue.submit(CL_COMMAND_MEMFILL_INTEL, svm::filling(target, pattern, pattern_size, size)?)
}

/// The fill of the extension's first drafts, which early SYCL runtimes call.
pub fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    target: Address,
    value: cl_int,
    size: usize,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let byte = value as u8;
    // SAFETY: the pattern's one byte outlives the call.
    let pattern = unsafe { In::new(&byte) };
    clEnqueueMemFillINTEL(queue, target, pattern, 1, size, waits, wait_list, event)
}

pub fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    pointer: Address,
    size: usize,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    svm::range(pointer, size)?;
    check_migration_flags(flags)?;
    enqueue.submit(CL_COMMAND_MIGRATEMEM_INTEL, Work::nothing())
}

pub fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    pointer: Address,
    size: usize,
    advice: cl_mem_advice_intel,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    svm::range(pointer, size)?;
    ensure!(advice == 0, InvalidValue, "{advice:#x} is not a kind of advice");
    enqueue.submit(CL_COMMAND_MEMADVISE_INTEL, Work::nothing())
}
