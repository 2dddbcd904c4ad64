//! Atomic updates of global memory, at one address or scattered over many.

use super::Case;
use super::values::Value;
use crate::math::VALUES;
use crate::workloads::job::Job;

const SCATTERED: usize = 4096;
const START: u8 = 100;

/// `call` updates `*p` with `x`. The result must not depend on the order of the updates.
fn job<T: Value + From<u8>>(call: &str, places: usize, update: fn(T, T) -> T) -> Job {
    let mut job = Job::new(&format!(
        "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        __kernel void reset(__global {0} *places) {{ places[get_global_id(0)] = {START}; }}
        __kernel void update(__global const uint *keys, __global {0} *places) {{
            uint key = keys[get_global_id(0)];
            volatile __global {0} *p = places + key % {places};
            {0} x = key >> 24;
            {call};
        }}",
        T::name()
    ));
    job.options += " -cl-std=CL3.0";
    let keys = job.draw(VALUES, u32::draw);
    let (input, out) = (job.input(&keys), job.output::<T>(places));
    job.launch("reset", &[&out], [places], [places.min(256)]);
    job.launch("update", &[&input, &out], [VALUES], [256]);
    T::expect(&mut job, out, move || {
        let mut values = vec![T::from(START); places];
        for key in keys {
            let place = &mut values[key as usize % places];
            *place = update(*place, T::from((key >> 24) as u8));
        }
        values
    });
    job
}

fn case<T: Value + From<u8>>(call: &'static str, places: usize, update: fn(T, T) -> T) -> Case {
    let function = call.split('(').next().expect("a call");
    let spread = if places == 1 { ", one address" } else { "" };
    let name = format!("{function} {}{spread}", T::name());
    Case::new("atomic", name, move || job(call, places, update))
}

pub fn cases() -> Vec<Case> {
    vec![
        case("atomic_add(p, x)", SCATTERED, u32::wrapping_add),
        case("atomic_inc(p)", 1, |old: u32, _| old + 1),
        case("atomic_max(p, x)", SCATTERED, i32::max),
        case("atomic_min(p, x)", 1, u32::min),
        case("atomic_or(p, x)", SCATTERED, |old: u32, x| old | x),
        case("atomic_xchg(p, 7)", SCATTERED, |_: u32, _| 7),
        case("atomic_cmpxchg(p, 100, 7)", SCATTERED, |_: u32, _| 7),
        case("atom_add(p, x)", SCATTERED, u64::wrapping_add),
        case("atomic_fetch_add((__global atomic_float *)p, x)", SCATTERED, |old: f32, x| old + x),
    ]
}
