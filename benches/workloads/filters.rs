//! Smoothing square pictures of bytes whose borders repeat. A size is a picture's side.

use super::job::{EXACT, Job, cells, off_by, square};

/// The coordinate of a window's tap, kept inside the picture.
fn tap(centre: usize, index: usize, radius: usize, side: usize) -> usize {
    (centre + index).saturating_sub(radius).min(side - 1)
}

pub fn median(side: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("median"));
    let grey = job.draw(side * side, |random| random.u8(..));
    let (input, output) = (job.input(&grey), job.output::<u8>(side * side));
    job.launch("median", &[&input, &side, &output, &side, &side, &side], [side; 2], square(group));
    let middle = move |(x, y)| {
        let mut window: [u8; 9] =
            std::array::from_fn(|i| grey[tap(y, i / 3, 1, side) * side + tap(x, i % 3, 1, side)]);
        window.sort_unstable();
        window[4]
    };
    job.expect::<u8, _>(output, EXACT, move || cells(side).map(middle));
    job
}

pub fn blur(side: usize, group: usize) -> Job {
    const RADIUS: usize = 3;
    let weights = [1_f32, 6.0, 15.0, 20.0, 15.0, 6.0, 1.0].map(|weight| weight / 64.0);
    let mut job = Job::new(kernels!("blur"));
    let bytes = job.draw(4 * side * side, |random| random.u8(..));
    let images = [job.input(&bytes), job.output::<u8>(bytes.len()), job.output::<u8>(bytes.len())];
    images.into_iter().for_each(|image| job.make_image(image, side));
    let taps = job.input(&weights);
    for down in 0..2 {
        let (from, to, across) = (images[down], images[down + 1], 1 - down);
        job.launch("blur", &[&from, &to, &taps, &RADIUS, &across, &down], [side; 2], square(group));
    }
    let blurred = move |(x, y)| {
        [0, 1, 2, 3].map(|channel| {
            let pixel = |i, j| tap(y, j, RADIUS, side) * side + tap(x, i, RADIUS, side);
            let term =
                |(i, j)| f32::from(bytes[4 * pixel(i, j) + channel]) * weights[i] * weights[j];
            cells(weights.len()).map(term).sum::<f32>()
        })
    };
    // Each pass rounds to a byte, by up to 0.6.
    job.expect::<u8, _>(images[2], off_by(1.2), move || cells(side).flat_map(blurred));
    job
}
