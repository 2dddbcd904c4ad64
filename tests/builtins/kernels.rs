//! The built-ins that need a range of work-items or real memory, through the driver.

use crate::common::session;
use crate::common::session::set_arg;

/// Runs `body` with `v` pointing to the given values, and gives what they become.
fn run(body: &str, global: &[usize], local: &[usize], values: &[i32]) -> Vec<i32> {
    let session = session();
    let source = format!("kernel void k(global int *v) {{ {body} }}");
    let program = session.build(source, "-cl-std=CL3.0").unwrap_or_else(|(_, log)| panic!("{log}"));
    let kernel = crate::common::session::kernel_of(&program, "k");
    let buffer = session.upload(values);
    set_arg(&kernel, 0, *buffer);
    session.launch(&kernel, global, local);
    session.download(&buffer)
}

fn count_to(end: i32) -> Vec<i32> {
    (0..end).collect()
}

#[test]
fn work_item_functions_take_any_dimension() {
    let body = "size_t i = get_global_linear_id(), d = v[i];
        v[i] = get_global_size(d) * 1000 + get_group_id(d) * 100 + get_local_linear_id() * 10
            + get_work_dim();";
    let got = run(body, &[4, 3], &[2, 3], &[0, 1, 0, 2, 3, 0, 1, 99, 0, 0, 0, -1]);
    assert_eq!(got, [4002, 3012, 4102, 1012, 1022, 4032, 3022, 1032, 4042, 4052, 4142, 1052]);
}

#[test]
fn atomics_count_every_work_item() {
    let body = "int i = get_global_id(0) - 500;
        atomic_add(v, i); atomic_dec(v + 1); atomic_min(v + 2, i); atomic_max((global uint *)v + 3, (uint)i);
        atom_add((global long *)(v + 4), 1L << 30);
        atomic_fetch_or_explicit((global atomic_int *)v + 6, 1 << (i & 7), memory_order_relaxed,
            memory_scope_work_group);
        for (int seen = 0, old; (old = atomic_cmpxchg(v + 7, seen, seen + 2)) != seen;) seen = old;
        int expected = 0;
        while (!atomic_compare_exchange_weak_explicit((global atomic_int *)v + 8, &expected,
            expected + 3, memory_order_relaxed, memory_order_relaxed, memory_scope_work_group));";
    let got = run(body, &[1000], &[50], &[0; 9]);
    assert_eq!(got, [-500, -1000, -500, -1, 0, 250, 255, 2000, 3000]);
}

#[test]
fn group_copies_follow_their_strides() {
    let body = "local int t[4];
        event_t e = async_work_group_strided_copy(t, v + 1, 4, 3, 0);
        wait_group_events(1, &e);
        t[get_local_id(0)] *= -1;
        barrier(CLK_LOCAL_MEM_FENCE);
        e = async_work_group_strided_copy(v, t, 4, 2, 0);
        wait_group_events(1, &e);";
    let got = run(body, &[4], &[4], &count_to(12));
    assert_eq!(got, [-1, 1, -4, 3, -7, 5, -10, 7, 8, 9, 10, 11]);
}

#[test]
fn vectors_of_three_are_packed_unless_aligned() {
    let body = "vstore3(vload3(1, v).zyx, 2, v);
        vstorea_half3((float3)(1, 2, -2), 1, (global half *)v);
        v[0] = vload_half3(1, (global half *)v).z;";
    assert_eq!(run(body, &[1], &[1], &count_to(10)), [2, 1, 0x4000_3c00, 0xc000, 4, 5, 5, 4, 3, 9]);
}

#[test]
fn shuffles_and_selects_read_the_stated_bits() {
    let body = "int4 a = vload4(0, v), b = a + 10;
        vstore4(shuffle2(a, b, as_uint4(a * 3 + 16)) + select(0 * a, 100 * b, a - 2), 0, v);
        v[4] = any(a - 1) * 10 + all(a - 3);";
    assert_eq!(run(body, &[1], &[1], &count_to(5)), [1000, 1103, 12, 1, 10]);
}
