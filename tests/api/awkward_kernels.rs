//! Valid kernels of the kinds that CPU drivers get wrong, against values worked out on the host.

use crate::prelude::*;
use std::num::Wrapping;

type Word = Wrapping<u32>;

const GROUPS: usize = 5;

/// Runs `body` on each width and in odd groups. It may change `x`, and has `l`, `n`, `g`, and
/// `swap`, which gives the `x` of another work-item. `model` gets a group's number and its values.
fn check(body: &str, model: impl Fn(usize, &mut [Word])) {
    let source = format!(
        "uint swap(local uint *board, uint x, size_t other) {{
            board[get_local_id(0)] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            x = board[other % get_local_size(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            return x;
        }}
        kernel void k(global uint *v) {{
            local uint board[64];
            uint l = get_local_id(0), n = get_local_size(0), g = get_group_id(0), x = v[g * n + l];
            {body}
            v[g * n + l] = x;
        }}"
    );
    let widths = ["scalar", "128", "256"].map(|width| [("SANDHILL_SIMD", width)]);
    isolated(&widths.each_ref().map(|it| &it[..]), || {
        let (session, mut random) = (session(), fastrand::Rng::with_seed(5));
        for size in [1, 11, 32] {
            let input: Vec<u32> = (0..GROUPS * size).map(|_| random.u32(..)).collect();
            let mut expected: Vec<Word> = input.iter().copied().map(Wrapping).collect();
            expected.chunks_mut(size).enumerate().for_each(|(group, values)| model(group, values));
            let found = run(&session, &source, &input, input.len(), size);
            assert!(found.into_iter().map(Wrapping).eq(expected), "in groups of {size}");
        }
    });
}

/// Adds to each value the one that is `distance` further on.
fn add_neighbours(values: &mut [Word], distance: usize) {
    let old = values.to_vec();
    values
        .iter_mut()
        .zip(old.iter().cycle().skip(distance))
        .for_each(|(value, other)| *value += other);
}

#[test]
fn barriers_in_loops_whose_counts_differ_between_groups() {
    let body = "for (uint i = 0; i < g; i++)
        for (uint step = i; ; step++) {
            if (step == 1) continue;
            x += swap(board, x, l + step);
            if (step >= n / 4) break;
        }";
    check(body, |group, values| {
        for first in 0..group {
            for step in (first..).filter(|&step| step != 1) {
                add_neighbours(values, step);
                if step >= values.len() / 4 {
                    break;
                }
            }
        }
    });
}

#[test]
fn barriers_in_each_of_fifty_conditions_on_data() {
    let stage =
        |n| format!("if (plan >> {} & 1) x += swap(board, x, l + {n}); else x ^= {n};", n % 32);
    let stages: String = (0..50).map(stage).collect();
    check(&format!("uint plan = swap(board, x, 0); {stages}"), |_, values| {
        let plan = values[0].0;
        for stage in 0..50 {
            match plan >> (stage % 32) & 1 {
                1 => add_neighbours(values, stage),
                _ => values.iter_mut().for_each(|value| *value ^= stage as u32),
            }
        }
    });
}

#[test]
fn groups_return_between_barriers_and_work_items_after_the_last() {
    let body = "for (uint i = 0; i < 3; i++) { if (g == i) return; x += swap(board, x, l + 1); }
        if (x & 4) return;";
    check(body, |group, values| {
        let mut sums = values.to_vec();
        (0..3).for_each(|_| add_neighbours(&mut sums, 1));
        let kept = values.iter_mut().zip(sums).filter(|(_, sum)| group >= 3 && sum.0 & 4 == 0);
        kept.for_each(|(value, sum)| *value = sum);
    });
}

fn check_private_array(length: u32) {
    let body = format!(
        "uint own[{length}], *chosen = own + x % {length};
        for (uint i = 0; i < {length}; i++) own[i] = x + i;
        *chosen += swap(board, x, l + 2);
        x = own[swap(board, x, l) % {length}];"
    );
    check(&body, |_, values| {
        let offsets: Vec<u32> = values.iter().map(|value| value.0 % length).collect();
        add_neighbours(values, 2);
        values.iter_mut().zip(offsets).for_each(|(value, offset)| *value += offset);
    });
}

#[test]
fn a_pointer_into_a_private_array_outlives_barriers() {
    check_private_array(7);
}

#[test]
fn each_work_item_may_have_a_mebibyte_of_its_own() {
    check_private_array(1 << 18);
}

#[test]
fn cases_fall_through_into_a_loop_with_several_entries() {
    let body = "uint turns = x >> 29;
        switch (x & 3) {
            do {
                default: x *= 5;
                case 1: x += turns; if (x & 16) goto out;
                case 2: x ^= 0x33;
            } while (turns--);
        }
        x++;
        out: x += swap(board, x, l + 1);";
    check(body, |_, values| {
        'items: for x in values.iter_mut() {
            let mut entry = [0, 1, 2, 0][x.0 as usize & 3];
            for turns in (0..=x.0 >> 29).rev() {
                if entry == 0 {
                    *x *= 5;
                }
                if entry <= 1 {
                    *x += turns;
                    if x.0 & 16 != 0 {
                        continue 'items;
                    }
                }
                (*x, entry) = (*x ^ Wrapping(0x33), 0);
            }
            *x += 1;
        }
        add_neighbours(values, 1);
    });
}

#[test]
fn idle_lanes_neither_follow_wild_addresses_nor_trap_in_division() {
    let body = "long far = (long)(x & 1) << 44;
        int divisor = (int)(x >> 1 & 3) - 1, lowest = x & 8 ? INT_MIN : -77;
        for (uint i = 0; i < (x >> 4 & 3); i++) if (!(x & 1)) x += 64 * (v[g * n + l + far] >> 20);
        int quotient = lowest / divisor + lowest % divisor + (int)((long)lowest * 0x100000000L / divisor >> 32);
        if (divisor > 0) x += quotient; else board[l] = quotient;";
    check(body, |_, values| {
        for x in values {
            let first = x.0;
            let (divisor, lowest) =
                ((first >> 1 & 3) as i32 - 1, if first & 8 != 0 { i32::MIN } else { -77 });
            if first & 1 == 0 {
                *x += (first >> 4 & 3) * 64 * (first >> 20);
            }
            if divisor > 0 {
                let wide = (((i64::from(lowest) << 32) / i64::from(divisor)) >> 32) as i32;
                *x += (lowest / divisor + lowest % divisor).wrapping_add(wide) as u32;
            }
        }
    });
}

#[test]
fn structs_and_three_element_vectors_arrive_whole_and_are_each_work_items_own() {
    #[derive(Clone, Copy)]
    #[repr(C, align(32))]
    struct Record {
        tag: [i8; 32],
        wide: [i64; 4],
        counts: [u16; 16],
    }
    let source = "typedef struct { char tag; long3 wide; ushort counts[3]; } record;
        kernel void k(char3 small, record r, double3 real, global long *out) {
            int i = get_global_id(0);
            r.counts[i % 3] += 10 * i;
            out[i] = r.tag * small.z + r.wide.z + r.counts[0] - r.counts[2] + (long)real.z + sizeof r;
        }";
    let session = session();
    let (kernel, out) = (session.kernel(source, "k"), session.upload(&[0i64; 20]));
    let mut record = Record { tag: [0x55; 32], wide: [1, 2, 1 << 40, -1], counts: [0x5555; 16] };
    (record.tag[0], record.counts[0], record.counts[2]) = (-3, 9, 2);
    set_arg(&kernel, 0, [1i8, 2, 7, 99]);
    set_arg(&kernel, 1, record);
    set_arg(&kernel, 2, [0.5, 1.5, 1000.0, f64::NAN]);
    set_arg(&kernel, 3, *out);
    session.launch(&kernel, &[20], &[10]);
    let expected =
        (0..20).map(|i| -21 + (1 << 40) + 7 + [10, 0, -10][i as usize % 3] * i + 1000 + 96);
    assert!(session.download::<i64>(&out).into_iter().eq(expected));
}

#[test]
fn chosen_work_items_print_whole_lines_of_vectors() {
    let outputs = isolated(DEFAULTS, || {
        let source = r#"kernel void k(global int *v) {
            int i = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (v[i]) printf("<%v3hd %.1v2lf %#v4hhx %3s>\n", (short3)(i, -i, 7), (double2)(i, 0.25), (uchar4)(255), "a");
        }"#;
        run(&session(), source, &[0, 1, 0, 0, 0, 0, 1, 0], 8, 4);
    });
    let printed = String::from_utf8_lossy(&outputs[0].stdout);
    let mut lines: Vec<_> =
        printed.lines().filter_map(|line| Some(line.split_once('<')?.1)).collect();
    lines.sort();
    assert_eq!(lines, [1, 6].map(|i| format!("{i},-{i},7 {i}.0,0.2 0xff,0xff,0xff,0xff   a>")));
}
