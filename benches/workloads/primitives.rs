//! The building blocks of parallel programs. A size is a number of values.

use super::job::{DRIVERS_CHOICE, EXACT, Job, Memory, local, within};

pub fn reduction(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("group_sum", "reduction"));
    let values = job.floats(n, 0.0, 1.0);
    let (input, sums) = (job.input(&values), job.output::<f32>(n.div_ceil(group)));
    job.launch("reduction", &[&input, &sums, &local::<f32>(group), &n], [n], [group]);
    job.expect::<f32, _>(sums, within(1e-6), move || {
        let sum = |part: &[f32]| part.iter().copied().map(f64::from).sum::<f64>();
        Vec::from_iter(values.chunks(group).map(sum))
    });
    job
}

pub fn histogram(n: usize, group: usize) -> Job {
    const BINS: usize = 256;
    let mut job = Job::new(kernels!("histogram"));
    let bytes = job.draw(n, |random| random.u8(..128) + random.u8(..=128));
    let (data, totals) = (job.input(&bytes), job.output::<u32>(BINS));
    job.launch("clear", &[&totals], [BINS], [DRIVERS_CHOICE]);
    job.launch("histogram", &[&data, &totals, &n], [n.div_ceil(4).min(64 * group)], [group]);
    job.expect::<u32, _>(totals, EXACT, move || {
        let mut totals = [0_u32; BINS];
        bytes.into_iter().for_each(|byte| totals[usize::from(byte)] += 1);
        totals
    });
    job
}

pub fn scan(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("scan"));
    let values = job.draw(n, |random| random.u32(..100));
    let input = job.input(&values);
    let sums = launch_scan(&mut job, input, n, group);
    job.expect::<u32, _>(sums, EXACT, move || {
        values.into_iter().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value)))
    });
    job
}

/// Scans the blocks, then their totals, and adds those back.
fn launch_scan(job: &mut Job, input: Memory, n: usize, group: usize) -> Memory {
    let (blocks, tree) = (n.div_ceil(2 * group), local::<u32>(2 * group));
    let (sums, totals) = (job.output::<u32>(n), job.output::<u32>(blocks));
    job.launch("scan_blocks", &[&input, &sums, &totals, &tree, &n], [blocks * group], [group]);
    if blocks > 1 {
        let offsets = launch_scan(job, totals, blocks, group);
        job.launch("add_offsets", &[&sums, &offsets, &n], [n], [group]);
    }
    sums
}

pub fn bitonic_sort(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("bitonic_sort"));
    let n = n.next_power_of_two();
    let (pairs, group) = ([n / 2], group.min(n / 2));
    let mut values = job.draw(n, |random| random.u32(..));
    let (input, keys, block) = (job.input(&values), job.output::<u32>(n), local::<u32>(2 * group));
    job.launch("merge_local", &[&input, &keys, &block, &2, &(2 * group)], pairs, [group]);
    for level in group.ilog2() + 2..=n.ilog2() {
        let run = 1_usize << level;
        for stride in (group.ilog2() + 1..level).rev().map(|bit| 1_usize << bit) {
            job.launch("merge_global", &[&keys, &run, &stride], pairs, [group]);
        }
        job.launch("merge_local", &[&keys, &keys, &block, &run, &run], pairs, [group]);
    }
    job.expect::<u32, _>(keys, EXACT, move || {
        values.sort_unstable();
        values
    });
    job
}
