//! Physics on grids and particles. A size is a grid's side or a number of bodies.

use super::job::{Job, Pass, cells, local, square, within};

pub fn stencil(n: usize, group: usize) -> Job {
    /// By the number of steps from the centre.
    const WEIGHTS: [f32; 3] = [0.4, 0.1, 0.05];
    let mut job = Job::new(kernels!("stencil"));
    let grid = job.floats(n * n, -1.0, 1.0);
    let (input, output) = (job.input(&grid), job.output::<f32>(n * n));
    let [centre, side, corner] = WEIGHTS;
    let arguments: [&dyn Pass; _] = [&input, &output, &n, &n, &centre, &side, &corner];
    job.launch("stencil", &arguments, [n, n], square(group));
    let smooth = move |(x, y): (usize, usize)| {
        let near = |at: usize, step: usize| (at + step).clamp(1, n) - 1;
        let term = |(i, j): (usize, usize)| {
            WEIGHTS[i.abs_diff(1) + j.abs_diff(1)] * grid[near(y, j) * n + near(x, i)]
        };
        cells(3).map(term).sum::<f32>()
    };
    job.expect::<f32, _>(output, within(1e-6), move || cells(n).map(smooth));
    job
}

/// The kernel has no guards, so the local size is always the driver's.
pub fn weather(n: usize, group: usize) -> Job {
    const LEVELS: usize = 20;
    const TIMES: usize = 8;
    let mut job = Job::new(kernels!("weather"));
    let (plane, standard) = (n * n, |level: f32| 100_000.0 - 4000.0 * level);
    let mut pressure = job.floats(TIMES * (LEVELS + 1) * plane, -1000.0, 1000.0);
    for (index, value) in pressure.iter_mut().enumerate() {
        *value += standard((index / plane % (LEVELS + 1)) as f32);
    }
    let temperature = job.floats(pressure.len(), 220.0, 300.0);
    let targets: Vec<_> = (0..LEVELS).map(|level| standard(level as f32 + 0.5)).collect();
    let [p, t, wanted] = [&pressure, &temperature, &targets].map(|values| job.input(values));
    let output = job.output::<f32>(TIMES * LEVELS * plane);
    job.launch("weather", &[&p, &t, &wanted, &output, &TIMES], [n, n, LEVELS], [group; 3]);
    job.expect::<f32, _>(output, within(1e-4), move || {
        let exner = |pressure: &f32| (f64::from(*pressure) / 1e5).powf(0.2857);
        let [model, wanted] = [pressure, targets].map(|p| Vec::from_iter(p.iter().map(exner)));
        (0..TIMES * LEVELS * plane).map(move |index| {
            let below = index + index / (LEVELS * plane) * plane;
            let above = below + plane;
            let share =
                (wanted[index / plane % LEVELS] - model[below]) / (model[above] - model[below]);
            f64::from(temperature[below]) * (1.0 - share) + f64::from(temperature[above]) * share
        })
    });
    job
}

pub fn nbody(n: usize, group: usize) -> Job {
    const SOFTENING: f32 = 0.01;
    let mut job = Job::new(kernels!("nbody"));
    let bodies = job.draw(n, |r| [r.f32(), r.f32(), r.f32(), (1.0 + r.f32()) / n as f32]);
    let (input, output) = (job.input(&bodies), job.output::<[f32; 4]>(n));
    let tile = local::<[f32; 4]>(group);
    job.launch("nbody", &[&input, &output, &tile, &n, &SOFTENING], [n], [group]);
    let acceleration = move |i: usize| {
        let [x, y, z, _] = bodies[i];
        bodies.iter().fold([0.0; 4], |sum: [f64; 4], other| {
            let (dx, dy, dz) = (other[0] - x, other[1] - y, other[2] - z);
            let squared = f64::from(dx * dx + dy * dy + dz * dz + SOFTENING);
            let strength = f64::from(other[3]) / (squared * squared.sqrt());
            let pull = |along: f32| strength * f64::from(along);
            [sum[0] + pull(dx), sum[1] + pull(dy), sum[2] + pull(dz), 0.0]
        })
    };
    job.expect::<f32, _>(output, within(1e-4), move || (0..n).flat_map(acceleration));
    job
}
