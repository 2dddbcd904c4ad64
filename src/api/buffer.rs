//! Creating buffers and sub-buffers.

use super::memory::{check_flags, check_host_pointer, declare, inherit_flags};
use super::prelude::*;
use crate::runtime::device::{BASE_ALIGNMENT, max_allocation_bytes};
use crate::runtime::memory::{Backing, Declaration};
use crate::runtime::storage::Storage;
use crate::runtime::transfer::{Region, Transfer};

pub fn check_size(size: usize) -> Result {
    let limit = max_allocation_bytes();
    ensure!(
        (1..=limit).contains(&(size as u64)),
        InvalidBufferSize,
        "the size is {size}, and must be from 1 to {limit}"
    );
    Ok(())
}

pub fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
) -> Result<Arc<Memory>> {
    clCreateBufferWithProperties(context, In::NULL, flags, size, host)
}

pub fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
) -> Result<Arc<Memory>> {
    let declaration = declare(context, properties, flags)?;
    check_size(size)?;
    check_host_pointer(flags, host)?;
    if !host.is_null()
        && let Some(shared) = declaration.context.shared_memory.bytes_from(host.0)
    {
        ensure!(size <= shared, InvalidBufferSize, "the shared allocation has only {shared} bytes");
    }

    let in_place = flags & CL_MEM_USE_HOST_PTR != 0;
    let backing = if in_place { Backing::Host(host.0) } else { Backing::Own(Storage::new(size)?) };
    let buffer = Memory::new(declaration, backing, size, None);
    if flags & CL_MEM_COPY_HOST_PTR != 0 {
        let [to, from] = [buffer.address, host.0].map(|address| Region::linear(address, size));
        buffer.initialise(Transfer::copy(to, from))?;
    }
    Ok(buffer)
}

pub fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
) -> Result<Arc<Memory>> {
    let parent = buffer.share()?;
    parent.check_is_buffer()?;
    ensure!(parent.parent().is_none(), InvalidMemObject, "the parent is a sub-buffer");
    check_flags(flags)?;
    let flags = inherit_flags(flags, &parent)?;
    ensure!(
        kind == CL_BUFFER_CREATE_TYPE_REGION,
        InvalidValue,
        "{kind:#x} is not a kind of sub-buffer"
    );
    let cl_buffer_region { origin, size } = region.required("the region")?;
    parent.locate(Region::linear(origin, size))?;
    check_size(size)?;
    ensure!(
        origin.is_multiple_of(BASE_ALIGNMENT),
        MisalignedSubBufferOffset,
        "the origin {origin} is not a multiple of {BASE_ALIGNMENT}"
    );
    let declaration =
        Declaration { context: parent.context.clone(), flags, property_list: Vec::new() };
    Ok(Memory::new(declaration, Backing::Parent(parent, origin), size, None))
}
