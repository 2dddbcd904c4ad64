//! Filtering and drawing square pictures. A size is a picture's side.

use super::job::{EXACT, Job, cells, off_by, square};
use std::array::from_fn;

type Pixel = [u8; 4];

fn noise(job: &mut Job, side: usize) -> Vec<Pixel> {
    job.draw(side * side, |random| random.u32(..).to_le_bytes())
}

pub fn sobel(side: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("sobel"));
    let pixels = noise(&mut job, side);
    let (input, output) = (job.input(&pixels), job.output::<Pixel>(side * side));
    job.launch("sobel", &[&input, &output, &side, &side], [side, side], square(group));
    let edges = move |(x, y): (usize, usize)| -> Pixel {
        if x.min(y) == 0 || x.max(y) == side - 1 {
            return [0; 4];
        }
        from_fn(|channel| {
            let at = |x: usize, y: usize| i32::from(pixels[y * side + x][channel]);
            let column = |x| at(x, y - 1) + 2 * at(x, y) + at(x, y + 1);
            let row = |y| at(x - 1, y) + 2 * at(x, y) + at(x + 1, y);
            let (across, down) = (column(x + 1) - column(x - 1), row(y + 1) - row(y - 1));
            (f64::from(across * across + down * down).sqrt() / 2.0) as u8
        })
    };
    job.expect::<u8, _>(output, off_by(1.0), move || cells(side).flat_map(edges));
    job
}

pub fn rotate_image(side: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("rotate_image"));
    let (pixels, (sine, cosine)) = (noise(&mut job, side), 0.4_f32.sin_cos());
    let (input, output) = (job.input(&pixels), job.output::<Pixel>(side * side));
    job.make_image(input, side);
    job.make_image(output, side);
    job.launch("rotate_image", &[&input, &output, &cosine, &sine], [side, side], square(group));
    let turned = move |(x, y): (usize, usize)| -> [f64; 4] {
        let (sine, cosine, middle) = (f64::from(sine), f64::from(cosine), (side - 1) as f64 / 2.0);
        let (x, y) = (x as f64 - middle, y as f64 - middle);
        // The two nearest pixels along an axis, with their weights.
        let taps = |at: f64| {
            let at = (at + middle).clamp(0.0, 2.0 * middle);
            [(at as usize, 1.0 - at.fract()), (at.ceil() as usize, at.fract())]
        };
        let (columns, rows) = (taps(x * cosine - y * sine), taps(x * sine + y * cosine));
        from_fn(|channel| {
            let corners = cells(2).map(|(i, j)| (columns[i], rows[j]));
            corners.map(|((x, u), (y, v))| u * v * f64::from(pixels[y * side + x][channel])).sum()
        })
    };
    job.expect::<u8, _>(output, off_by(1.0), move || cells(side).flat_map(turned));
    job
}

pub fn mandelbrot(side: usize, group: usize) -> Job {
    const LIMIT: usize = 256;
    let mut job = Job::new(kernels!("mandelbrot"));
    let (left, top, step) = (-2.1_f32, -1.5_f32, 3.0 / side as f32);
    let counts = job.output::<i32>(side * side);
    let range = [side, side];
    job.launch("mandelbrot", &[&counts, &side, &left, &top, &step, &LIMIT], range, square(group));
    let escape = move |(x, y): (usize, usize)| {
        let c = (f64::from(left + x as f32 * step), f64::from(top + y as f32 * step));
        let next = |&(x, y): &(f64, f64)| Some((x * x - y * y + c.0, 2.0 * x * y + c.1));
        let orbit = std::iter::successors(Some((0.0, 0.0)), next).take(LIMIT);
        orbit.take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    };
    job.expect::<i32, _>(counts, EXACT.except(0.005), move || cells(side).map(escape));
    job
}

pub fn ray_march(side: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("ray_march"));
    let picture = job.output::<f32>(side * side);
    job.launch("ray_march", &[&picture, &side], [side, side], square(group));
    let screen = move |at: usize| (at as f64 + 0.5) / side as f64 - 0.5;
    let pixel = move |(x, y)| shade(unit([screen(x), -screen(y), 0.8]));
    job.expect::<f32, _>(picture, off_by(1e-3).except(0.002), move || cells(side).map(pixel));
    job
}

fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

fn unit(vector: [f64; 3]) -> [f64; 3] {
    vector.map(|part| part / length(vector))
}

fn distance_to_scene([x, y, z]: [f64; 3]) -> f64 {
    let ball = length([x + 1.0, y, z - 4.0]) - 1.0;
    let ring = length([length([x - 1.2, 0.0, z - 3.5]) - 0.8, y + 0.5, 0.0]) - 0.25;
    (y + 1.0).min(ball).min(ring)
}

fn shade(ray: [f64; 3]) -> f64 {
    let mut travelled = 0.0;
    for _ in 0..64 {
        let point = [ray[0] * travelled, ray[1] * travelled, ray[2] * travelled];
        let gap = distance_to_scene(point);
        if gap < 0.001 {
            let moved = |axis, by| from_fn(|i| point[i] + if i == axis { by } else { 0.0 });
            let slope = |i| distance_to_scene(moved(i, 0.01)) - distance_to_scene(moved(i, -0.01));
            let [x, y, z] = unit(from_fn(slope));
            return 0.1 + 0.9 * (0.48 * x + 0.8 * y - 0.36 * z).max(0.0);
        }
        travelled += gap;
        if travelled >= 20.0 {
            break;
        }
    }
    0.0
}
