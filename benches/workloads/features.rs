//! Sub-groups, work-group collectives and half precision.

use super::job::{DRIVERS_CHOICE, EXACT, Job, Memory, cells, off_by, square, within};

fn with_collectives() -> Job {
    let mut job = Job::new(kernels!("collectives"));
    job.options += " -cl-std=CL3.0";
    job
}

pub fn sub_group_gemv(n: usize, group: usize) -> Job {
    let mut job = with_collectives();
    let (matrix, x) = (job.floats(n * n, -1.0, 1.0), job.floats(n, -1.0, 1.0));
    let (inputs, y) = ([job.input(&matrix), job.input(&x)], job.output::<f32>(n));
    job.launch("rows_by_sub_groups", &[&inputs[0], &inputs[1], &y, &n], [4 * n], [group]);
    job.expect::<f32, _>(y, within(1e-4), move || {
        let dot = |row: &[f32]| row.iter().zip(&x).map(|(a, b)| f64::from(a * b)).sum::<f64>();
        Vec::from_iter(matrix.chunks(n).map(dot))
    });
    job
}

/// Launches a kernel on whole groups of random keys. `host` rearranges them in place.
fn rearranged(kernel: &'static str, n: usize, group: usize, host: fn(&mut [u32], usize)) -> Job {
    let mut job = with_collectives();
    let mut keys = job.draw(n.next_multiple_of(group), |random| random.u32(..));
    let (input, output) = (job.input(&keys), job.output::<u32>(keys.len()));
    job.launch(kernel, &[&input, &output], [n], [group]);
    job.expect::<u32, _>(output, EXACT, move || {
        host(&mut keys, group);
        keys
    });
    job
}

pub fn sub_group_sort(n: usize, group: usize) -> Job {
    rearranged("sort_by_shuffles", n, group, |keys, _| keys.chunks_mut(4).for_each(<[_]>::sort))
}

pub fn group_compact(n: usize, group: usize) -> Job {
    rearranged("compact_groups", n, group, |keys, group| {
        keys.chunks_mut(group).for_each(|part| part.sort_by_key(|key| key % 2 == 0));
    })
}

pub fn group_normalise(n: usize, group: usize) -> Job {
    let mut job = with_collectives();
    let values = job.floats(n.next_multiple_of(group), -1.0, 3.0);
    let (input, output) = (job.input(&values), job.output::<f32>(values.len()));
    job.launch("normalise_groups", &[&input, &output], [n], [group]);
    job.expect::<f32, _>(output, within(1e-4), move || {
        let normalised = |part: &[f32]| {
            let mean = part.iter().sum::<f32>() / group as f32;
            let variance = part.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / group as f32;
            Vec::from_iter(part.iter().map(|x| (x - mean) / variance.sqrt()))
        };
        Vec::from_iter(values.chunks(group).flat_map(normalised))
    });
    job
}

/// Random values, and a buffer into which the device rounds them.
fn halves(job: &mut Job, count: usize, largest: f32) -> (Vec<f32>, Memory) {
    let values = job.floats(count, -largest, largest);
    let (floats, rounded) = (job.input(&values), job.output::<u16>(count));
    job.launch("to_halves", &[&floats, &rounded], [count], [DRIVERS_CHOICE]);
    (values, rounded)
}

pub fn half_dense(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("halves"));
    let [(a, left), (b, right)] = [(); 2].map(|()| halves(&mut job, n * n, 0.25));
    let output = job.output::<f32>(n * n);
    job.launch("dense_half", &[&left, &right, &output, &n], [n, n], square(group));
    job.expect::<f32, _>(output, off_by(0.02), move || {
        let sum = |(x, y): (usize, usize)| (0..n).map(|k| a[y * n + k] * b[k * n + x]).sum::<f32>();
        Vec::from_iter(cells(n).map(sum).map(f32::tanh))
    });
    job
}

pub fn half_gelu(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("halves"));
    let count = 4 * n.next_multiple_of(group.max(1));
    let ((values, input), output) = (halves(&mut job, count, 4.0), job.output::<f32>(count));
    job.launch("gelu_half", &[&input, &output], [n], [group]);
    job.expect::<f32, _>(output, within(0.01), move || {
        values.into_iter().map(|x| x / (1.0 + (-1.702 * x).exp()))
    });
    job
}
