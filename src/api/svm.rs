//! Shared virtual memory. Any address of the host is valid in these calls.

use super::buffer::check_size;
use super::buffer_commands::read_pattern;
use super::enqueue::map_access;
use super::memory::{KERNEL_ACCESS, check_flags, check_migration_flags};
use super::optional_info::svm_capabilities;
use super::prelude::*;
use crate::runtime::command::{Operands, Work};
use crate::runtime::context::report;
use crate::runtime::transfer::{Region, Transfer};

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub fn range(start: Address, size: usize) -> Result<Region> {
    let region = Region::linear(start.required("a pointer")?, size);
    ensure!(region.end().is_some(), InvalidValue, "{size} bytes leave the address space");
    Ok(region)
}

/// Zero stands for any.
pub fn check_alignment(alignment: cl_uint) -> Result<usize> {
    let alignment = alignment.max(1) as usize;
    ensure!(
        alignment.is_power_of_two(),
        InvalidValue,
        "the alignment {alignment} is not a power of two"
    );
    Ok(alignment)
}

pub fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<Address> {
    let context = context.get()?;
    let may_be_atomic = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
        && svm_capabilities() & CL_DEVICE_SVM_ATOMICS != 0;
    let atomics = if may_be_atomic { CL_MEM_SVM_ATOMICS } else { 0 };
    let unsupported = flags & !(KERNEL_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics);
    ensure!(unsupported == 0, InvalidValue, "the flags {unsupported:#x} are not supported");
    check_flags(flags & KERNEL_ACCESS)?;
    check_size(size)?;
    context.shared_memory.allocate(size, check_alignment(alignment)?, None).map(Address)
}

pub fn clSVMFree(context: Handle<Context>, pointer: Address) -> Result {
    context.get()?.shared_memory.free(pointer.0)
}

pub fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: cl_uint,
    pointers: In<Address>,
    callback: Option<FreeCallback>,
    data: Address,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    let mut pointers: Vec<_> = pointers.list(count, "the list of pointers")?.collect();
    let context = enqueue.queue.context.clone();
    let free = move || match callback {
        // SAFETY: the application gave the function for these arguments.
        Some(callback) => unsafe {
            callback(queue.raw(), count, pointers.as_mut_ptr().cast(), data.pointer())
        },
        None => {
            let errors = pointers.iter().filter_map(|it| context.shared_memory.free(it.0).err());
            errors.for_each(|error| report(Some(&context), "clEnqueueSVMFree", &error));
        }
    };
    enqueue.submit(CL_COMMAND_SVM_FREE, Work::host(free, Operands::new()))
}

fn copying(target: Address, source: Address, size: usize) -> Result<Work> {
    let (to, from) = (range(target, size)?, range(source, size)?);
    ensure!(!to.overlaps(&from), MemCopyOverlap, "the source and the destination overlap");
    Ok(Work::transfer(Transfer::copy(to, from), &[]))
}

pub(super) fn copy(enqueue: Enqueue, target: Address, source: Address, size: usize) -> Result {
    enqueue.submit(CL_COMMAND_SVM_MEMCPY, copying(target, source, size)?)
}

/// `clEnqueueSVMMemcpy` and `clEnqueueMemcpyINTEL`.
pub fn enqueue_copy<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    blocking: cl_bool,
    target: Address,
    source: Address,
    size: usize,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    enqueue.submit(COMMAND, copying(target, source, size)?)
}

pub fn filling(target: Address, pattern: In<u8>, pattern_size: usize, size: usize) -> Result<Work> {
    let pattern = read_pattern(&pattern, pattern_size, [target.0, size])?;
    Ok(Work::transfer(Transfer::fill(range(target, size)?, pattern), &[]))
}

pub(super) fn fill(
    enqueue: Enqueue,
    target: Address,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
) -> Result {
    enqueue.submit(CL_COMMAND_SVM_MEMFILL, filling(target, pattern, pattern_size, size)?)
}

pub fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: Address,
    size: usize,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    range(pointer, size)?;
    ensure!(size > 0, InvalidValue, "the size is zero");
    map_access(flags)?;
    enqueue.submit(CL_COMMAND_SVM_MAP, Work::nothing())
}

pub fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    pointer: Address,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    pointer.required("the pointer")?;
    enqueue.submit(CL_COMMAND_SVM_UNMAP, Work::nothing())
}

pub fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    count: cl_uint,
    pointers: In<Address>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    check_migration_flags(flags)?;
    let sizes = sizes.values().chain(std::iter::repeat(0));
    for (pointer, size) in pointers.nonempty_list(count, "the list of pointers")?.zip(sizes) {
        let available =
            enqueue.queue.context.shared_memory.bytes_from(pointer.required("a pointer")?);
        ensure!(
            size <= available.unwrap_or(0),
            InvalidValue,
            "the {size} bytes at {:#x} are not within one allocation",
            pointer.0
        );
    }
    enqueue.submit(CL_COMMAND_SVM_MIGRATE_MEM, Work::nothing())
}
