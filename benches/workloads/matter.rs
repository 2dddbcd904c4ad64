//! Fluids and molecules. A size is the side of a square or cubic lattice.

use super::job::{Job, cells, square, within};
use std::array::from_fn;

pub fn lattice_boltzmann(n: usize, group: usize) -> Job {
    const OMEGA: f64 = 1.7;
    const VELOCITIES: [(isize, isize); 9] =
        [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
    let weight = |(x, y): (isize, isize)| 4.0 / 9.0 / 4_f64.powi((x * x + y * y) as i32);
    let mut job = Job::new(kernels!("lattice_boltzmann"));
    let fluid =
        job.draw(n * n, |random| VELOCITIES.map(|c| weight(c) * (0.9 + 0.2 * random.f64())));
    // A cylinder in a channel.
    let is_wall = move |(x, y): (usize, usize)| {
        y == 0 || y == n - 1 || x.abs_diff(n / 4).pow(2) + y.abs_diff(n / 2).pow(2) < n * n / 64
    };
    let walls = job.input(&Vec::from_iter(cells(n).map(is_wall).map(u8::from)));
    let (now, next) = (job.input(&fluid), job.output::<[f64; 9]>(n * n));
    job.launch("lattice_boltzmann", &[&now, &next, &walls, &n, &n, &OMEGA], [n, n], square(group));
    let step = move |(x, y): (usize, usize)| {
        let back = |at: usize, by: isize| (at as isize - by).rem_euclid(n as isize) as usize;
        let arriving = |c: (isize, isize)| {
            let direction = VELOCITIES.iter().position(|&other| other == c).unwrap();
            fluid[back(y, c.1) * n + back(x, c.0)][direction]
        };
        if is_wall((x, y)) {
            return VELOCITIES.map(|c| arriving((-c.0, -c.1)));
        }
        let moment = |of: fn((isize, isize)) -> isize| -> f64 {
            VELOCITIES.iter().map(|&c| of(c) as f64 * arriving(c)).sum()
        };
        let density = moment(|_| 1);
        let (u, v) = (moment(|c| c.0) / density, moment(|c| c.1) / density);
        VELOCITIES.map(|c| {
            let along = c.0 as f64 * u + c.1 as f64 * v;
            let shape = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v);
            (1.0 - OMEGA) * arriving(c) + OMEGA * weight(c) * density * shape
        })
    };
    job.expect::<f64, _>(next, within(1e-13), move || cells(n).flat_map(step));
    job
}

/// Each atom of a shaken lattice lists those of the 5 x 5 x 5 sites about it. The side is at least 3.
pub fn lennard_jones(side: usize, group: usize) -> Job {
    const LISTED: usize = 124;
    const CUTOFF_SQUARED: f32 = 6.25;
    let mut job = Job::new(kernels!("lennard_jones"));
    let site = |index: usize, side: usize| [index % side, index / side % side, index / side / side];
    let n = side.pow(3);
    let atoms = Vec::from_iter((0..n).map(|atom| {
        // Sixty-fourths keep squared distances exact, so that all agree on what is in range.
        let [x, y, z] = site(atom, side).map(|at| (70 * at + job.random.usize(..10)) as f32 / 64.0);
        [x, y, z, 0.0]
    }));
    let neighbour = move |atom: usize, k: usize| {
        let (own, offset) = (site(atom, side), site(k + usize::from(k >= LISTED / 2), 5));
        let [x, y, z] = from_fn(|axis| (own[axis] + offset[axis] + side - 2) % side);
        (z * side + y) * side + x
    };
    let lists = Vec::from_iter((0..LISTED * n).map(|at| neighbour(at % n, at / n) as u32));
    let (positions, lists, forces) =
        (job.input(&atoms), job.input(&lists), job.output::<f32>(4 * n));
    job.launch(
        "lennard_jones",
        &[&positions, &lists, &forces, &n, &LISTED, &CUTOFF_SQUARED],
        [n],
        [group],
    );
    let force = move |atom: usize| {
        let mut sum = [0.0; 4];
        for other in (0..LISTED).map(|k| atoms[neighbour(atom, k)]) {
            let apart: [f64; 3] = from_fn(|axis| f64::from(atoms[atom][axis] - other[axis]));
            let squared: f64 = apart.iter().map(|part| part * part).sum();
            if squared < f64::from(CUTOFF_SQUARED) {
                let push = 48.0 * squared.powi(-7) - 24.0 * squared.powi(-4);
                (0..3).for_each(|axis| sum[axis] += push * apart[axis]);
                sum[3] += 2.0 * (squared.powi(-6) - squared.powi(-3));
            }
        }
        sum
    };
    job.expect::<f32, _>(forces, within(2e-4), move || (0..n).flat_map(force));
    job
}
