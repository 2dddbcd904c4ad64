//! Reads and writes of each channel type and each size of pixel, and reads with each sampler.

use super::Case;
use super::values::{Value, half};
use crate::math::VALUES;
use crate::workloads::job::{EXACT, Job, cells, off_by};
use opencl_sys::*;

const SIDE: usize = VALUES.isqrt();
const GROUP: [usize; 2] = [16, 16];

const PRELUDE: &str = "
    #define AT (int2)(get_global_id(0), get_global_id(1))
    #define INDEX (get_global_id(1) * get_global_size(0) + get_global_id(0))
    #define SUM(colour) dot(convert_float4(colour), (float4)(1, 2, 3, 4))";

/// The host's `SUM`.
fn sum(colour: impl Iterator<Item = f64>) -> f64 {
    colour.zip(1..).map(|(part, weight)| part * f64::from(weight)).sum()
}

/// Every channel holds a level, a whole number below 128, in its own encoding.
struct Channel {
    name: &'static str,
    id: cl_channel_type,
    bytes: usize,
    /// What kernels see: the end of the functions' names, and the colour's type.
    seen: [&'static str; 2],
    /// The level that kernels see as one.
    unit: u16,
    /// The numbers of channels with which it is raced.
    counts: &'static [usize],
}

const FLOATS: [&str; 2] = ["f", "float4"];
const SIGNED: [&str; 2] = ["i", "int4"];
const UNSIGNED: [&str; 2] = ["ui", "uint4"];

macro_rules! channels {
    ($($id:ident, $bytes:literal, $seen:ident, $unit:literal, $counts:expr;)*) => {&[$(Channel {
        name: stringify!($id),
        id: $id,
        bytes: $bytes,
        seen: $seen,
        unit: $unit,
        counts: &$counts,
    }),*]};
}

const CHANNELS: &[Channel] = channels! {
    CL_UNORM_INT8, 1, FLOATS, 255, [1, 4];
    CL_UNORM_INT16, 2, FLOATS, 65535, [1];
    CL_SNORM_INT8, 1, FLOATS, 127, [4];
    CL_SNORM_INT16, 2, FLOATS, 32767, [4];
    CL_SIGNED_INT8, 1, SIGNED, 1, [4];
    CL_SIGNED_INT16, 2, SIGNED, 1, [4];
    CL_SIGNED_INT32, 4, SIGNED, 1, [1];
    CL_UNSIGNED_INT8, 1, UNSIGNED, 1, [4];
    CL_UNSIGNED_INT16, 2, UNSIGNED, 1, [4];
    CL_UNSIGNED_INT32, 4, UNSIGNED, 1, [4];
    CL_HALF_FLOAT, 2, FLOATS, 1, [4];
    CL_FLOAT, 4, FLOATS, 1, [1, 4];
};

#[derive(Clone, Copy)]
struct Format {
    channel: &'static Channel,
    count: usize,
}

fn levels(job: &mut Job) -> Vec<[u8; 4]> {
    job.draw(VALUES, |random| <[u8; 4]>::draw(random).map(|byte| byte / 2))
}

impl Format {
    fn order(self) -> (&'static str, cl_channel_order) {
        if self.count == 1 { ("R", CL_R) } else { ("RGBA", CL_RGBA) }
    }

    fn pixels(self, levels: &[[u8; 4]]) -> Vec<u8> {
        let bits = |&level: &u8| match self.channel.id {
            CL_FLOAT => f32::from(level).to_bits(),
            CL_HALF_FLOAT => half(level.into()).into(),
            _ => level.into(),
        };
        let channels = levels.iter().flat_map(|pixel| &pixel[..self.count]).map(bits);
        channels.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.channel.bytes)).collect()
    }

    fn read(self) -> Job {
        let Channel { id, seen: [ending, _], unit, .. } = *self.channel;
        let mut job = Job::new(&format!(
            "{PRELUDE}
            __kernel void read(read_only image2d_t image, __global float *out) {{
                out[INDEX] = SUM(read_image{ending}(image, AT)) * {unit};
            }}"
        ));
        let levels = levels(&mut job);
        let (image, out) = (job.input(&self.pixels(&levels)), job.output::<f32>(VALUES));
        job.make_image_of(image, SIDE, self.order().1, id);
        job.launch("read", &[&image, &out], [SIDE, SIDE], GROUP);
        let colour = move |pixel: [u8; 4]| match self.count {
            1 => [pixel[0].into(), 0.0, 0.0, unit.into()],
            _ => pixel.map(f64::from),
        };
        let sums = levels.into_iter().map(move |pixel| sum(colour(pixel).into_iter()));
        job.expect::<f32, _>(out, off_by(0.25), || sums);
        job
    }

    fn write(self) -> Job {
        let Channel { id, bytes, seen: [ending, colour], unit, .. } = *self.channel;
        let scaling = if unit == 1 { String::new() } else { format!("* (1.0f / {unit})") };
        let mut job = Job::new(&format!(
            "{PRELUDE}
            __kernel void write(__global const uchar4 *levels, write_only image2d_t image) {{
                write_image{ending}(image, AT, convert_{colour}(levels[INDEX]) {scaling});
            }}"
        ));
        let levels = levels(&mut job);
        let (input, image) = (job.input(&levels), job.output::<u8>(VALUES * self.count * bytes));
        job.make_image_of(image, SIDE, self.order().1, id);
        job.launch("write", &[&input, &image], [SIDE, SIDE], GROUP);
        job.expect::<u8, _>(image, EXACT, move || self.pixels(&levels));
        job
    }
}

/// The pixel that an index stands for; none on the border.
type Addressing = fn(isize) -> Option<isize>;

const LAST: isize = SIDE as isize - 1;
const ADDRESSINGS: [(&str, Addressing); 5] = [
    ("NONE", Some),
    ("CLAMP_TO_EDGE", |at| Some(at.clamp(0, LAST))),
    ("CLAMP", |at| (0..=LAST).contains(&at).then_some(at)),
    ("REPEAT", |at| Some(at & LAST)),
    ("MIRRORED_REPEAT", |at| Some(if at & (LAST + 1) == 0 { at } else { !at } & LAST)),
];

/// Turns and zooms a picture. Its coordinates are exact, and never on the edge of a pixel.
fn sample(mode: &str, address: Addressing, filter: &str) -> Job {
    let (zoom, middle) = (if mode == "NONE" { 0.75 } else { 1.25 }, (SIDE / 2) as f64);
    let mut job = Job::new(&format!(
        "{PRELUDE}
        __constant sampler_t sampler =
            CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_{mode} | CLK_FILTER_{filter};
        __kernel void sample(read_only image2d_t image, __global float *out) {{
            float2 from = (convert_float2(AT) - {middle}) * {zoom}f;
            float2 at = from + (float2)(from.y, -from.x) / 8 + ({middle} + 1.0f / 64);
            out[INDEX] = SUM(read_imagef(image, sampler, at / {SIDE})) * 255;
        }}"
    ));
    let levels = levels(&mut job);
    let (image, out) = (job.input(&levels), job.output::<f32>(VALUES));
    job.make_image(image, SIDE);
    job.launch("sample", &[&image, &out], [SIDE, SIDE], GROUP);
    let is_linear = filter == "LINEAR";
    // The two pixels along an axis, with their weights.
    let taps = move |at: f64| {
        let at = at + middle + 1.0 / 64.0;
        let at = if is_linear { at - 0.5 } else { at.floor() };
        let (near, far) = (at.floor() as isize, at - at.floor());
        [(address(near), 1.0 - far), (address(near + 1), far)]
    };
    let sampled = move |(x, y): (usize, usize)| -> f64 {
        let [x, y] = [x, y].map(|at| (at as f64 - middle) * zoom);
        let (columns, rows) = (taps(x + y / 8.0), taps(y - x / 8.0));
        let corner = |((x, u), (y, v)): ((Option<isize>, f64), (Option<isize>, f64))| {
            let pixel = levels[y? as usize * SIDE + x? as usize];
            Some(u * v * sum(pixel.into_iter().map(f64::from)))
        };
        cells(2).map(|(i, j)| (columns[i], rows[j])).filter_map(corner).sum()
    };
    job.expect::<f32, _>(out, off_by(1.0), || cells(SIDE).map(sampled));
    job
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (family, job) in [("read", Format::read as fn(Format) -> Job), ("write", Format::write)] {
        for channel in CHANNELS {
            for format in channel.counts.iter().map(|&count| Format { channel, count }) {
                let channels = channel.name.trim_start_matches("CL_");
                let name = format!("{family} {} {channels}", format.order().0);
                cases.push(Case::new(family, name, move || job(format)));
            }
        }
    }
    for filter in ["NEAREST", "LINEAR"] {
        for (mode, address) in ADDRESSINGS {
            let job = move || sample(mode, address, filter);
            cases.push(Case::new("sampler", format!("{filter} {mode}"), job));
        }
    }
    cases
}
