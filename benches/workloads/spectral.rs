//! Transforms into frequencies.

use super::job::{Job, cells, local, within};
use std::f64::consts::{PI, TAU};

/// The size is the picture's side.
pub fn dct(side: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("dct"));
    let side = side.next_multiple_of(group / 8);
    let wave = |(at, frequency): (usize, usize)| {
        let scale = if frequency == 0 { 0.125_f64.sqrt() } else { 0.5 };
        (scale * (PI * (at as f64 + 0.5) * frequency as f64 / 8.0).cos()) as f32
    };
    let (pixels, basis) = (job.floats(side * side, -1.0, 1.0), Vec::from_iter(cells(8).map(wave)));
    let (image, table) = (job.input(&pixels), job.input(&basis));
    let (output, columns) = (job.output::<f32>(side * side), local::<f32>(group));
    job.launch("dct", &[&image, &output, &table, &columns, &side], [side, side], [group / 8, 8]);
    job.expect::<f32, _>(output, within(1e-5), move || {
        // Transforms the rows and transposes, so that twice gives the whole.
        let pass = |values: &[f32]| {
            let mut transformed = vec![0.0; side * side];
            for (x, y) in cells(side) {
                let terms = values[y * side + x / 8 * 8..][..8].iter().zip(&basis[x % 8 * 8..]);
                transformed[x * side + y] = terms.map(|(value, weight)| value * weight).sum();
            }
            transformed
        };
        pass(&pass(&pixels))
    });
    job
}

/// The size is the number of signals.
pub fn fft(signals: usize, group: usize) -> Job {
    const LENGTH: usize = 512;
    let mut job = Job::new(kernels!("fft"));
    job.define("LENGTH", LENGTH);
    let points = job.draw(signals * LENGTH, |random| [random.f32() - 0.5, random.f32() - 0.5]);
    let (input, spectra) = (job.input(&points), job.output::<[f32; 2]>(points.len()));
    job.launch("fft", &[&input, &spectra], [signals * group], [group]);
    job.expect::<f32, _>(spectra, within(1e-4), move || {
        let turns = (0..LENGTH).map(|k| (-TAU * k as f64 / LENGTH as f64).sin_cos());
        let turns: Vec<_> = turns.collect();
        let mut points: Vec<_> = points.iter().map(|point| point.map(f64::from)).collect();
        points.chunks_mut(LENGTH).for_each(|signal| transform(signal, &turns));
        points.into_flattened()
    });
    job
}

/// Decimates in frequency, and then undoes the bit-reversed order. `turns` are sines and cosines.
fn transform(signal: &mut [[f64; 2]], turns: &[(f64, f64)]) {
    let (length, bits) = (signal.len(), signal.len().ilog2());
    for half in (0..bits).rev().map(|bit| 1 << bit) {
        for low in (0..length).filter(|index| index & half == 0) {
            let ([a, b], [c, d]) = (signal[low], signal[low + half]);
            let (sine, cosine) = turns[low % half * (length / 2 / half)];
            signal[low] = [a + c, b + d];
            signal[low + half] =
                [(a - c) * cosine - (b - d) * sine, (a - c) * sine + (b - d) * cosine];
        }
    }
    for index in 0..length {
        let reversed = index.reverse_bits() >> (usize::BITS - bits);
        if index < reversed {
            signal.swap(index, reversed);
        }
    }
}
