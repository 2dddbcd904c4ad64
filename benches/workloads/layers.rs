//! The layers of neural networks. A size is the side of a feature map or of a matrix of scores.

use super::job::{Job, Pass, cells, local, off_by, square, within};

pub fn convolution(side: usize, group: usize) -> Job {
    const TAPS: usize = 3;
    let mut job = Job::new(kernels!("convolution"));
    job.define("TAPS", TAPS);
    // As many filters as channels, and few of either for a small map.
    let (channels, plane) = (side.div_ceil(2).min(32), side * side);
    let maps = job.floats(channels * plane, 0.0, 1.0);
    let weights = job.floats((channels * TAPS).pow(2), -0.2, 0.2);
    let biases = job.floats(channels, -0.5, 0.5);
    let [input, taps, bias] = [&maps, &weights, &biases].map(|values| job.input(values));
    let (output, [across, down]) = (job.output::<f32>(channels * plane), square(group));
    let arguments: [&dyn Pass; _] = [&input, &taps, &bias, &output, &side, &side, &channels];
    job.launch("convolution", &arguments, [side, side, channels], [across, down, 1]);
    job.expect::<f32, _>(output, within(2e-5), move || {
        let mut sums =
            Vec::from_iter((0..channels * plane).map(|at| f64::from(biases[at / plane])));
        for ((channel, filter), taps) in cells(channels).zip(weights.chunks(TAPS * TAPS)) {
            for ((i, j), &weight) in cells(TAPS).zip(taps) {
                for (x, y) in cells(side) {
                    let [u, v] = [x + i, y + j].map(|at| at.wrapping_sub(TAPS / 2));
                    if u.max(v) < side {
                        let term = weight * maps[channel * plane + v * side + u];
                        sums[filter * plane + y * side + x] += f64::from(term);
                    }
                }
            }
        }
        sums.into_iter().map(|sum| sum.max(0.0))
    });
    job
}

pub fn softmax(n: usize, group: usize) -> Job {
    const SCALE: f32 = 0.125;
    let mut job = Job::new(kernels!("softmax"));
    let scores = job.floats(n * n, -40.0, 40.0);
    let (logits, shares) = (job.input(&scores), job.output::<f32>(n * n));
    let shared = local::<f32>(group);
    job.launch("softmax", &[&logits, &shares, &shared, &n, &SCALE], [n * group], [group]);
    job.expect::<f32, _>(shares, off_by(2e-5 / n as f64), move || {
        let power = |score: &f32| f64::from(score * SCALE).exp();
        Vec::from_iter(scores.chunks(n).flat_map(|row| {
            let total: f64 = row.iter().map(power).sum();
            row.iter().map(move |score| power(score) / total)
        }))
    });
    job
}
