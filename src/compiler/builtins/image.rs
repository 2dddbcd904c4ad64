//! Reading, writing and measuring images.
//!
//! The code is written for every format and sampler at once. Both are constants by the time it is
//! inlined, so only the path for one of each remains. No access ever leaves the image: reads are
//! clamped to it, and writes outside it are dropped.

use super::Element::{self, Float, Half, Int, Long, UInt, ULong};
use super::convert::{Rounding, from_half, saturate, to_half};
use super::expr::V;
use super::relational::pick;
use super::table::Body::{Effect, General};
use super::table::Shape::{Fixed, T};
use super::table::{Call, INT, Pointer, Row, SIZE, Shape, VOID, number};
use super::{Number, Ty};
use crate::compiler::image::{
    Addressing, CODE_LARGE, CODE_ORDER_SHIFT, CODE_SHIFT, ChannelOrder, ChannelType, Descriptor,
    Encoding, ORDERS, SAMPLER_ADDRESSING, SAMPLER_LINEAR, SAMPLER_NORMALIZED, TYPES,
};
use crate::compiler::ir::{Cast, Inlining, Space, Type};
use crate::compiler::program::ImageAccess::{ReadOnly, ReadWrite, WriteOnly};
use crate::compiler::program::ImageKind::{self, D1, D1Array, D1Buffer, D2, D2Array, D3};
use std::mem::offset_of;

/// The number of coordinates in space, and whether a layer follows them.
const fn axes(kind: ImageKind) -> (usize, bool) {
    match kind {
        D1 | D1Buffer => (1, false),
        D1Array => (1, true),
        D2 => (2, false),
        D2Array => (2, true),
        D3 => (3, false),
    }
}

const fn coordinates(kind: ImageKind, element: Element) -> Shape {
    let (count, layered) = axes(kind);
    number(element, (count as u8 + layered as u8).next_power_of_two())
}

const SAMPLER: Shape = Fixed(Ty::Sampler);

/// The signatures for each kind of image. The generic type is that of the colour.
macro_rules! reads {
    ($($kind:ident),*) => {&[
        $(
            &[T, Fixed(Ty::Image($kind, ReadOnly)), SAMPLER, coordinates($kind, Int)],
            &[T, Fixed(Ty::Image($kind, ReadOnly)), SAMPLER, coordinates($kind, Float)],
            &[T, Fixed(Ty::Image($kind, ReadOnly)), coordinates($kind, Int)],
            &[T, Fixed(Ty::Image($kind, ReadWrite)), coordinates($kind, Int)],
        )*
        &[T, Fixed(Ty::Image(D1Buffer, ReadOnly)), INT],
        &[T, Fixed(Ty::Image(D1Buffer, ReadWrite)), INT],
    ]};
}

macro_rules! writes {
    ($($kind:ident),*) => {&[$(
        &[VOID, Fixed(Ty::Image($kind, WriteOnly)), coordinates($kind, Int), T],
        &[VOID, Fixed(Ty::Image($kind, ReadWrite)), coordinates($kind, Int), T],
    )*]};
}

macro_rules! query {
    ($name:literal, $result:expr, [$($kind:ident),*], $answer:expr) => {
        Row::fixed(
            &[$name],
            &[$(
                &[$result, Fixed(Ty::Image($kind, ReadOnly))],
                &[$result, Fixed(Ty::Image($kind, WriteOnly))],
                &[$result, Fixed(Ty::Image($kind, ReadWrite))],
            )*],
            General(|call| {
                let answer: fn(Image) -> V = $answer;
                answer(Image::of(call))
            }),
        )
    };
    ($name:literal, $result:expr, $answer:expr) => {
        query!($name, $result, [D1, D1Buffer, D1Array, D2, D2Array, D3], $answer)
    };
}

const READS: &[&[Shape]] = reads!(D1, D1Array, D2, D2Array, D3);
const WRITES: &[&[Shape]] = writes!(D1, D1Buffer, D1Array, D2, D2Array, D3);

pub const ROWS: &[Row] = &[
    Row::new(&["read_imagef"], &[Float], General(read)).typed(READS).wide(&[4]),
    Row::new(&["read_imageh"], &[Half], General(read)).typed(READS).wide(&[4]),
    Row::new(&["read_imagei"], &[Int], General(read)).typed(READS).wide(&[4]),
    Row::new(&["read_imageui"], &[UInt], General(read)).typed(READS).wide(&[4]),
    Row::new(&["write_imagef"], &[Float], Effect(write)).typed(WRITES).wide(&[4]),
    Row::new(&["write_imageh"], &[Half], Effect(write)).typed(WRITES).wide(&[4]),
    Row::new(&["write_imagei"], &[Int], Effect(write)).typed(WRITES).wide(&[4]),
    Row::new(&["write_imageui"], &[UInt], Effect(write)).typed(WRITES).wide(&[4]),
    query!("get_image_width", INT, |image| image.extent(0)),
    query!("get_image_height", INT, [D2, D2Array, D3], |image| image.extent(1)),
    query!("get_image_depth", INT, [D3], |image| image.extent(2)),
    query!("get_image_array_size", SIZE, [D1Array, D2Array], |image| {
        image.extent(image.axes).to(ULong)
    }),
    query!("get_image_dim", number(Int, 2), [D2, D2Array], |image| {
        V::join([image.extent(0), image.extent(1)])
    }),
    query!("get_image_dim", number(Int, 4), [D3], |image| {
        V::join([image.extent(0), image.extent(1), image.extent(2), image.code.0.constant(0)])
    }),
    query!("get_image_channel_data_type", INT, |image| image.code.of_type(|ty| ty.id.into())),
    query!("get_image_channel_order", INT, |image| image.code.of_order(|order| order.id.into())),
];

/// The part of an image value that tells its format.
#[derive(Clone, Copy)]
struct Code<'a>(V<'a>);

/// The choices of `pick` after the stored channels.
const ZERO: i64 = 4;
const ONE: i64 = 5;

impl<'a> Code<'a> {
    fn type_index(self) -> V<'a> {
        self.0 & ((1 << CODE_ORDER_SHIFT) - 1)
    }

    fn of_type(self, column: impl Fn(&ChannelType) -> i64) -> V<'a> {
        look_up(self.type_index(), TYPES.iter().map(column).collect())
    }

    fn of_order(self, column: impl Fn(&ChannelOrder) -> i64) -> V<'a> {
        let index = (self.0 & i64::from(CODE_LARGE - 1)) >> i64::from(CODE_ORDER_SHIFT);
        look_up(index, ORDERS.iter().map(column).collect())
    }

    /// The base-two logarithm of a pixel's size.
    fn size_shift(self) -> V<'a> {
        self.of_type(|ty| ty.bytes().ilog2().into())
            + self.of_order(|order| order.stores.len().ilog2().into())
    }

    /// Runs `arm` for the channel type, among those that hold colours of `element`.
    fn by_type(self, element: Element, arm: impl Fn(&ChannelType) -> V<'a>) -> V<'a> {
        let is_integer =
            |ty: &ChannelType| matches!(ty.encoding, Encoding::Signed | Encoding::Unsigned);
        let suited = (0..).zip(&TYPES).filter(|(_, ty)| is_integer(ty) != (element == Float));
        self.type_index().switch(&suited.collect::<Vec<_>>(), &arm)
    }

    /// Runs `arm` with the type that a whole pixel is loaded and stored as.
    fn by_size(self, arm: impl Fn(Number) -> V<'a>) -> V<'a> {
        let whole = |bytes: u32| Number {
            element: Element::integer(8 * bytes.min(4), true),
            lanes: bytes.div_ceil(4) as u8,
        };
        self.size_shift().switch(&[2, 4, 3, 0, 1].map(|shift| (shift, whole(1 << shift))), &arm)
    }
}

/// An entry of a short table, held in the bytes of two constants so that it folds.
fn look_up(index: V, entries: Vec<i64>) -> V {
    let least = entries.iter().copied().min().unwrap_or(0);
    let packed =
        entries.iter().rev().fold(0, |packed, entry| packed << 8 | (entry - least) as u128);
    let words = [0, 64].map(|shift| index.emitter.constant(ULong, (packed >> shift) as i64));
    ((pick(&words, index >> 3) >> (index << 3).to(ULong)).to(Int) & 0xff) + least
}

#[derive(Clone, Copy)]
struct Image<'a> {
    descriptor: V<'a>,
    code: Code<'a>,
    axes: usize,
    layered: bool,
}

impl<'a> Image<'a> {
    fn of(call: &Call<'a>) -> Self {
        let Ty::Image(kind, _) = call.overload.params[0] else {
            unreachable!("the image comes first")
        };
        let (axes, layered) = axes(kind);
        let (value, shift) = (call.args[0], i64::from(CODE_SHIFT));
        let code = Code((value >> shift).to(Int));
        Self { descriptor: value & ((1 << shift) - 1), code, axes, layered }
    }

    fn field(self, offset: usize, element: Element, index: usize) -> V<'a> {
        let mut start =
            Pointer::new(self.descriptor, Number { element, lanes: 1 }, Space::Constant);
        start.access.is_steady = true;
        let before = offset / (element.bits() / 8) as usize + index;
        start.advanced(self.descriptor.constant(before as i64)).load(1)
    }

    fn extent(self, axis: usize) -> V<'a> {
        // The mask changes nothing, but shows that sums with it cannot overflow.
        self.field(offset_of!(Descriptor, extent), Int, axis) & ((1 << 30) - 1)
    }

    fn clamp(self, axis: usize, index: V<'a>) -> V<'a> {
        index.clamp(0, self.extent(axis) - 1)
    }

    /// The address of the pixel at indices inside the image.
    fn address(self, indices: &[V<'a>]) -> V<'a> {
        // Offsets of 32 bits, where they are enough, make for faster gathers.
        let offset = |element: Element| {
            let column = indices[0].to(element) << self.code.size_shift().to(element);
            indices[1..].iter().enumerate().fold(column, |offset, (axis, index)| {
                let pitch = self.field(offset_of!(Descriptor, pitches), Long, axis);
                offset + index.to(element) * pitch.to(element)
            })
        };
        let is_large = (self.code.0 & i64::from(CODE_LARGE)).ne(0);
        let bytes = is_large.select(offset(Long), offset(Int).cast(Cast::IndexExt, Long));
        let data = self.field(offset_of!(Descriptor, data), ULong, 0);
        data.like(data.emitter.with(|ir| ir.ptr_add(data.value, bytes.value)))
    }

    /// The colour at the given indices; the border's where one of them says so.
    fn colour(self, indices: &[Index<'a>], colour: Number) -> V<'a> {
        let address = self.address(&indices.iter().map(|index| index.inside).collect::<Vec<_>>());
        let on_border = indices.iter().filter_map(|index| index.on_border).reduce(|a, b| a | b);
        let kept = self.code.0.constant(-1);
        let args = [self.code.0, address, on_border.map_or(kept, |border| kept.unless(border, 0))];
        let name = format!("pixel.{}", colour.element.name());
        address.emitter.call(&name, Inlining::Always, &args, colour, |args| {
            load_pixel(Code(args[0]), args[1], args[2], colour.element)
        })
    }
}

/// The colour of a pixel, with only the `kept` bits of each word. The border is a pixel of zeros.
fn load_pixel<'a>(code: Code<'a>, address: V<'a>, kept: V<'a>, element: Element) -> V<'a> {
    let words = code.by_size(|whole| {
        let loaded = Pointer::new(address, whole, Space::Global).load(whole.lanes).split();
        V::join((0..4).map(|at| loaded.get(at).map_or(kept.constant(0), |&word| kept & word)))
    });
    let mut choices = code.by_type(element, |ty| decode(words, ty)).bits_as(element).split();
    choices.extend([0, 1, 0, 1].map(|number| address.emitter.constant(element, number)));
    V::join((0..4).map(|component| {
        let absent = if component == 3 { ONE } else { ZERO };
        pick(&choices, code.of_order(|order| order.reads[component].map_or(absent, |at| at as i64)))
    }))
}

fn decode<'a>(words: V<'a>, ty: &ChannelType) -> V<'a> {
    let (words, four) = (super::emit::values(&words.split()), words);
    let channels =
        four.emitter.value(Int, |ir| ir.assemble(&words, Type::I32.with_lanes(4), ty.stored));
    let (least, greatest) = ty.range();
    match ty.encoding {
        Encoding::Signed | Encoding::Unsigned => channels,
        Encoding::Half => from_half(channels),
        Encoding::Float => channels.bits_as(Float),
        Encoding::Normalized => {
            let channels = if least < 0 { channels.max(-greatest) } else { channels };
            channels.to(Float) * (1.0 / greatest as f64)
        }
    }
}

/// The words of a pixel with four channels, padded to four.
fn encode<'a>(channels: V<'a>, ty: &ChannelType) -> V<'a> {
    let (least, greatest) = ty.range();
    let integer = Element::integer(8 * ty.bytes() as u32, least == 0);
    let encoded = match ty.encoding {
        Encoding::Signed | Encoding::Unsigned => saturate(channels, integer),
        Encoding::Half => to_half(channels, Rounding::Nearest),
        Encoding::Float => channels,
        Encoding::Normalized => saturate((channels * greatest as f64).rint(), integer),
    };
    let emitter = channels.emitter;
    let words = emitter.with(|ir| ir.to_words(encoded.value, ty.stored));
    let zero = emitter.constant(UInt, 0);
    V::join((0..4).map(|at| words.get(at).map_or(zero, |&word| zero.like(word))))
}

fn write(call: &Call) {
    let (image, colour) = (Image::of(call), call.args[2]);
    let indices = &call.args[1].split()[..image.axes + usize::from(image.layered)];
    let inside =
        indices.iter().enumerate().map(|(axis, index)| index.unsigned().lt(image.extent(axis)));
    inside.reduce(|a, b| a & b).expect("an image has a width").then(|| {
        let code = image.code;
        let mut choices = colour.split();
        choices.extend([choices[0].constant(0); 4]);
        let channels = V::join((0..4).map(|channel| {
            let component =
                |order: &ChannelOrder| order.stores.get(channel).map_or(ZERO, |&at| at as i64);
            pick(&choices, code.of_order(component))
        }));
        let words = code.by_type(colour.element, |ty| encode(channels, ty));
        let address = image.address(indices);
        code.by_size(|whole| {
            let used = V::join((0..whole.lanes).map(|lane| words.lane(lane)));
            Pointer::new(address, whole, Space::Global).store(used);
            address
        });
    });
}

/// An index along one axis, after addressing.
#[derive(Clone, Copy)]
struct Index<'a> {
    inside: V<'a>,
    on_border: Option<V<'a>>,
}

#[derive(Clone, Copy)]
struct Sampling<'a> {
    image: Image<'a>,
    sampler: V<'a>,
}

impl<'a> Sampling<'a> {
    fn has(self, flag: u32) -> V<'a> {
        (self.sampler & i64::from(flag)).ne(0)
    }

    fn addresses(self, mode: Addressing) -> V<'a> {
        (self.sampler & i64::from(SAMPLER_ADDRESSING)).eq(mode as i64)
    }

    /// A float coordinate in pixels. Those that repeat are brought into the first period.
    fn position(self, axis: usize, s: V<'a>) -> V<'a> {
        let mirrored = (s * 0.5).rint().mad(-2.0, s).abs();
        let within = s
            .unless(self.addresses(Addressing::Repeat), s - s.floor())
            .unless(self.addresses(Addressing::MirroredRepeat), mirrored);
        s.unless(self.has(SAMPLER_NORMALIZED), within * self.image.extent(axis).to(Float))
    }

    /// A whole float as an `int`. Those too great for one must still lie past the far edge.
    fn whole(number: V<'a>) -> V<'a> {
        number.min(f64::from(1 << 30)).to(Int)
    }

    fn index(self, axis: usize, index: V<'a>) -> Index<'a> {
        let extent = self.image.extent(axis);
        let wrapped =
            index.unless(index.lt(0), index + extent).unless(index.ge(extent), index - extent);
        let inside =
            self.image.clamp(axis, index.unless(self.addresses(Addressing::Repeat), wrapped));
        Index { inside, on_border: Some(self.addresses(Addressing::Clamp) & inside.ne(index)) }
    }

    fn nearest(self, positions: &[V<'a>], layer: Option<Index<'a>>, colour: Number) -> V<'a> {
        let indices = positions.iter().enumerate().map(|(axis, &at)| {
            self.index(axis, if at.is_float() { Self::whole(at.floor()) } else { at })
        });
        self.image.colour(&indices.chain(layer).collect::<Vec<_>>(), colour)
    }

    /// Blends along the axes of `positions`; the later ones are `fixed` already.
    fn linear(self, positions: &[V<'a>], fixed: &[Index<'a>], colour: Number) -> V<'a> {
        let Some((&position, earlier)) = positions.split_last() else {
            return self.image.colour(fixed, colour);
        };
        let start = (position - 0.5).floor();
        let weight = ((position - 0.5) - start).max(0.0);
        let [near, far] = [Self::whole(start), Self::whole(start) + 1].map(|index| {
            self.linear(earlier, &[&[self.index(earlier.len(), index)], fixed].concat(), colour)
        });
        far.mad(weight, near * (1.0 - weight))
    }
}

fn read<'a>(call: &Call<'a>) -> V<'a> {
    let (image, colour) = (Image::of(call), call.result());
    let (sampler, given) = match call.args[1..] {
        [sampler, given] => (sampler, given),
        _ => (call.emitter.constant(Int, Addressing::None as i64), call.args[1]),
    };
    let sampling = Sampling { image, sampler };
    let layer = image.layered.then(|| {
        let layer = given.lane(image.axes as u8);
        let layer = if layer.is_float() { Sampling::whole(layer.rint()) } else { layer };
        Index { inside: image.clamp(image.axes, layer), on_border: None }
    });
    let mut positions = given.split();
    positions.truncate(image.axes);
    if !given.is_float() {
        return sampling.nearest(&positions, layer, colour);
    }
    for (axis, position) in positions.iter_mut().enumerate() {
        *position = sampling.position(axis, *position);
    }
    let nearest = || [sampling.nearest(&positions, layer, colour)];
    if colour.element != Float {
        return nearest()[0];
    }
    let linear = || [sampling.linear(&positions, layer.as_slice(), colour)];
    sampling.has(SAMPLER_LINEAR).branch(linear, nearest)[0]
}
