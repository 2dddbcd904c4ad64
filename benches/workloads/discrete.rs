//! Sorting, routing and hashing. A size is a number of keys, vertices, columns or messages.

use super::job::{EXACT, Job, Pass, local};

pub fn radix_pass(n: usize, group: usize) -> Job {
    const RADIX: usize = 16;
    const SHIFT: usize = 8;
    const RUN: usize = 128;
    let mut job = Job::new(kernels!("radix_pass"));
    let items = n.div_ceil(RUN).next_multiple_of(group);
    let mut values = job.draw(n, |random| random.u32(..));
    let (keys, sorted) = (job.input(&values), job.output::<u32>(n));
    let (counts, columns) = (job.output::<u32>(RADIX * items), local::<u32>(RADIX * group));
    job.launch("count_digits", &[&keys, &counts, &columns, &n, &RUN, &SHIFT], [items], [group]);
    let each = RADIX * items / group;
    job.launch("place_digits", &[&counts, &local::<u32>(group), &each], [group], [group]);
    job.launch("scatter", &[&keys, &counts, &sorted, &n, &RUN, &SHIFT], [items], [group]);
    job.expect::<u32, _>(sorted, EXACT, move || {
        values.sort_by_key(|&key| (key as usize >> SHIFT) % RADIX);
        values
    });
    job
}

/// A round from the middle of a search, when most vertices have been reached.
pub fn relax_edges(n: usize, group: usize) -> Job {
    const DEGREE: usize = 8;
    let mut job = Job::new(kernels!("relax_edges"));
    let known =
        job.draw(n, |random| if random.f32() < 0.75 { random.i32(0..200) } else { i32::MAX });
    let edge = |e| [(e / DEGREE) as i32, job.random.i32(0..n as i32), job.random.i32(1..100)];
    let edges = Vec::from_iter((0..DEGREE * n).map(edge));
    let (graph, distances, count) = (job.input(&edges), job.input(&known), edges.len());
    let (updated, changed) = (job.output::<i32>(n), job.output::<i32>(1));
    job.launch("begin_round", &[&distances, &updated, &changed, &n], [n], [group]);
    job.launch("relax_edges", &[&graph, &distances, &updated, &changed, &count], [count], [group]);
    let mut best = known.clone();
    for [from, to, weight] in edges {
        best[to as usize] = best[to as usize].min(known[from as usize].saturating_add(weight));
    }
    let improved = best != known;
    job.expect::<i32, _>(updated, EXACT, move || best);
    job.expect::<i32, _>(changed, EXACT, move || [i32::from(improved)]);
    job
}

pub fn cheapest_path(n: usize, group: usize) -> Job {
    const ROWS: usize = 40;
    const STEPS: usize = 5;
    let mut job = Job::new(kernels!("cheapest_path"));
    let costs = job.draw(ROWS * n, |random| random.i32(0..10));
    let (grid, mut above) = (job.input(&costs), job.input(&vec![0; n]));
    let (turns, row) = ([job.output::<i32>(n), job.output::<i32>(n)], local::<i32>(group));
    for (first, below) in (0..ROWS).step_by(STEPS).zip(turns.into_iter().cycle()) {
        let arguments: [&dyn Pass; _] = [&grid, &above, &below, &row, &n, &first, &STEPS];
        job.launch("cheapest_path", &arguments, [n.div_ceil(group - 2 * STEPS) * group], [group]);
        above = below;
    }
    job.expect::<i32, _>(above, EXACT, move || {
        costs.chunks(n).fold(vec![0; n], |best, row| {
            let cheapest = |x: usize| best[x.saturating_sub(1)..n.min(x + 2)].iter().min().unwrap();
            (0..n).map(|x| row[x] + cheapest(x)).collect()
        })
    });
    job
}

pub fn sha1(n: usize, group: usize) -> Job {
    const BLOCKS: usize = 2;
    let mut job = Job::new(kernels!("sha1"));
    let text = job.draw(64 * BLOCKS * n, |random| random.u8(..));
    let (messages, digests) = (job.input(&text), job.output::<[u32; 5]>(n));
    job.launch("sha1", &[&messages, &digests, &n, &BLOCKS], [n], [group]);
    job.expect::<u32, _>(digests, EXACT, move || {
        Vec::from_iter(text.chunks(64 * BLOCKS).flat_map(sha1_digest))
    });
    job
}

fn sha1_digest(message: &[u8]) -> [u32; 5] {
    let mut padded = [message, &[0x80]].concat();
    padded.resize((padded.len() + 8).next_multiple_of(64) - 8, 0);
    padded.extend((8 * message.len() as u64).to_be_bytes());
    let start = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476, 0xc3d2_e1f0];
    padded.chunks(64).fold(start, |state: [u32; 5], block| {
        let mut w = Vec::from_iter(block.as_chunks().0.iter().copied().map(u32::from_be_bytes));
        (16..80).for_each(|t| w.push((w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16]).rotate_left(1)));
        let mixed = (0..80).fold(state, |[a, b, c, d, e], t| {
            let (choice, constant) = match t / 20 {
                0 => (b & c | !b & d, 0x5a82_7999),
                1 => (b ^ c ^ d, 0x6ed9_eba1),
                2 => (b & c | b & d | c & d, 0x8f1b_bcdc),
                _ => (b ^ c ^ d, 0xca62_c1d6),
            };
            let sum =
                [choice, constant, e, w[t]].into_iter().fold(a.rotate_left(5), u32::wrapping_add);
            [sum, a, b.rotate_left(30), c, d]
        });
        std::array::from_fn(|i| state[i].wrapping_add(mixed[i]))
    })
}
