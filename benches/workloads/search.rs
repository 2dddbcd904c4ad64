//! Backtracking, graph search, dynamic programming and nearest neighbours.

use super::job::{EXACT, Job, Pass, cells};
use std::collections::VecDeque;

/// The size is the base, from 8 to 16. There is a work-item for each choice of S, M and E.
pub fn solver(base: usize, group: usize) -> Job {
    assert!((8..=16).contains(&base), "the base must be from 8 to 16");
    let mut job = Job::new(kernels!("solver"));
    let items = base.pow(3);
    let (solutions, attempts) = (job.output::<u32>(items), job.output::<u32>(items));
    job.launch("solver", &[&solutions, &attempts, &base], [items], [group]);
    job.expect::<u32, _>(solutions, EXACT, move || solutions_by_item(base));
    job.expect::<u32, _>(attempts, EXACT, move || {
        let arrangements = (base - 7..=base - 3).product::<usize>() as u32;
        let possible = move |[s, m, e]: [usize; 3]| s != 0 && m != 0 && distinct(&[s, m, e]);
        (0..items).map(move |item| if possible(digits(item, base)) { arrangements } else { 0 })
    });
    job
}

fn digits<const N: usize>(number: usize, base: usize) -> [usize; N] {
    std::array::from_fn(|place| number / base.pow((N - 1 - place) as u32) % base)
}

fn distinct(digits: &[usize]) -> bool {
    digits.iter().fold(0_u32, |seen, digit| seen | 1 << digit).count_ones() == digits.len() as u32
}

/// Subtracts instead of searching. M is a carry, so it is one.
fn solutions_by_item(base: usize) -> Vec<u32> {
    let number = |digits: &[usize]| digits.iter().fold(0, |sum, digit| sum * base + digit);
    let mut counts = vec![0; base.pow(3)];
    for send in base.pow(3)..base.pow(4) {
        let [s, e, n, d] = digits(send, base);
        for o in 0..base {
            let y = (d + e) % base;
            let [zero, m, second, r, last] = digits(number(&[1, o, n, e, y]) - send, base);
            if [zero, m, second, last] == [0, 1, o, e] && distinct(&[s, e, n, d, m, o, r, y]) {
                counts[number(&[s, m, e])] += 1;
            }
        }
    }
    counts
}

/// The size is the number of vertices. Each has 2 to 10 random edges.
pub fn bfs(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("bfs"));
    let mut starts = vec![0];
    (0..n).for_each(|vertex| starts.push(starts[vertex] + job.random.u32(2..=10)));
    let edges = job.draw(starts[n] as usize, |random| random.u32(..n as u32));

    let (mut depths, mut queue) = (vec![-1; n], VecDeque::from([0]));
    depths[0] = 0;
    while let Some(vertex) = queue.pop_front() {
        for &neighbour in &edges[starts[vertex] as usize..starts[vertex + 1] as usize] {
            if depths[neighbour as usize] < 0 {
                depths[neighbour as usize] = depths[vertex] + 1;
                queue.push_back(neighbour as usize);
            }
        }
    }

    let (starts, edges, output) = (job.input(&starts), job.input(&edges), job.output::<i32>(n));
    job.launch("start", &[&output, &n], [n], [group]);
    for level in 0..=*depths.iter().max().unwrap() as usize {
        job.launch("expand", &[&starts, &edges, &output, &n, &level], [n], [group]);
    }
    job.expect::<i32, Vec<i32>>(output, EXACT, || depths);
    job
}

/// The size is the length of the sequences.
pub fn alignment(n: usize, group: usize) -> Job {
    const MATCH: i32 = 3;
    const MISMATCH: i32 = -1;
    const GAP: i32 = -2;
    let mut job = Job::new(kernels!("alignment"));
    job.define("TILE", group);
    job.define("MATCH", MATCH);
    job.define("MISMATCH", MISMATCH);
    job.define("GAP", GAP);
    let tiles = n.div_ceil(group);
    let (n, pitch) = (tiles * group, tiles * group + 1);
    let [a, b] = [(); 2].map(|()| job.draw(n, |random| random.u8(..4)));
    let border = |(x, y): (usize, usize)| if x.min(y) == 0 { GAP * (x + y) as i32 } else { 0 };
    let mut scores: Vec<_> = cells(pitch).map(border).collect();
    let (down, across, table) = (job.input(&a), job.input(&b), job.input(&scores));
    for diagonal in 0..2 * tiles - 1 {
        let (first, last) = (diagonal.saturating_sub(tiles - 1), diagonal.min(tiles - 1));
        let arguments: [&dyn Pass; _] = [&down, &across, &table, &n, &diagonal, &first];
        job.launch("alignment", &arguments, [(last - first + 1) * group], [group]);
    }
    job.expect::<i32, _>(table, EXACT, move || {
        for (x, y) in cells(n) {
            let corner = y * pitch + x;
            let paired = scores[corner] + if a[y] == b[x] { MATCH } else { MISMATCH };
            let skipped = scores[corner + 1].max(scores[corner + pitch]) + GAP;
            scores[corner + pitch + 1] = paired.max(skipped);
        }
        scores
    });
    job
}

/// The size is the number of points. Features are whole numbers, so that distances are exact.
pub fn kmeans(n: usize, group: usize) -> Job {
    const CLUSTERS: usize = 16;
    const FEATURES: usize = 16;
    let mut job = Job::new(kernels!("kmeans"));
    let [points, centres] =
        [n, CLUSTERS].map(|count| job.draw(count * FEATURES, |random| f32::from(random.u8(..))));
    let (input, means, membership) =
        (job.input(&points), job.input(&centres), job.output::<i32>(n));
    job.launch("kmeans", &[&input, &means, &membership, &n, &CLUSTERS, &FEATURES], [n], [group]);
    let nearest = move |index: usize| {
        let point: [f32; FEATURES] = std::array::from_fn(|feature| points[feature * n + index]);
        let distance = |centre: &[f32]| {
            centre.iter().zip(&point).map(|(a, b)| (a - b) * (a - b)).sum::<f32>() as u32
        };
        centres.chunks(FEATURES).map(distance).zip(0_u32..).min().unwrap().1
    };
    job.expect::<i32, _>(membership, EXACT, move || (0..n).map(nearest));
    job
}
