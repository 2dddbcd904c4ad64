//! Small kernels for particular transformations. Each has its right values, on every path.

use crate::compare::{Case, Input};
use sandhill::compiler::group::Layout;
use sandhill::runtime::launch::NdRange;
use sandhill::runtime::settings::Simd;

const INPUT_WORDS: u32 = 4096;

fn input(at: u32) -> u32 {
    at.wrapping_mul(2_654_435_761) >> 8
}

/// `body` has `in`, `out`, `n` (the global size), `i` and `l` (the global and local id).
fn case(body: &str, global: usize, local: usize) -> Case {
    let source = format!(
        "kernel void k(global const uint *in, global uint *out, int n) {{
            uint i = get_global_id(0), l = get_local_id(0);
            {body}
        }}"
    );
    let words = (0..INPUT_WORDS).flat_map(|at| input(at).to_le_bytes()).collect();
    let inputs =
        vec![Input::Buffer(words), Input::Buffer(vec![0; 4 * global]), Input::Int(global as i32)];
    let range = NdRange {
        dimensions: 1,
        offset: [0; 3],
        global: [global, 1, 1],
        local: Some([local, 1, 1]),
    };
    Case { source, range, inputs }
}

fn check(body: &str, global: usize, local: usize, expected: impl Fn(u32) -> u32) {
    let buffers = case(body, global, local).agreed_result(|_, _| true).unwrap();
    let words = buffers[1].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    assert_eq!(words.collect::<Vec<_>>(), (0..global as u32).map(expected).collect::<Vec<_>>());
}

fn layouts(body: &str) -> Vec<Layout> {
    let case = case(body, 256, 64);
    let executable =
        sandhill::runtime::launch::Executable::limited_to(case.build().unwrap(), Simd::Bits128);
    let mut layouts = Vec::new();
    case.run(&executable, true, |launch| {
        layouts.clone_from(&launch.report()?.decisions.layouts);
        None
    });
    layouts
}

fn sum(values: impl Iterator<Item = u32>) -> u32 {
    values.fold(0, u32::wrapping_add)
}

#[test]
fn an_idle_first_lane_may_have_a_wrapped_index() {
    check("if (i > 0) out[i] = in[i - 1];", 64, 32, |i| i.checked_sub(1).map_or(0, input));
}

#[test]
fn clamped_neighbours_are_right_at_both_edges() {
    let body = "out[i] = in[max((int)i - 2, 0)] ^ in[min((int)i + 3, n - 1)];";
    check(body, 1024, 256, |i| input(i.saturating_sub(2)) ^ input((i + 3).min(1023)));
}

#[test]
fn a_grid_stride_loop_with_a_ragged_end_visits_each_element_once() {
    let body =
        "uint s = 0; for (uint j = i; j < 4000; j += get_global_size(0)) s += in[j]; out[i] = s;";
    check(body, 256, 64, |i| sum((i..4000).step_by(256).map(input)));
}

#[test]
fn walks_down_columns_and_along_rows_keep_their_order() {
    let fold = |values: &mut dyn Iterator<Item = u32>| {
        values.fold(0u32, |s, at| s.wrapping_mul(3).wrapping_add(input(at)))
    };
    let column = "uint s = 0; if (i < 250) { for (int j = 0; j < n / 17; j++) s = s * 3 + in[j * n + i]; out[i] = s; }";
    check(column, 256, 64, |i| if i < 250 { fold(&mut (0..15).map(|j| j * 256 + i)) } else { 0 });
    let row = "uint s = 0; for (int j = 0; j < 127; j++) s = s * 3 + in[i * 128 + j]; out[i] = s;";
    check(row, 32, 16, |i| fold(&mut (i * 128..i * 128 + 127)));
}

#[test]
fn work_items_that_return_before_a_barrier_stay_out() {
    let body = "local uint t[64]; if (l >= 40) return; t[l] = in[i]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[39 - l];";
    check(body, 128, 64, |i| if i % 64 < 40 { input(i - i % 64 + 39 - i % 64) } else { 0 });
}

#[test]
fn a_private_array_outlives_a_choice_between_barriers() {
    let body = "uint own[4] = {i, 2 * i, 3 * i, 4 * i}, s = 0;
        if (get_group_id(0) & 1) { s = own[in[i] % 4]; barrier(CLK_LOCAL_MEM_FENCE); }
        out[i] = s + 1;";
    check(body, 256, 128, |i| 1 + if i >= 128 { (input(i) % 4 + 1) * i } else { 0 });
}

#[test]
fn combined_atomics_hand_out_distinct_tickets() {
    let body = "local uint next, seen[64]; next = 0; seen[l] = 0; barrier(CLK_LOCAL_MEM_FENCE);
        if (l % 3) seen[atomic_inc(&next)] += 1;
        barrier(CLK_LOCAL_MEM_FENCE); out[i] = seen[l];";
    check(body, 128, 64, |i| (i % 64 < 42).into());
}

#[test]
fn a_spin_lock_does_not_starve_its_own_vector() {
    let body = "while (atomic_xchg(&out[1], 1)) {} ((volatile global uint *)out)[0] += 2; atomic_xchg(&out[1], 0);";
    check(body, 64, 32, |i| if i == 0 { 128 } else { 0 });
}

#[test]
fn division_by_constants_is_exact() {
    let body = "uint x = in[i] * 257u; int s = x; ulong w = (ulong)x * x;
        out[i] = x / 7 + x % 1000 + s / -9 + s % 16 + (uint)(w / 10) + (uint)((long)w % -7) + x / 0xfffffffeu;";
    check(body, 512, 64, |i| {
        let x = input(i).wrapping_mul(257);
        let (s, w) = (x as i32, u64::from(x) * u64::from(x));
        sum([
            x / 7,
            x % 1000,
            (s / -9) as u32,
            (s % 16) as u32,
            (w / 10) as u32,
            (w as i64 % -7) as u32,
            x / 0xffff_fffe,
        ]
        .into_iter())
    });
}

#[test]
fn a_zero_among_constant_divisors_acts_as_one() {
    let body = "long2 q = (long2)(in[i]) / (long2)(0, -1); out[i] = q.x - 2 * q.y;";
    check(body, 16, 8, |i| 3 * input(i));
}

#[test]
fn every_half_converts_alike_with_and_without_the_instructions() {
    let body = "ushort h = i; float x = vload_half(0, (half *)&h);
        ushort back, near; vstore_half(x, 0, (half *)&back); vstore_half(as_float(as_uint(x) + 0x1000), 0, (half *)&near);
        out[i] = back | near << 16;";
    check(body, 1 << 16, 256, |i| {
        let size = i & 0x7fff;
        let back = if size > 0x7c00 { i | 0x200 } else { i };
        // Half a unit more is a tie for a normal half, and too little to move a subnormal one.
        let near = match size {
            0x7c00.. => i | 0x200,
            0x400.. => i + i % 2,
            _ => i,
        };
        back | near << 16
    });
}

#[test]
fn a_union_is_read_through_other_members() {
    let body = "union { uint w[2]; uchar b[8]; ulong all; } u; u.all = 0; u.w[0] = in[i]; u.b[5] = l; out[i] = u.b[1] + (uint)(u.all >> 32);";
    check(body, 32, 16, |i| (input(i) >> 8 & 0xff) + (i % 16) * 256);
}

#[test]
fn a_function_too_large_to_inline_everywhere_stays_a_call() {
    let mut case =
        case("uint4 v = in[i]; REPEAT(REPEAT(v = stir(v, l);)) out[i] = v.x + v.w;", 16, 8);
    let stir = "#define REPEAT(x) x x x x x x x x x x x x x x x x
        uint4 stir(uint4 v, uint k) { REPEAT(v = (v.yzwx ^ k) * 3u + (v >> 7);) return v; }\n";
    case.source.insert_str(0, stir);
    let buffers = case.agreed_result(|_, variant| variant == 1).unwrap();
    let step = |v: [u32; 4], _| {
        std::array::from_fn(|at| (v[(at + 1) % 4] ^ 3).wrapping_mul(3).wrapping_add(v[at] >> 7))
    };
    let v = (0..16 * 16 * 16).fold([input(3); 4], step);
    assert_eq!(buffers[1][12..16], v[0].wrapping_add(v[3]).to_le_bytes());
}

#[test]
fn regions_get_vectors_unless_one_work_item_has_all_the_work() {
    let body =
        "local uint t[64]; t[l] = in[i]; barrier(CLK_LOCAL_MEM_FENCE); if (l == 0) out[i] = t[5];";
    assert_eq!(layouts(body).iter().map(|layout| layout.lanes).collect::<Vec<_>>(), [4, 1]);
}

/// The global ids from the start of `i`'s run of `size` up to `end`, or to the run's end.
fn run_of(i: u32, size: u32, end: u32) -> std::ops::Range<u32> {
    i - i % size..end.min(i - i % size + size)
}

#[test]
fn sub_groups_reduce_and_scan() {
    let body = "out[i] = sub_group_reduce_add(in[i]) ^ sub_group_scan_exclusive_max(in[i]);";
    check(body, 44, 16, |i| {
        sum(run_of(i, 8, 44).map(input)) ^ run_of(i, 8, i).map(input).max().unwrap_or(0)
    });
}

#[test]
fn only_the_work_items_that_are_present_take_part() {
    let body = "for (uint n = 0; n < i % 3; n++) out[i] += sub_group_ballot(1).x;";
    check(body, 64, 32, |i| {
        let present =
            |n| sum(run_of(i, 8, 64).map(|other| u32::from(n < other % 3) << (other % 8)));
        sum((0..i % 3).map(present))
    });
}

#[test]
fn shuffles_take_places_from_data() {
    let body = "out[i] = sub_group_shuffle((ulong)in[i] << 20, in[i + 1] % 8) >> 20;";
    check(body, 64, 64, |i| input(i - i % 8 + input(i + 1) % 8));
}

#[test]
fn a_sub_group_barrier_orders_local_memory() {
    let body = "local uint shown[64]; shown[l] = in[i];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); out[i] = shown[l ^ 5];";
    check(body, 128, 64, |i| input(i ^ 5));
}

#[test]
fn work_groups_reduce_scan_and_broadcast() {
    let body = "uint before = work_group_scan_exclusive_add(in[i]);
        out[i] = before + work_group_reduce_min(in[i]) + work_group_broadcast(before, 3);";
    for size in [5, 20, 256] {
        check(body, 2 * size as usize, size as usize, |i| {
            let before = |i| sum(run_of(i, size, i).map(input));
            let least = run_of(i, size, u32::MAX).map(input).min().unwrap();
            sum([before(i), least, before(i - i % size + 3)].into_iter())
        });
    }
}

#[test]
fn vectors_across_groups_leave_every_id_as_it_was() {
    let (groups, local) = ([11, 3, 2], [8, 2, 3]);
    let source = "kernel void k(global uint *out) {
        uint group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0);
        uint at = get_local_linear_id() * 66 + group + get_group_id(0), sum = 0;
        for (int d = 0; d < 3; d++)
            sum = (sum * 37 + get_global_id(d)) * 37 + get_global_size(d) + get_local_size(d);
        out[at] = sum;
    }";
    let global = [0, 1, 2].map(|d| groups[d] * local[d]);
    let range = NdRange { dimensions: 3, offset: [0; 3], global, local: Some(local) };
    let case =
        Case { source: source.into(), range, inputs: vec![Input::Buffer(vec![0; 4 * 66 * 48])] };
    let expected = (0..66 * 48).flat_map(|at: usize| {
        let digit = |number: usize, sizes: [usize; 3], d: usize| {
            number / sizes[..d].iter().product::<usize>() % sizes[d]
        };
        let sum = (0..3).fold(0, |sum, d| {
            let id = digit(at % 66, groups, d) * local[d] + digit(at / 66, local, d);
            (sum * 37 + id) * 37 + global[d] + local[d]
        });
        (sum as u32).to_le_bytes()
    });
    assert_eq!(case.agreed_result(|_, _| true).unwrap()[0], Vec::from_iter(expected));
}

#[test]
fn a_shared_divisor_of_any_size_or_sign_divides_exactly() {
    // Each divisor is a power of two or next to one, and each dividend a multiple or next to one.
    let body = "uint sum = 0;
        for (int k = 0; k < n - 64; k++) {
            uint d = ((1u << k % 32) + k / 32 % 3 - 1) * (k < 96 ? 1 : -1);
            d += d == 0;
            uint x = i < 4 ? 0x7fffffff + i : in[i] * 251 / d * d + i % 3 - 1;
            long wide = (long)(int)x << 20;
            sum = sum * 31 + x / d + x % d * 3 + wide / (int)d * 5 + wide % (int)d * 7;
            if (d != -1)
                sum += (int)x / (int)d * 11 + (int)x % (int)d * 13;
        }
        out[i] = sum;";
    check(body, 256, 64, |i| {
        (0..192).fold(0u32, |all, k: u32| {
            let size = (1u32 << (k % 32)) + k / 32 % 3 - 1;
            let d = if k < 96 { size } else { size.wrapping_neg() }.max(1);
            let near = (input(i) * 251 / d * d).wrapping_add(i % 3).wrapping_sub(1);
            let x = if i < 4 { 0x7fff_ffff + i } else { near };
            let [signed, by] = [x, d].map(|it| i64::from(it as i32));
            let narrow = if by == -1 { 0 } else { signed / by * 11 + signed % by * 13 };
            let wide = (signed << 20) / by * 5 + (signed << 20) % by * 7;
            let parts =
                [all.wrapping_mul(31), x / d, (x % d).wrapping_mul(3), (wide + narrow) as u32];
            sum(parts.into_iter())
        })
    });
}

#[test]
fn indices_may_be_in_a_run_or_alike_or_neither() {
    let body = "uint kind = i / 8 % 4, own = in[i], zero = own >> 24;
        uint at = kind == 0 ? i + zero : kind == 1 ? zero : kind == 2 ? own % 4096 : i ^ 1;
        if (i % 40 != 3)
            out[i + zero] = in[at];";
    check(body, 256, 64, |i| {
        let at = [i, 0, input(i) % 4096, i ^ 1][i as usize / 8 % 4];
        if i % 40 == 3 { 0 } else { input(at) }
    });
}

#[test]
fn components_that_are_written_out_keep_their_own_operands() {
    let body = "uint4 x = vload4(i, in), y = vload4(i + 1, in), z = y;
        y.x += n * x.x; y.y += n * x.y; y.z += n * x.z; y.w += n * x.w;
        z.x -= x.y; z.y -= x.x; z.z -= x.z; z.w -= x.w;
        uint4 both = y ^ z;
        out[i] = both.x + 2 * both.y + 3 * both.z + 4 * both.w;";
    check(body, 64, 32, |i| {
        let (x, y) = (|at: u32| input(4 * i + at), |at: u32| input(4 * i + 4 + at));
        let lane = |(at, other)| (y(at) + 64 * x(at)) ^ y(at).wrapping_sub(x(other));
        sum((0..4).zip([1, 0, 2, 3]).map(|pair| lane(pair).wrapping_mul(pair.0 + 1)))
    });
}

#[test]
fn narrow_loads_under_a_mask_keep_to_mapped_pages() {
    let byte = |at: u32| u32::from(input(at / 4).to_le_bytes()[at as usize % 4]);
    let body = "global const uchar *bytes = (global const uchar *)in; uint s = 0;
        if (i >= 3) s += bytes[i - 3];
        if (i % 5 < 2 && i < 61) s += bytes[16384 - 61 + i];
        if (i < 45) s += in[4096 - 90 + 2 * i + 1];
        out[i] = s;";
    check(body, 128, 64, |i| {
        let first = if i >= 3 { byte(i - 3) } else { 0 };
        let last = if i % 5 < 2 && i < 61 { byte(16384 - 61 + i) } else { 0 };
        first + last + if i < 45 { input(4096 - 90 + 2 * i + 1) } else { 0 }
    });
}

#[test]
fn products_of_short_and_of_long_lanes_and_their_bit_counts_are_exact() {
    let body = "uint w = in[i] * 257; short a = w, c = w >> 16; uchar u = w >> 8;
        ulong x = upsample(w, ~w * 3), y = x * x + 1;
        ulong wide = mul_hi(x, y) ^ mul_hi((long)x, (long)y) ^ y / 1000003 ^ mul_hi(x, (ulong)w);
        out[i] = (uint)(a * c) + (uint)(u * a) + (uint)(c * -7) + (uint)(a * (short)-n)
            + (uint)(wide >> 32) + (uint)wide + popcount(w) + (popcount(y) << 8) + (ctz(y << u) << 16);";
    check(body, 256, 64, |i| {
        let w = input(i).wrapping_mul(257);
        let (a, c, u) =
            (i32::from(w as i16), i32::from((w >> 16) as i16), i32::from((w >> 8) as u8));
        let x = u64::from(w) << 32 | u64::from((!w).wrapping_mul(3));
        let y = x.wrapping_mul(x).wrapping_add(1);
        let high = |a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> 64) as u64;
        let signed = ((i128::from(x as i64) * i128::from(y as i64)) >> 64) as u64;
        let wide = high(x, y) ^ signed ^ (y / 1_000_003) ^ high(x, w.into());
        let products = [a * c, u * a, c * -7, a * -256].map(i32::cast_unsigned);
        let zeros = y.wrapping_shl(u as u32).trailing_zeros();
        let rest =
            [(wide >> 32) as u32, wide as u32, w.count_ones(), y.count_ones() << 8, zeros << 16];
        sum(products.into_iter().chain(rest))
    });
}

#[test]
fn long_lanes_become_doubles_with_one_rounding() {
    let body = "ulong x = upsample(in[i] * 257, in[i + 1] << 9 | l & 1) >> (l % 3 * 6);
        ulong bits = as_ulong((double)x) ^ as_ulong((double)(long)-x) << 1;
        out[i] = bits ^ bits >> 32;";
    check(body, 256, 64, |i| {
        let high = u64::from(input(i).wrapping_mul(257));
        let x = (high << 32 | u64::from(input(i + 1) << 9 | i & 1)) >> (i % 64 % 3 * 6);
        let bits = (x as f64).to_bits() ^ (x.wrapping_neg() as i64 as f64).to_bits() << 1;
        (bits ^ bits >> 32) as u32
    });
}

#[test]
fn what_all_load_after_a_barrier_is_this_rounds_value() {
    let body = "local uint shared[2]; uint s = 0;
        for (uint round = 0; round < n / 64; round++) {
            if (l == round) shared[0] = in[i] % 64, shared[1] = round;
            barrier(CLK_LOCAL_MEM_FENCE);
            uint limit = shared[0], picked = in[limit + shared[1]];
            if (l < limit) s += picked;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[i] = s;";
    check(body, 256, 64, |i| {
        let limits = (0..4).map(|round| (round, input(i / 64 * 64 + round) % 64));
        sum(limits.filter(|&(_, limit)| i % 64 < limit).map(|(round, limit)| input(limit + round)))
    });
}
