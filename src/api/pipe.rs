//! Creating pipes, and their queries.

use super::memory::declare;
use super::optional_info::MAX_PIPE_PACKET_BYTES;
use super::prelude::*;
use super::reply::unknown;
use crate::runtime::device::max_allocation_bytes;
use crate::runtime::memory::Backing;
use crate::runtime::pipe::Pipe;

/// The only flags that a pipe may have, and those that it has by default.
const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;

pub fn pipe_of(memory: &Memory) -> Result<&Pipe> {
    memory.pipe().ok_or_else(|| error!(InvalidMemObject, "the memory object is not a pipe"))
}

pub fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_size: cl_uint,
    packets: cl_uint,
    properties: Address,
) -> Result<Arc<Memory>> {
    let declaration = declare(context, In::NULL, if flags == 0 { FLAGS } else { flags })?;
    ensure!(
        flags & !FLAGS == 0,
        InvalidValue,
        "a pipe cannot have the flags {:#x}",
        flags & !FLAGS
    );
    ensure!(properties.is_null(), InvalidValue, "a pipe takes no properties");
    ensure!(
        (1..=MAX_PIPE_PACKET_BYTES).contains(&packet_size),
        InvalidPipeSize,
        "a packet has {packet_size} bytes, and must have from 1 to {MAX_PIPE_PACKET_BYTES}"
    );
    ensure!(packets > 0, InvalidPipeSize, "the pipe has room for no packet");
    let (size, limit) = (u64::from(packet_size) * u64::from(packets), max_allocation_bytes());
    ensure!(
        size <= limit,
        MemObjectAllocationFailure,
        "the pipe needs {size} bytes, and the limit is {limit}"
    );
    let backing = Backing::Pipe(Box::new(Pipe::new(packet_size, packets)?));
    Ok(Memory::new(declaration, backing, size as usize, None))
}

pub fn clGetPipeInfo(
    memory: Handle<Memory>,
    query: cl_pipe_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let memory = memory.get()?;
    let (pipe, reply) = (pipe_of(&memory)?, Reply::new(capacity, value, size));
    match query {
        CL_PIPE_PACKET_SIZE => reply.uint(pipe.packet_size),
        CL_PIPE_MAX_PACKETS => reply.uint(pipe.capacity),
        CL_PIPE_PROPERTIES => reply.list(&memory.property_list),
        _ => Err(unknown(query)),
    }
}
