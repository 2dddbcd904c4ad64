//! Describes a piece of OpenCL work apart from any driver: memory, launches and right results.
//!
//! A job gives the same result however often it is run. Its inputs are the same in every process.

use bytemuck::Pod;
use fastrand::Rng;
use opencl_sys::{CL_RGBA, CL_UNORM_INT8, cl_image_format};
use std::cell::LazyCell;
use std::fmt::Display;

/// The group size that leaves the local size to the driver.
pub const DRIVERS_CHOICE: usize = 0;

/// What outputs hold at first: a NaN, or an unlikely integer.
const UNWRITTEN: u8 = 0xff;

/// The local size of a square group.
pub fn square(group: usize) -> [usize; 2] {
    [group.isqrt(); 2]
}

/// A buffer or an image of a job.
#[derive(Clone, Copy)]
pub struct Memory(pub usize);

pub struct Contents {
    pub bytes: Vec<u8>,
    /// Makes it a square image with this side.
    pub image: Option<(usize, cl_image_format)>,
}

#[derive(Clone)]
pub enum Argument {
    Memory(Memory),
    Value(Vec<u8>),
    /// A local array of this many bytes.
    Local(usize),
}

/// A local array of `count` values.
pub fn local<T>(count: usize) -> Argument {
    Argument::Local(count * size_of::<T>())
}

/// What can be passed to a kernel.
pub trait Pass {
    fn argument(&self) -> Argument;
}

macro_rules! pass {
    ($($type:ty: $value:ident => $argument:expr;)*) => {$(
        impl Pass for $type {
            fn argument(&self) -> Argument {
                let $value = self;
                $argument
            }
        }
    )*};
}

pass! {
    Argument: argument => argument.clone();
    Memory: memory => Argument::Memory(*memory);
    f32: value => Argument::Value(value.to_ne_bytes().into());
    f64: value => Argument::Value(value.to_ne_bytes().into());
    // Kernels take their sizes as `int` or `uint`.
    usize: size => Argument::Value(i32::try_from(*size).unwrap().to_ne_bytes().into());
}

pub struct Launch {
    pub kernel: &'static str,
    pub arguments: Vec<Argument>,
    pub global: Vec<usize>,
    /// Empty if the driver chooses.
    pub local: Vec<usize>,
}

/// How far a result may be from the host's.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// Absolute for values below one, and relative above.
    error: f64,
    /// Whether `error` is absolute for all values.
    absolute: bool,
    outliers: f64,
}

pub const EXACT: Tolerance = within(0.0);

pub const fn within(error: f64) -> Tolerance {
    Tolerance { error, absolute: false, outliers: 0.0 }
}

pub const fn off_by(error: f64) -> Tolerance {
    Tolerance { absolute: true, ..within(error) }
}

impl Tolerance {
    /// Lets this share of the values be wrong, for work in which one rounding can change a branch.
    pub const fn except(self, outliers: f64) -> Self {
        Self { outliers, ..self }
    }

    fn compare<T: Pod + Into<f64>>(self, bytes: &[u8], expected: &[f64]) -> Result<(), String> {
        assert_eq!(bytes.len(), expected.len() * size_of::<T>(), "the size of the host's result");
        let values = bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
        let close = |value: f64, right: f64| {
            let scale = if self.absolute { 1.0 } else { right.abs().max(1.0) };
            (value - right).abs() <= self.error * scale
        };
        let pairs = values.map(T::into).zip(expected).enumerate();
        let mut wrong = pairs.filter(|&(_, (value, &right))| !close(value, right));
        let Some((index, (value, right))) = wrong.next() else { return Ok(()) };
        let (count, total) = (1 + wrong.count(), expected.len());
        if count as f64 <= (self.outliers * total as f64).ceil() {
            return Ok(());
        }
        Err(format!("{count} of {total} values are wrong; [{index}] is {value}, not {right}"))
    }
}

type Judge = Box<dyn Fn(&[u8]) -> Result<(), String>>;

pub struct Job {
    pub source: String,
    pub options: String,
    /// The source as SPIR-V, which the driver then gets in its place.
    pub module: Option<Vec<u8>>,
    pub memories: Vec<Contents>,
    pub launches: Vec<Launch>,
    pub results: Vec<(Memory, Judge)>,
    pub random: Rng,
}

impl Job {
    pub fn new(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            options: String::new(),
            module: None,
            memories: Vec::new(),
            launches: Vec::new(),
            results: Vec::new(),
            random: Rng::with_seed(1),
        }
    }

    pub fn define(&mut self, name: &str, value: impl Display) {
        self.options += &format!(" -D{name}={value}");
    }

    /// Has clang compile the source at an optimisation level such as `O2`.
    pub fn through_spirv(self, level: &str) -> Self {
        // By C99's rule, an `inline` function that is not inlined would have no definition.
        let options = format!("-cl-std=CL1.2 -fgnu89-inline {} -{level}", self.options);
        Self { module: Some(crate::common::spirv::compile(&self.source, &options)), ..self }
    }

    pub fn draw<T>(&mut self, count: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        (0..count).map(|_| one(&mut self.random)).collect()
    }

    pub fn floats(&mut self, count: usize, low: f32, high: f32) -> Vec<f32> {
        self.draw(count, |random| low + (high - low) * random.f32())
    }

    fn memory(&mut self, bytes: Vec<u8>) -> Memory {
        self.memories.push(Contents { bytes, image: None });
        Memory(self.memories.len() - 1)
    }

    pub fn input<T: Pod>(&mut self, values: &[T]) -> Memory {
        self.memory(bytemuck::cast_slice(values).to_vec())
    }

    pub fn output<T>(&mut self, count: usize) -> Memory {
        self.memory(vec![UNWRITTEN; count * size_of::<T>()])
    }

    /// With four normalised bytes to a pixel.
    pub fn make_image(&mut self, memory: Memory, side: usize) {
        self.make_image_of(memory, side, CL_RGBA, CL_UNORM_INT8);
    }

    pub fn make_image_of(&mut self, memory: Memory, side: usize, order: u32, channels: u32) {
        let format =
            cl_image_format { image_channel_order: order, image_channel_data_type: channels };
        self.memories[memory.0].image = Some((side, format));
    }

    /// Adds a launch over `items`, rounded up to whole groups.
    pub fn launch<const N: usize>(
        &mut self,
        kernel: &'static str,
        arguments: &[&dyn Pass],
        items: [usize; N],
        group: [usize; N],
    ) {
        let global = (0..N).map(|axis| items[axis].next_multiple_of(group[axis].max(1))).collect();
        let local = if group.contains(&DRIVERS_CHOICE) { Vec::new() } else { group.to_vec() };
        let arguments = arguments.iter().map(|value| value.argument()).collect();
        self.launches.push(Launch { kernel, arguments, global, local });
    }

    /// States that `memory` ends up holding values of type `T`, close to those that `host` gives.
    /// `host` runs at most once, when a result is first checked.
    pub fn expect<T: Pod + Into<f64>, Values: IntoIterator<Item: Into<f64>>>(
        &mut self,
        memory: Memory,
        tolerance: Tolerance,
        host: impl FnOnce() -> Values + 'static,
    ) {
        let expected = LazyCell::new(|| host().into_iter().map(Into::into).collect::<Vec<f64>>());
        let judge = move |bytes: &[u8]| tolerance.compare::<T>(bytes, &expected);
        self.results.push((memory, Box::new(judge)));
    }
}

/// The cells of a square, as `(x, y)`, a row at a time.
pub fn cells(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side * side).map(move |index| (index % side, index / side))
}
