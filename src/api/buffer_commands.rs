//! Reading, writing, copying, filling and mapping buffers.

use super::prelude::*;
use crate::runtime::bytes::MAX_PATTERN_BYTES;
use crate::runtime::command::Work;
use crate::runtime::transfer::{Extent, Region, Transfer};

/// The region at `origin` from `base`. A pitch of zero leaves no gap.
fn rectangle(
    base: usize,
    origin: In<[usize; 3]>,
    extent: In<Extent>,
    [row_pitch, slice_pitch]: [usize; 2],
) -> Result<Region> {
    let (origin, extent) = (origin.required("an origin")?, extent.required("the region")?);
    ensure!(!extent.contains(&0), InvalidValue, "the region {extent:?} is empty");
    let row = if row_pitch == 0 { extent[0] } else { row_pitch };
    ensure!(row >= extent[0], InvalidValue, "the row pitch {row} is less than the region's width");
    let packed = row.saturating_mul(extent[1]);
    let slice = if slice_pitch == 0 { packed } else { slice_pitch };
    ensure!(
        slice >= packed && slice.is_multiple_of(row),
        InvalidValue,
        "the slice pitch {slice} must be a multiple of the row pitch, and at least {packed}"
    );
    // An address that saturates fails the check of the region's end.
    let offsets = [1, row, slice].into_iter().zip(origin).map(|(step, at)| step.saturating_mul(at));
    Ok(Region { address: offsets.fold(base, usize::saturating_add), extent, pitches: [row, slice] })
}

/// Checks a fill pattern, and that it divides each of `multiples`.
pub fn read_pattern(pattern: &In<u8>, size: usize, multiples: [usize; 2]) -> Result<&[u8]> {
    ensure!(
        size.is_power_of_two() && size <= MAX_PATTERN_BYTES,
        InvalidValue,
        "the pattern has {size} bytes, not a power of two up to {MAX_PATTERN_BYTES}"
    );
    ensure!(
        multiples.iter().all(|bytes| bytes.is_multiple_of(size)),
        InvalidValue,
        "the start and the size must be multiples of the pattern's {size} bytes"
    );
    pattern.bytes(size).ok_or_else(|| error!(InvalidValue, "the pattern is null"))
}

/// `clEnqueueReadBuffer` and `clEnqueueWriteBuffer`.
pub fn exchange_range<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Address,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    let buffer = enqueue.buffer(buffer)?;
    let inside = buffer.locate(Region::linear(offset, size))?;
    enqueue.exchange(
        COMMAND,
        &buffer,
        inside,
        Region::linear(host.required("the host pointer")?, size),
    )
}

/// `clEnqueueReadBufferRect` and `clEnqueueWriteBufferRect`.
pub fn exchange_rectangle<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: In<[usize; 3]>,
    host_origin: In<[usize; 3]>,
    extent: In<Extent>,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Address,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    let buffer = enqueue.buffer(buffer)?;
    let inside = buffer.locate(rectangle(0, origin, extent, [row_pitch, slice_pitch])?)?;
    let host = host.required("the host pointer")?;
    let host = rectangle(host, host_origin, extent, [host_row_pitch, host_slice_pitch])?;
    enqueue.exchange(COMMAND, &buffer, inside, host)
}

pub(super) fn copy_range(
    enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
) -> Result {
    let (source, target) = (enqueue.buffer(source)?, enqueue.buffer(target)?);
    let from = source.locate(Region::linear(source_offset, size))?;
    let to = target.locate(Region::linear(target_offset, size))?;
    enqueue.copy(CL_COMMAND_COPY_BUFFER, (&target, to), (&source, from))
}

pub(super) fn copy_rectangle(
    enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: In<[usize; 3]>,
    target_origin: In<[usize; 3]>,
    extent: In<Extent>,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
) -> Result {
    let (source, target) = (enqueue.buffer(source)?, enqueue.buffer(target)?);
    let from = rectangle(0, source_origin, extent, [source_row_pitch, source_slice_pitch])?;
    let to = rectangle(0, target_origin, extent, [target_row_pitch, target_slice_pitch])?;
    let pitches_differ = (0..2).all(|axis| from.pitches[axis] != to.pitches[axis]);
    ensure!(
        !(Arc::ptr_eq(&source, &target) && pitches_differ),
        InvalidValue,
        "a copy within one buffer has different pitches on its two sides"
    );
    let (from, to) = (source.locate(from)?, target.locate(to)?);
    enqueue.copy(CL_COMMAND_COPY_BUFFER_RECT, (&target, to), (&source, from))
}

pub(super) fn fill(
    enqueue: Enqueue,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result {
    let buffer = enqueue.buffer(buffer)?;
    let region = buffer.locate(Region::linear(offset, size))?;
    let fill = Transfer::fill(region, read_pattern(&pattern, pattern_size, [offset, size])?);
    enqueue.submit(CL_COMMAND_FILL_BUFFER, Work::transfer(fill, &[&buffer]))
}

pub fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result<Address> {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    let buffer = enqueue.buffer(buffer)?;
    ensure!(size > 0, InvalidValue, "the size is zero");
    enqueue.map(CL_COMMAND_MAP_BUFFER, &buffer, buffer.locate(Region::linear(offset, size))?, flags)
}
