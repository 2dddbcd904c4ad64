//! Launching kernels and native functions.

use super::prelude::*;
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::program as compiler;
use crate::runtime::command::{Operands, Work};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{MAX_GROUP_SIZE, NdRange};
use crate::runtime::storage::Storage;

type NativeKernel = unsafe extern "C" fn(*mut c_void);

/// The sizes of a launch as the application gives them.
#[derive(Clone, Copy)]
struct Sizes {
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
}

impl Sizes {
    /// The checked range. Its global size may be zero.
    #[inline]
    fn range(self, kernel: &compiler::Kernel) -> Result<NdRange> {
        let dimensions = self.dimensions;
        ensure!(
            (1..=3).contains(&dimensions),
            InvalidWorkDimension,
            "there are {dimensions} dimensions"
        );
        let read = |sizes: In<usize>, unused| {
            let mut all = [unused; 3];
            all.iter_mut()
                .take(dimensions as usize)
                .zip(sizes.values())
                .for_each(|(to, size)| *to = size);
            (!sizes.is_null()).then_some(all)
        };
        let offset = read(self.offset, 0).unwrap_or_default();
        let global = read(self.global, 1).unwrap_or_default();
        let local = read(self.local, 1)
            .or(kernel.required_size)
            .or_else(|| Some([kernel.required_sub_groups? * usize::from(SUB_GROUP_SIZE), 1, 1]));
        check_range(NdRange { dimensions: dimensions as u8, offset, global, local }, kernel)
    }
}

#[inline]
fn check_range(range: NdRange, kernel: &compiler::Kernel) -> Result<NdRange> {
    let NdRange { offset, global, local, .. } = range;
    let countable = global.into_iter().try_fold(1, usize::checked_mul).is_some();
    ensure!(countable, InvalidGlobalWorkSize, "the global size {global:?} has too many work-items");
    let reachable = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    ensure!(reachable, InvalidGlobalOffset, "the offset {offset:?} makes the global ids overflow");

    let Some(local) = local.filter(|_| !global.contains(&0)) else { return Ok(range) };
    let required = kernel.required_size.unwrap_or(local);
    ensure!(
        local == required,
        InvalidWorkGroupSize,
        "the local size is {local:?}, but the kernel requires {required:?}"
    );
    ensure!(
        local.iter().all(|&size| size <= MAX_GROUP_SIZE),
        InvalidWorkItemSize,
        "the local size {local:?} is more than {MAX_GROUP_SIZE} in one dimension"
    );
    ensure!(
        (1..=MAX_GROUP_SIZE).contains(&local.iter().product::<usize>()),
        InvalidWorkGroupSize,
        "the local size {local:?} must make from 1 to {MAX_GROUP_SIZE} work-items"
    );
    if let Some(required) = kernel.required_sub_groups {
        ensure!(
            local.iter().product::<usize>().div_ceil(SUB_GROUP_SIZE.into()) == required,
            InvalidWorkGroupSize,
            "the local size is {local:?}, but the kernel requires {required} sub-groups"
        );
    }
    ensure!(
        !kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
        InvalidWorkGroupSize,
        "the local size {local:?} does not divide the global size {global:?}"
    );
    Ok(range)
}

#[inline]
fn launch(
    enqueue: Enqueue,
    command: cl_command_type,
    kernel: Handle<Kernel>,
    range: impl FnOnce(&compiler::Kernel) -> Result<NdRange>,
) -> Result {
    let kernel = enqueue.operand(kernel)?;
    let instance = kernel.instance(&enqueue.queue.device)?;
    let range = range(&instance.info)?;
    if range.global.contains(&0) {
        kernel.check_arguments()?;
        return enqueue.submit(command, Work::nothing());
    }
    enqueue.submit(command, kernel.launch(instance, &range)?)
}

#[inline]
pub(super) fn launch_range(
    enqueue: Enqueue,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result {
    let sizes = Sizes { dimensions, offset, global, local };
    launch(enqueue, CL_COMMAND_NDRANGE_KERNEL, kernel, |info| sizes.range(info))
}

pub fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    let single = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    launch(enqueue, CL_COMMAND_TASK, kernel, |info| check_range(single, info))
}

pub fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> Result {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    queue.context.check_owns(&**kernel)?;
    let instance = kernel.instance(&queue.device)?;
    kernel.check_arguments()?;
    let range = Sizes { dimensions, offset, global, local: In::NULL }.range(&instance.info)?;
    ensure!(!range.global.contains(&0), InvalidGlobalWorkSize, "the global size is null or zero");
    let local = range.local.unwrap_or_else(|| instance.code.suggested_local_size(&range));
    suggested.required("the place for the result")?.set_all(&local[..dimensions as usize]);
    Ok(())
}

pub fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<NativeKernel>,
    arguments: In<u8>,
    size: usize,
    count: cl_uint,
    buffers: In<Handle<Memory>>,
    places: In<Address>,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?;
    let function = function.ok_or_else(|| error!(InvalidValue, "the function is null"))?;
    ensure!(
        arguments.is_null() == (size == 0),
        InvalidValue,
        "the arguments and their size {size} disagree"
    );
    let mut bytes = arguments.bytes(size).unwrap_or_default().to_vec();
    let mut operands = Operands::new();
    let places = places.list(count, "the list of places")?;
    for (buffer, place) in buffers.list(count, "the list of buffers")?.zip(places) {
        let slot = bytes
            .get_mut(place.0.wrapping_sub(arguments.address())..)
            .and_then(<[u8]>::first_chunk_mut);
        let slot =
            slot.ok_or_else(|| error!(InvalidValue, "a buffer's place is outside the arguments"))?;
        let buffer = (!buffer.is_null()).then(|| enqueue.buffer(buffer)).transpose()?;
        *slot = buffer.as_ref().map_or(0, |buffer| buffer.address).to_ne_bytes();
        operands.extend(buffer.as_deref().cloned());
    }

    // The function reads its arguments as a struct, so they need the alignment of any member.
    let aligned = Storage::new(size)?;
    // SAFETY: the storage is new, and has room for the bytes.
    unsafe { Out::new(aligned.address() as *mut u8) }.set_all(&bytes);
    let call = move || {
        let arguments = Address(if size == 0 { 0 } else { aligned.address() });
        // SAFETY: the application gave the function for these arguments.
        unsafe { function(arguments.pointer()) }
    };
    enqueue.submit(CL_COMMAND_NATIVE_KERNEL, Work::host(call, operands))
}
