//! What buffers and images share: flags, references, queries, unmapping and migration.

use super::context::{ObjectCallback, bind};
use super::image::object_type;
use super::prelude::*;
use super::properties::Properties;
use super::reply::unknown;
use crate::runtime::command::Work;
use crate::runtime::error::Code;
use crate::runtime::memory::Declaration;
use crate::runtime::process::Process;

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub fn check_flags(flags: cl_mem_flags) -> Result {
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT);
    ensure!(unknown == 0, InvalidValue, "{unknown:#x} is not a memory flag");
    let exclusive = [
        KERNEL_ACCESS,
        HOST_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    let consistent = exclusive.iter().all(|group| (flags & group).count_ones() <= 1);
    ensure!(consistent, InvalidValue, "the memory flags {flags:#x} contradict each other");
    Ok(())
}

/// Checks what every call that creates a memory object takes.
pub fn declare(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
) -> Result<Declaration> {
    let context = context.share()?;
    let property_list = Properties::read(properties, &[], Code::InvalidProperty)?.list;
    check_flags(flags)?;
    Ok(Declaration { context, flags, property_list })
}

pub fn check_host_pointer(flags: cl_mem_flags, host: Address) -> Result {
    let needed = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    ensure!(!needed || !host.is_null(), InvalidHostPtr, "the flags need a host pointer");
    ensure!(needed || host.is_null(), InvalidHostPtr, "the flags allow no host pointer");
    Ok(())
}

/// The flags of a view of `parent`. It may allow less than its parent, but not more.
pub fn inherit_flags(flags: cl_mem_flags, parent: &Memory) -> Result<cl_mem_flags> {
    ensure!(flags & PLACEMENT == 0, InvalidValue, "a view of another object takes no host memory");
    let narrow = |group, widest, narrowest| {
        let (own, inherited) = (flags & group, parent.flags & group);
        ensure!(
            [0, inherited, narrowest].contains(&own) || [0, widest].contains(&inherited),
            InvalidValue,
            "the flags {flags:#x} allow what the parent's flags {:#x} forbid",
            parent.flags
        );
        Ok(if own == 0 { inherited } else { own })
    };
    let kernel = narrow(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)?;
    Ok(kernel | narrow(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)? | parent.flags & PLACEMENT)
}

pub fn clRetainMemObject(memory: Handle<Memory>) -> Result {
    memory.retain()
}

pub fn clReleaseMemObject(memory: Handle<Memory>) -> Result {
    memory.release()
}

pub fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result {
    let object = memory.get()?;
    let callback = bind(callback, memory, data)?;
    Process::current().notifier.start()?;
    object.destructors.push(callback);
    Ok(())
}

pub fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    query: cl_mem_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let memory = memory.get()?;
    let reply = Reply::new(capacity, value, size);
    let is_shared = |address| memory.context.shared_memory.bytes_from(address).is_some();
    match query {
        CL_MEM_TYPE if memory.pipe().is_some() => reply.uint(CL_MEM_OBJECT_PIPE),
        CL_MEM_TYPE => reply
            .uint(memory.image.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |it| object_type(it.kind))),
        CL_MEM_FLAGS => reply.ulong(memory.flags),
        CL_MEM_SIZE => reply.size(memory.size),
        CL_MEM_HOST_PTR => reply.size(memory.host_address().unwrap_or(0)),
        CL_MEM_MAP_COUNT => reply.uint(memory.map_count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => reply.references(&memory),
        CL_MEM_CONTEXT => reply.handle(&memory.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => reply.optional_handle(memory.parent().map(|it| it.0)),
        CL_MEM_OFFSET => reply.size(memory.parent().map_or(0, |it| it.1)),
        CL_MEM_USES_SVM_POINTER => reply.flag(memory.host_address().is_some_and(is_shared)),
        CL_MEM_PROPERTIES => reply.list(&memory.property_list),
        _ => Err(unknown(query)),
    }
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    mapped: Address,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    let memory = enqueue.operand(memory)?;
    // A call that fails leaves the region mapped.
    enqueue.events()?;
    memory.unmap(mapped.0)?;
    enqueue.submit(CL_COMMAND_UNMAP_MEM_OBJECT, Work::holding(&memory))
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, InvalidValue, "{unknown:#x} is not a migration flag");
    Ok(())
}

pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    for object in objects.nonempty_list(count, "the list of memory objects")? {
        enqueue.operand(object)?;
    }
    check_migration_flags(flags)?;
    enqueue.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, Work::nothing())
}
