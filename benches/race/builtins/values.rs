//! The built-ins that make a value from values, and those that load and store one.

use super::Case;
use crate::math::VALUES;
use crate::workloads::job::{EXACT, Job, Memory, within};
use bytemuck::{Pod, cast_slice};
use fastrand::Rng;
use std::array::from_fn;

/// A scalar or a vector of OpenCL C.
pub trait Value: Pod {
    const IS_FLOAT: bool = false;

    fn name() -> String;
    fn draw(random: &mut Rng) -> Self;

    fn expect(job: &mut Job, memory: Memory, host: impl FnOnce() -> Vec<Self> + 'static) {
        if Self::IS_FLOAT {
            job.expect::<f32, _>(memory, within(1e-3), || cast_slice::<_, f32>(&host()).to_vec());
        } else {
            job.expect::<u8, _>(memory, EXACT, || cast_slice::<_, u8>(&host()).to_vec());
        }
    }
}

macro_rules! integers {
    ($($type:ident $name:literal),*) => {$(
        impl Value for $type {
            fn name() -> String {
                $name.into()
            }

            fn draw(random: &mut Rng) -> Self {
                random.$type(..)
            }
        }
    )*};
}

integers!(u8 "uchar", i16 "short", u16 "ushort", i32 "int", u32 "uint", u64 "ulong");

impl Value for f32 {
    const IS_FLOAT: bool = true;

    fn name() -> String {
        "float".into()
    }

    /// Multiples of an eighth between ±256, which are exact as halves too.
    fn draw(random: &mut Rng) -> Self {
        f32::from(random.i16(-2047..2048)) / 8.0
    }
}

impl<T: Value, const LANES: usize> Value for [T; LANES]
where
    Self: Pod,
{
    const IS_FLOAT: bool = T::IS_FLOAT;

    fn name() -> String {
        format!("{}{LANES}", T::name())
    }

    fn draw(random: &mut Rng) -> Self {
        from_fn(|_| T::draw(random))
    }
}

/// The bits of the half that equals `x`, which is zero or in the range of normal halves.
pub fn half(x: f32) -> u16 {
    let magnitude = (x.abs().to_bits() >> 13).saturating_sub((127 - 15) << 10);
    magnitude as u16 | u16::from(x.is_sign_negative()) << 15
}

/// Gives each work-item's `x` and `y` to `statement`, which sets `out[i]`.
fn job<In: Pod, Out: Value>(
    input: &str,
    statement: &str,
    draw: fn(&mut Rng) -> In,
    host: impl Fn(In, In) -> Out + 'static,
) -> Job {
    let mut job = Job::new(&format!(
        "__kernel void apply(__global const {input} *xs, __global const {input} *ys, __global {} *out) {{
            int i = get_global_id(0);
            {input} x = xs[i], y = ys[i];
            {statement};
        }}",
        Out::name()
    ));
    let [xs, ys] = [(); 2].map(|()| job.draw(VALUES, draw));
    let (inputs, out) = ([job.input(&xs), job.input(&ys)], job.output::<Out>(VALUES));
    job.launch("apply", &[&inputs[0], &inputs[1], &out], [VALUES], [256]);
    Out::expect(&mut job, out, move || xs.into_iter().zip(ys).map(|(x, y)| host(x, y)).collect());
    job
}

/// Named by the first function in `statement`, and the type of its operands.
fn stated<In: Value, Out: Value>(
    family: &'static str,
    statement: &str,
    host: impl Fn(In, In) -> Out + Copy + 'static,
) -> Case {
    let function = statement.split('(').next().and_then(|start| start.rsplit(' ').next());
    let name = format!("{} {}", function.expect("a call"), In::name());
    let statement = statement.to_owned();
    Case::new(family, name, move || job(&In::name(), &statement, In::draw, host))
}

fn call<In: Value, Out: Value>(
    family: &'static str,
    call: &str,
    host: impl Fn(In, In) -> Out + Copy + 'static,
) -> Case {
    stated(family, &format!("out[i] = {call}"), host)
}

fn each<In: Copy, Out, const LANES: usize>(
    lane: fn(In, In) -> Out,
) -> impl Fn([In; LANES], [In; LANES]) -> [Out; LANES] + Copy {
    move |x, y| from_fn(|at| lane(x[at], y[at]))
}

fn dot(x: [f32; 4], y: [f32; 4]) -> f32 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn cross(x: [f32; 4], y: [f32; 4]) -> [f32; 4] {
    let lane = |next: usize, last: usize| x[next] * y[last] - x[last] * y[next];
    [lane(1, 2), lane(2, 0), lane(0, 1), 0.0]
}

fn mad_sat(x: i32, y: i32) -> i32 {
    let exact = i64::from(x) * i64::from(y >> 30) + i64::from(y);
    exact.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

fn smoothstep(x: f32, y: f32) -> f32 {
    let t = ((y - x) / 300.0).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Turns round each vector of a buffer of scalars.
fn packed<T: Value, const LANES: usize>() -> Job {
    let backwards = String::from_iter((0..LANES).rev().map(|lane| format!("{lane:x}")));
    let mut job = Job::new(&format!(
        "__kernel void turn(__global const {0} *in, __global {0} *out) {{
            vstore{LANES}(vload{LANES}(get_global_id(0), in).s{backwards}, get_global_id(0), out);
        }}",
        T::name()
    ));
    let mut values = job.draw(LANES * VALUES, T::draw);
    let (input, out) = (job.input(&values), job.output::<T>(values.len()));
    job.launch("turn", &[&input, &out], [VALUES], [256]);
    values.chunks_mut(LANES).for_each(<[T]>::reverse);
    T::expect(&mut job, out, || values);
    job
}

fn vload_half4() -> Job {
    let draw = |random: &mut Rng| from_fn(|_| half(f32::from(random.u8(1..))));
    let float = |bits: u16| f32::from_bits((u32::from(bits) + ((127 - 15) << 10)) << 13);
    let statement = "out[i] = vload_half4(i, (__global const half *)xs)";
    job::<[u16; 4], _>("ushort4", statement, draw, move |x, _| x.map(float))
}

pub fn cases() -> Vec<Case> {
    vec![
        call("integer", "add_sat(x, y)", each::<_, _, 4>(u8::saturating_add)),
        call("integer", "abs_diff(x, y)", each::<_, _, 8>(i16::abs_diff)),
        call("integer", "clz(x) + popcount(y)", |x: u32, y: u32| {
            x.leading_zeros() + y.count_ones()
        }),
        call("integer", "rotate(x, y)", u32::rotate_left),
        call("integer", "mad_sat(x, y >> 30, y)", mad_sat),
        call("integer", "mul_hi(x, y)", |x: u64, y| x.carrying_mul(y, 0).1),
        call("common", "smoothstep(x, x + 300, y)", smoothstep),
        call(
            "common",
            "mix(clamp(x, -9.0f, 9.0f), sign(y), 0.25f)",
            each::<f32, _, 4>(|x, y| 0.75 * x.clamp(-9.0, 9.0) + 0.25 * (y * 8.0).clamp(-1.0, 1.0)),
        ),
        call("geometric", "dot(x, y)", dot),
        call("geometric", "cross(x, y)", cross),
        call("geometric", "normalize(x)", |x: [f32; 4], _| x.map(|lane| lane / dot(x, x).sqrt())),
        call("relational", "select(x, y, isless(x, y))", each::<_, _, 4>(f32::max)),
        call("relational", "any(x & y)", |x: [i32; 4], y: [i32; 4]| {
            i32::from((0..4).any(|at| x[at] & y[at] < 0))
        }),
        call(
            "conversion",
            "convert_uchar4_sat_rte(x)",
            each::<f32, _, 4>(|x, _| x.round_ties_even() as u8),
        ),
        call("conversion", "convert_float4(x)", each::<u8, _, 4>(|x, _| f32::from(x))),
        call("conversion", "convert_float_rtz(x)", |x: u32, _| x as f32),
        call("conversion", "convert_ulong_sat(x)", |x: f32, _| x as u64),
        Case::new("vector_data", "vload3 and vstore3 float", packed::<f32, 3>),
        Case::new("vector_data", "vload16 and vstore16 uchar", packed::<u8, 16>),
        Case::new("vector_data", "vload_half4", vload_half4),
        stated(
            "vector_data",
            "vstore_half4(x, i, (__global half *)out)",
            each::<_, _, 4>(|x, _| half(x)),
        ),
        stated("vector_data", "vstore_half_rtz(x, i, (__global half *)out)", |x, _| half(x)),
        call("shuffle", "shuffle(x, y)", |x: [u32; 4], y: [u32; 4]| y.map(|at| x[at as usize % 4])),
        call("shuffle", "shuffle2(x, ~x, y)", |x: [u8; 16], y: [u8; 16]| {
            y.map(
                |at| if at & 16 == 0 { x[usize::from(at % 16)] } else { !x[usize::from(at % 16)] },
            )
        }),
    ]
}
