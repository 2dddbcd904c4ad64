//! Creating images, and their queries.

use super::memory::{check_flags, check_host_pointer, declare, inherit_flags};
use super::prelude::*;
use super::reply::{enumerate, unknown};
use crate::compiler::image::Format;
use crate::compiler::program::ImageKind;
use crate::runtime::device::max_allocation_bytes;
use crate::runtime::error::{Code, Error};
use crate::runtime::image::{Image, Layout, max_extent};
use crate::runtime::memory::{Backing, Declaration};
use crate::runtime::storage::Storage;
use crate::runtime::transfer::Transfer;

/// `cl_image_desc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    object_type: cl_mem_object_type,
    size: [usize; 3],
    layers: usize,
    pitches: [usize; 2],
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Memory>,
}

const KINDS: [(cl_mem_object_type, ImageKind); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::D1),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::D1Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::D1Array),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::D3),
];

pub fn object_type(kind: ImageKind) -> cl_mem_object_type {
    KINDS.iter().find(|row| row.1 == kind).map_or(0, |row| row.0)
}

fn kind_of(object_type: cl_mem_object_type, invalid: Code) -> Result<ImageKind> {
    let kind = KINDS.iter().find(|row| row.0 == object_type).map(|row| row.1);
    kind.ok_or_else(|| Error::new(invalid, format_args!("{object_type:#x} is not an image type")))
}

pub fn image_of(memory: &Memory) -> Result<&Image> {
    memory
        .image
        .as_ref()
        .ok_or_else(|| error!(InvalidMemObject, "the memory object is not an image"))
}

fn to_c(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order().id,
        image_channel_data_type: format.channel().id,
    }
}

fn read_format(format: In<cl_image_format>) -> Result<Format> {
    let format = format
        .optional()
        .ok_or_else(|| error!(InvalidImageFormatDescriptor, "the format is null"))?;
    let (order, channel) = (format.image_channel_order, format.image_channel_data_type);
    Format::new(order, channel).ok_or_else(|| {
        let packed =
            matches!(channel, CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010);
        let exists = match order {
            _ if order == CL_RGB || order == CL_RGBx => packed,
            CL_INTENSITY | CL_LUMINANCE => false,
            _ if channel == CL_UNORM_INT_101010_2 => order == CL_RGBA,
            _ => {
                (CL_R..=CL_ABGR).contains(&order)
                    && (CL_SNORM_INT8..=CL_FLOAT).contains(&channel)
                    && !packed
            }
        };
        let code =
            if exists { Code::ImageFormatNotSupported } else { Code::InvalidImageFormatDescriptor };
        Error::new(code, format_args!("no format has order {order:#x} and type {channel:#x} here"))
    })
}

impl Description {
    fn plain(object_type: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> Self {
        Self {
            object_type,
            size,
            layers: 0,
            pitches,
            mip_levels: 0,
            samples: 0,
            parent: Handle::NULL,
        }
    }

    fn packed_layout(&self, format: Format) -> Result<Layout> {
        let kind = kind_of(self.object_type, Code::InvalidImageDescriptor)?;
        ensure!(
            self.mip_levels == 0 && self.samples == 0,
            InvalidImageDescriptor,
            "the numbers of mip levels and samples must be zero"
        );
        let [width, height, _] = self.size;
        let extent = match kind {
            ImageKind::D1 | ImageKind::D1Buffer => [width, 1, 1],
            ImageKind::D1Array => [width, self.layers, 1],
            ImageKind::D2 => [width, height, 1],
            ImageKind::D2Array => [width, height, self.layers],
            ImageKind::D3 => self.size,
        };
        let limit = max_extent(kind);
        let fits = (0..3).all(|axis| (1..=limit[axis]).contains(&extent[axis]));
        ensure!(fits, InvalidImageSize, "the size {extent:?} is empty or beyond {limit:?}");
        Ok(Layout::packed(kind, format, extent))
    }

    /// The layout of the memory that the image is made from, if `has_memory`.
    fn given_layout(&self, packed: Layout, has_memory: bool, invalid: Code) -> Result<Layout> {
        let whole = |layout: &Layout| {
            let [row, slice] = layout.pitches();
            row.is_multiple_of(layout.format.element_size()) && slice.is_multiple_of(row)
        };
        let layout = packed.with_pitches(self.pitches).filter(whole);
        layout.filter(|_| has_memory || self.pitches == [0; 2]).ok_or_else(|| {
            let fault = if has_memory { "do not fit the size" } else { "need a host pointer" };
            Error::new(invalid, format_args!("the pitches {:?} {fault}", self.pitches))
        })
    }
}

fn assemble(declaration: Declaration, backing: Backing, layout: Layout) -> Arc<Memory> {
    let image = Image::new(layout, backing.address());
    Memory::new(declaration, backing, layout.bytes(), Some(image))
}

/// Pitches that do not fit are the error `bad_pitch`, which the older calls have another code for.
fn create(
    declaration: Declaration,
    format: Format,
    description: Description,
    host: Address,
    bad_pitch: Code,
) -> Result<Arc<Memory>> {
    let packed = description.packed_layout(format)?;
    if packed.kind == ImageKind::D1Buffer || !description.parent.is_null() {
        return create_view(declaration, packed, description, host);
    }
    check_host_pointer(declaration.flags, host)?;
    let given = description.given_layout(packed, !host.is_null(), bad_pitch)?;
    if declaration.flags & CL_MEM_USE_HOST_PTR != 0 {
        return Ok(assemble(declaration, Backing::Host(host.0), given));
    }
    let (bytes, limit) = (packed.bytes(), max_allocation_bytes());
    ensure!(
        bytes as u64 <= limit,
        MemObjectAllocationFailure,
        "the image takes {bytes} bytes, and the limit is {limit}"
    );
    let image = assemble(declaration, Backing::Own(Storage::new(bytes)?), packed);
    if !host.is_null() {
        image.initialise(Transfer::copy(packed.at(image.address), given.at(host.0)))?;
    }
    Ok(image)
}

/// An image on the bytes of a buffer, or of another 2D image.
fn create_view(
    mut declaration: Declaration,
    packed: Layout,
    description: Description,
    host: Address,
) -> Result<Arc<Memory>> {
    let parent =
        description.parent.share().ok().filter(|it| declaration.context.check_owns(&**it).is_ok());
    let parent = parent.ok_or_else(|| {
        error!(InvalidImageDescriptor, "the memory object is not one of this context")
    })?;
    declaration.flags = inherit_flags(declaration.flags, &parent)?;
    ensure!(host.is_null(), InvalidHostPtr, "a view of another object takes no host pointer");
    let layout = match (&parent.image, packed.kind) {
        (None, ImageKind::D1Buffer | ImageKind::D2) if parent.pipe().is_none() => {
            description.given_layout(packed, true, Code::InvalidImageFormatDescriptor)?
        }
        (Some(image), ImageKind::D2)
            if (image.kind, image.extent()) == (packed.kind, packed.extent) =>
        {
            ensure!(
                image.format == packed.format,
                InvalidImageFormatDescriptor,
                "the format differs from that of the parent image"
            );
            Description { pitches: image.pitches, ..description }.given_layout(
                packed,
                true,
                Code::InvalidImageDescriptor,
            )?
        }
        _ => {
            return Err(error!(
                InvalidImageDescriptor,
                "no such image can be made from this object"
            ));
        }
    };
    let (bytes, available) = (layout.bytes(), parent.size);
    ensure!(
        bytes <= available,
        InvalidImageSize,
        "the image takes {bytes} bytes of a buffer of {available}"
    );
    Ok(assemble(declaration, Backing::Parent(parent, 0), layout))
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<Description>,
    host: Address,
) -> Result<Arc<Memory>> {
    let (declaration, format) = (declare(context, properties, flags)?, read_format(format)?);
    let description = description
        .optional()
        .ok_or_else(|| error!(InvalidImageDescriptor, "the descriptor is null"))?;
    create(declaration, format, description, host, Code::InvalidImageDescriptor)
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<Description>,
    host: Address,
) -> Result<Arc<Memory>> {
    clCreateImageWithProperties(context, In::NULL, flags, format, description, host)
}

pub fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Address,
) -> Result<Arc<Memory>> {
    let (declaration, format) = (declare(context, In::NULL, flags)?, read_format(format)?);
    let description = Description::plain(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    create(declaration, format, description, host, Code::InvalidImageSize)
}

pub fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Address,
) -> Result<Arc<Memory>> {
    let (declaration, format) = (declare(context, In::NULL, flags)?, read_format(format)?);
    ensure!(depth > 1, InvalidImageSize, "the depth is {depth}, and must be more than 1");
    let description =
        Description::plain(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    create(declaration, format, description, host, Code::InvalidImageSize)
}

pub fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    capacity: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    context.get()?;
    check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    kind_of(object_type, Code::InvalidValue)?;
    enumerate(&Format::all().map(to_c).collect::<Vec<_>>(), capacity, formats, count)
}

pub fn clGetImageInfo(
    memory: Handle<Memory>,
    query: cl_image_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let memory = memory.get()?;
    let image = image_of(&memory)?;
    let [width, second, third] = image.extent();
    let [height, depth, layers] = match image.kind {
        ImageKind::D1 | ImageKind::D1Buffer => [0, 0, 0],
        ImageKind::D1Array => [0, 0, second],
        ImageKind::D2 => [second, 0, 0],
        ImageKind::D2Array => [second, 0, third],
        ImageKind::D3 => [second, third, 0],
    };
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_IMAGE_FORMAT => reply.list(&[to_c(image.format)]),
        CL_IMAGE_ELEMENT_SIZE => reply.size(image.format.element_size()),
        CL_IMAGE_ROW_PITCH => reply.size(image.pitches[0]),
        CL_IMAGE_SLICE_PITCH => reply.size(image.pitches[1]),
        CL_IMAGE_WIDTH => reply.size(width),
        CL_IMAGE_HEIGHT => reply.size(height),
        CL_IMAGE_DEPTH => reply.size(depth),
        CL_IMAGE_ARRAY_SIZE => reply.size(layers),
        CL_IMAGE_BUFFER => {
            reply.optional_handle(memory.parent().map(|it| it.0).filter(|it| it.image.is_none()))
        }
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => reply.uint(0),
        _ => Err(unknown(query)),
    }
}
