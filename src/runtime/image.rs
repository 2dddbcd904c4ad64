//! The shape of an image, and where its pixels lie.
//!
//! Every image has three coordinates. The layer of an array is the one after its last, and those
//! that it lacks have an extent of 1.

use super::error::{Result, ensure};
use super::transfer::Region;
use crate::compiler::image::{Descriptor, Format};
use crate::compiler::program::ImageKind;

pub const MAX_2D_SIDE: usize = 32768;
pub const MAX_3D_SIDE: usize = 2048;
pub const MAX_LAYERS: usize = 2048;
pub const MAX_BUFFER_PIXELS: usize = 1 << 27;

pub struct Image {
    pub kind: ImageKind,
    pub format: Format,
    /// The row pitch, and the slice pitch or zero, as the application sees them.
    pub pitches: [usize; 2],
    descriptor: Descriptor,
}

pub fn max_extent(kind: ImageKind) -> [usize; 3] {
    match kind {
        ImageKind::D1 => [MAX_2D_SIDE, 1, 1],
        ImageKind::D1Buffer => [MAX_BUFFER_PIXELS, 1, 1],
        ImageKind::D1Array => [MAX_2D_SIDE, MAX_LAYERS, 1],
        ImageKind::D2 => [MAX_2D_SIDE, MAX_2D_SIDE, 1],
        ImageKind::D2Array => [MAX_2D_SIDE, MAX_2D_SIDE, MAX_LAYERS],
        ImageKind::D3 => [MAX_3D_SIDE; 3],
    }
}

pub fn has_slices(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::D1Array | ImageKind::D2Array | ImageKind::D3)
}

/// Pixels laid out with a row and a slice pitch as the API gives them.
#[derive(Clone, Copy)]
pub struct Layout {
    pub kind: ImageKind,
    pub format: Format,
    pub extent: [usize; 3],
    pitches: [usize; 2],
}

impl Layout {
    pub fn packed(kind: ImageKind, format: Format, extent: [usize; 3]) -> Self {
        let row = extent[0] * format.element_size();
        let rows = if kind == ImageKind::D1Array { 1 } else { extent[1] };
        Self { kind, format, extent, pitches: [row, row * rows] }
    }

    /// A pitch of zero leaves no gap. Gives nothing if a pitch is too small, or absurdly large.
    pub fn with_pitches(self, [row, slice]: [usize; 2]) -> Option<Self> {
        let at_least =
            |pitch, least| if pitch == 0 { Some(least) } else { (pitch >= least).then_some(pitch) };
        let rows = self.pitches[1] / self.pitches[0];
        let row = at_least(row, self.pitches[0])?;
        let slice =
            at_least(if has_slices(self.kind) { slice } else { 0 }, row.checked_mul(rows)?)?;
        slice.checked_mul(2 * MAX_LAYERS).map(|_| Self { pitches: [row, slice], ..self })
    }

    pub fn pitches(&self) -> [usize; 2] {
        self.pitches
    }

    pub fn bytes(&self) -> usize {
        self.steps()[1] * self.extent[2]
    }

    pub fn at(&self, address: usize) -> Region {
        let [width, rows, slices] = self.extent;
        let extent = [width * self.format.element_size(), rows, slices];
        Region { address, extent, pitches: self.steps() }
    }

    /// The bytes that one step of the second and of the third coordinate takes.
    fn steps(&self) -> [usize; 2] {
        match self.kind {
            ImageKind::D1Array => [self.pitches[1], self.pitches[1] * self.extent[1]],
            _ => self.pitches,
        }
    }
}

impl Image {
    pub fn new(layout: Layout, address: usize) -> Self {
        let Layout { kind, format, extent, pitches: [row, slice] } = layout;
        let descriptor = Descriptor {
            data: address as u64,
            pitches: layout.steps().map(|step| step as u64),
            extent: extent.map(|count| count as u32),
        };
        Self { kind, format, pitches: [row, if has_slices(kind) { slice } else { 0 }], descriptor }
    }

    pub fn extent(&self) -> [usize; 3] {
        self.descriptor.extent.map(|count| count as usize)
    }

    /// What a kernel is passed. It holds the address of `self`.
    pub fn value(&self) -> u64 {
        self.descriptor.value(self.format)
    }

    /// The bytes of a box of pixels.
    pub fn locate(&self, origin: [usize; 3], size: [usize; 3]) -> Result<Region> {
        let extent = self.extent();
        let fits =
            |axis: usize| size[axis] > 0 && origin[axis].saturating_add(size[axis]) <= extent[axis];
        ensure!(
            (0..3).all(fits),
            InvalidValue,
            "the region {size:?} at {origin:?} is empty or leaves the image of {extent:?} pixels"
        );
        let pixel = self.format.element_size();
        let pitches = self.descriptor.pitches.map(|pitch| pitch as usize);
        let offset = origin[0] * pixel + origin[1] * pitches[0] + origin[2] * pitches[1];
        let address = self.descriptor.data as usize + offset;
        Ok(Region { address, extent: [size[0] * pixel, size[1], size[2]], pitches })
    }
}
