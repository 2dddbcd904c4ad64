//! Reading, writing, copying, filling and mapping images.

use super::image::image_of;
use super::prelude::*;
use crate::compiler::program::ImageKind;
use crate::exec::FloatMode;
use crate::runtime::command::Work;
use crate::runtime::image::{Layout, has_slices};
use crate::runtime::transfer::{Region, Transfer};

type Pixels = In<[usize; 3]>;

fn locate(memory: &Memory, origin: Pixels, size: Pixels) -> Result<Region> {
    image_of(memory)?.locate(origin.required("an origin")?, size.required("the region")?)
}

/// `clEnqueueReadImage` and `clEnqueueWriteImage`.
pub fn exchange_pixels<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocking: cl_bool,
    origin: Pixels,
    size: Pixels,
    row_pitch: usize,
    slice_pitch: usize,
    host: Address,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    let memory = enqueue.operand(memory)?;
    let (image, inside) = (image_of(&memory)?, locate(&memory, origin, size)?);
    let packed = Layout::packed(image.kind, image.format, size.required("the region")?);
    let layout = packed.with_pitches([row_pitch, slice_pitch]);
    let layout =
        layout.filter(|_| slice_pitch == 0 || has_slices(image.kind)).ok_or_else(|| {
            error!(InvalidValue, "the pitches {row_pitch} and {slice_pitch} do not fit the region")
        })?;
    enqueue.exchange(COMMAND, &memory, inside, layout.at(host.required("the host pointer")?))
}

pub(super) fn copy(
    enqueue: Enqueue,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Pixels,
    target_origin: Pixels,
    size: Pixels,
) -> Result {
    let (source, target) = (enqueue.operand(source)?, enqueue.operand(target)?);
    let same_format = image_of(&source)?.format == image_of(&target)?.format;
    ensure!(same_format, ImageFormatMismatch, "the images have different formats");
    let (from, to) = (locate(&source, source_origin, size)?, locate(&target, target_origin, size)?);
    enqueue.copy(CL_COMMAND_COPY_IMAGE, (&target, to), (&source, from))
}

fn copy_with_buffer(
    enqueue: Enqueue,
    command: cl_command_type,
    (image, origin, size): (Handle<Memory>, Pixels, Pixels),
    (buffer, offset): (Handle<Memory>, usize),
) -> Result {
    let (image, buffer) = (enqueue.operand(image)?, enqueue.buffer(buffer)?);
    let is_its_view = image_of(&image)?.kind == ImageKind::D1Buffer
        && image.parent().is_some_and(|(parent, _)| Arc::ptr_eq(parent, &buffer));
    ensure!(!is_its_view, InvalidMemObject, "the image was created from this very buffer");
    let pixels = locate(&image, origin, size)?;
    let bytes = buffer.locate(Region::packed(offset, pixels.extent))?;
    match command {
        CL_COMMAND_COPY_IMAGE_TO_BUFFER => {
            enqueue.copy(command, (&buffer, bytes), (&image, pixels))
        }
        _ => enqueue.copy(command, (&image, pixels), (&buffer, bytes)),
    }
}

pub(super) fn copy_to_buffer(
    enqueue: Enqueue,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Pixels,
    size: Pixels,
    offset: usize,
) -> Result {
    copy_with_buffer(
        enqueue,
        CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        (image, origin, size),
        (buffer, offset),
    )
}

pub(super) fn copy_from_buffer(
    enqueue: Enqueue,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Pixels,
    size: Pixels,
) -> Result {
    copy_with_buffer(
        enqueue,
        CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        (image, origin, size),
        (buffer, offset),
    )
}

pub(super) fn fill(
    enqueue: Enqueue,
    memory: Handle<Memory>,
    colour: In<[u32; 4]>,
    origin: Pixels,
    size: Pixels,
) -> Result {
    let memory = enqueue.operand(memory)?;
    let region = locate(&memory, origin, size)?;
    let mode = FloatMode::enter();
    let pixel = image_of(&memory)?.format.fill_pixel(colour.required("the colour")?);
    drop(mode);
    enqueue
        .submit(CL_COMMAND_FILL_IMAGE, Work::transfer(Transfer::fill(region, &pixel), &[&memory]))
}

pub fn clEnqueueMapImage(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Pixels,
    size: Pixels,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> Result<Address> {
    let enqueue = Enqueue::new(queue, waits, wait_list, event)?.blocking(blocking);
    let memory = enqueue.operand(memory)?;
    let (image, region) = (image_of(&memory)?, locate(&memory, origin, size)?);
    if has_slices(image.kind) {
        slice_pitch.required("the place for the slice pitch")?;
    }
    row_pitch.required("the place for the row pitch")?.set(image.pitches[0]);
    slice_pitch.set(image.pitches[1]);
    enqueue.map(CL_COMMAND_MAP_IMAGE, &memory, region, flags)
}
