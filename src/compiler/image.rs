//! What the host and the kernels must agree on about images: the formats, the descriptor that
//! kernels read, and the bits of an image or sampler value.
//!
//! Orders and types carry the numbers that the API and OpenCL C both give them.

use super::ir::{Cast, Op, Scalar, Stored, eval};

/// Which of red, green, blue and alpha a pixel stores.
#[derive(Debug, PartialEq, Eq)]
pub struct ChannelOrder {
    pub id: u32,
    /// For each stored channel, the colour component that is written to it.
    pub stores: &'static [usize],
    /// For each colour component, the stored channel that it is read from.
    pub reads: [Option<usize>; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// An integer that stands for a fraction of its largest value.
    Normalized,
    Signed,
    Unsigned,
    Half,
    Float,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ChannelType {
    pub id: u32,
    pub encoding: Encoding,
    pub stored: Stored,
}

const fn order(id: u32, stores: &'static [usize], reads: [Option<usize>; 4]) -> ChannelOrder {
    ChannelOrder { id, stores, reads }
}

pub static ORDERS: [ChannelOrder; 10] = [
    order(0x10B0, &[0], [Some(0), None, None, None]), // R
    order(0x10B1, &[3], [None, None, None, Some(0)]), // A
    order(0x10B2, &[0, 1], [Some(0), Some(1), None, None]), // RG
    order(0x10B3, &[0, 3], [Some(0), None, None, Some(1)]), // RA
    order(0x10B5, &[0, 1, 2, 3], [Some(0), Some(1), Some(2), Some(3)]), // RGBA
    order(0x10B6, &[2, 1, 0, 3], [Some(2), Some(1), Some(0), Some(3)]), // BGRA
    order(0x10B7, &[3, 0, 1, 2], [Some(1), Some(2), Some(3), Some(0)]), // ARGB
    order(0x10B8, &[0], [Some(0), Some(0), Some(0), Some(0)]), // INTENSITY
    order(0x10B9, &[0], [Some(0), Some(0), Some(0), None]), // LUMINANCE
    order(0x10C3, &[3, 2, 1, 0], [Some(3), Some(2), Some(1), Some(0)]), // ABGR
];

const fn channel(id: u32, encoding: Encoding, stored: Stored) -> ChannelType {
    ChannelType { id, encoding, stored }
}

pub static TYPES: [ChannelType; 12] = [
    channel(0x10D0, Encoding::Normalized, Stored::S8),
    channel(0x10D1, Encoding::Normalized, Stored::S16),
    channel(0x10D2, Encoding::Normalized, Stored::U8),
    channel(0x10D3, Encoding::Normalized, Stored::U16),
    channel(0x10D7, Encoding::Signed, Stored::S8),
    channel(0x10D8, Encoding::Signed, Stored::S16),
    channel(0x10D9, Encoding::Signed, Stored::Whole),
    channel(0x10DA, Encoding::Unsigned, Stored::U8),
    channel(0x10DB, Encoding::Unsigned, Stored::U16),
    channel(0x10DC, Encoding::Unsigned, Stored::Whole),
    channel(0x10DD, Encoding::Half, Stored::U16),
    channel(0x10DE, Encoding::Float, Stored::Whole),
];

impl ChannelType {
    pub fn bytes(&self) -> usize {
        self.stored.lane_bytes(super::ir::Type::I32) as usize
    }

    /// The least and the greatest integer that a channel holds.
    pub fn range(&self) -> (i64, i64) {
        let count = 1 << (8 * self.bytes());
        let signed = self.stored.is_signed() || self.encoding == Encoding::Signed;
        if signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// The stored form of one component of a fill colour.
    fn encode(&self, component: u32) -> u32 {
        let (least, greatest) = self.range();
        let integer = match self.encoding {
            Encoding::Normalized => {
                (f32::from_bits(component) * greatest as f32).round_ties_even() as i64
            }
            Encoding::Signed => (component as i32).into(),
            Encoding::Unsigned | Encoding::Float => component.into(),
            Encoding::Half => {
                let to_half = Op::Cast(Cast::FloatToHalf);
                eval::lane(to_half, Scalar::F32, Scalar::I32, &[component.into()]) as i64
            }
        };
        integer.clamp(least, greatest) as u32
    }
}

/// A supported format. Each can be read and written, in every kind of image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    order: u8,
    channel: u8,
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        let orders = 0..ORDERS.len() as u8;
        let pairs = orders
            .flat_map(|order| (0..TYPES.len() as u8).map(move |channel| Self { order, channel }));
        pairs.filter(|format| format.is_supported())
    }

    /// Orders that spread one channel over several components hold no plain integers.
    fn is_supported(self) -> bool {
        let spreads = self.order().reads.iter().flatten().count() > self.channels();
        !(spreads && matches!(self.channel().encoding, Encoding::Signed | Encoding::Unsigned))
    }

    /// The format with this `cl_channel_order` and `cl_channel_type`, if it is supported.
    pub fn new(order: u32, channel_type: u32) -> Option<Self> {
        let order = ORDERS.iter().position(|it| it.id == order)? as u8;
        let channel = TYPES.iter().position(|it| it.id == channel_type)? as u8;
        Some(Self { order, channel }).filter(|format| format.is_supported())
    }

    pub fn order(self) -> &'static ChannelOrder {
        &ORDERS[usize::from(self.order)]
    }

    pub fn channel(self) -> &'static ChannelType {
        &TYPES[usize::from(self.channel)]
    }

    pub fn channels(self) -> usize {
        self.order().stores.len()
    }

    /// The bytes of one pixel.
    pub fn element_size(self) -> usize {
        self.channels() * self.channel().bytes()
    }

    /// The pixel for the colour of `clEnqueueFillImage`: the bits of four floats or integers.
    pub fn fill_pixel(self, colour: [u32; 4]) -> Vec<u8> {
        let channel = self.channel();
        let encoded = self.order().stores.iter().map(|&at| channel.encode(colour[at]));
        encoded.flat_map(|bits| bits.to_le_bytes().into_iter().take(channel.bytes())).collect()
    }
}

/// Where an image's pixels are. Kernels read it as `Space::Constant` memory.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    /// The address of the first pixel.
    pub data: u64,
    /// The bytes that one step of the second and of the third coordinate takes. The layer of an
    /// array is the coordinate after its last one, so a 1D array has its slice pitch first.
    pub pitches: [u64; 2],
    /// How many values each coordinate has, the layer included; 1 for those that it lacks.
    pub extent: [u32; 3],
}

/// An image value holds its descriptor's address below this bit. The code from here up is all
/// that a kernel is specialised on.
pub const CODE_SHIFT: u32 = 48;
/// The code has the place in `TYPES` in its lowest four bits, and that in `ORDERS` in the next.
pub const CODE_ORDER_SHIFT: u32 = 4;
/// Set in the code when the offset of a pixel may be too great for `Cast::IndexExt`.
pub const CODE_LARGE: u32 = 1 << 8;

impl Descriptor {
    /// What a kernel is passed for this image. The descriptor must stay where it is, unchanged,
    /// until the kernel has run.
    pub fn value(&self, format: Format) -> u64 {
        let steps = [format.element_size() as u64, self.pitches[0], self.pitches[1]];
        let span: u64 =
            steps.iter().zip(self.extent).map(|(step, count)| step * u64::from(count - 1)).sum();
        let large = if span < 1 << 29 { 0 } else { CODE_LARGE };
        let code = u32::from(format.channel) | u32::from(format.order) << CODE_ORDER_SHIFT | large;
        std::ptr::from_ref(self).addr() as u64 | u64::from(code) << CODE_SHIFT
    }
}

/// What a sampler does with coordinates outside the image, as its `CLK_ADDRESS_` constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

pub const SAMPLER_NORMALIZED: u32 = 1;
pub const SAMPLER_ADDRESSING: u32 = 0xE;
pub const SAMPLER_NEAREST: u32 = 0x10;
pub const SAMPLER_LINEAR: u32 = 0x20;

/// What a kernel is passed for a sampler.
pub fn sampler_bits(normalized: bool, addressing: Addressing, linear: bool) -> u32 {
    let coordinates = if normalized { SAMPLER_NORMALIZED } else { 0 };
    coordinates | addressing as u32 | if linear { SAMPLER_LINEAR } else { SAMPLER_NEAREST }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fill_colours_are_reordered_rounded_and_saturated() {
        let pixel = |order, ty, colour| Format::new(order, ty).unwrap().fill_pixel(colour);
        let floats = [0.5f32, 2.0, -1.0, f32::NAN].map(f32::to_bits);
        assert_eq!(pixel(0x10B6, 0x10D2, floats), [0, 255, 128, 0]);
        assert_eq!(pixel(0x10B2, 0x10DD, floats), [0, 0x38, 0, 0x40]);
        assert_eq!(pixel(0x10B3, 0x10D7, [-300i32 as u32, 0, 0, 300]), [0x80, 0x7f]);
    }
}
