//! The matrix routines of numerical libraries. A size is a matrix's side.

use super::job::{Job, Pass, cells, square, within};

/// In double precision, as far as the shorter goes.
fn dot<'a>(left: &[f32], right: impl Iterator<Item = &'a f32>) -> f64 {
    left.iter().zip(right).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

pub fn matmul_blocked(n: usize, group: usize) -> Job {
    const WORK: usize = 4;
    let mut job = Job::new(kernels!("matmul_blocked"));
    job.define("SIDE", group.isqrt());
    let (n, alpha, beta) = (n.next_multiple_of(WORK * group.isqrt()), 0.5_f32, 2.0_f32);
    let [a, b, d] = [(); 3].map(|()| job.floats(n * n, -1.0, 1.0));
    let [left, right, added] = [&a, &b, &d].map(|matrix| job.input(matrix));
    let output = job.output::<f32>(n * n);
    let arguments: [&dyn Pass; _] = [&n, &alpha, &beta, &left, &right, &added, &output];
    job.launch("matmul_blocked", &arguments, [n / WORK; 2], square(group));
    let entry = move |(x, y): (usize, usize)| {
        f64::from(alpha) * dot(&a[y * n..][..n], b[x..].iter().step_by(n))
            + f64::from(beta * d[y * n + x])
    };
    job.expect::<f32, _>(output, within(2e-4), move || cells(n).map(entry));
    job
}

pub fn atax(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("atax"));
    let (a, x) = (job.floats(n * n, 0.0, 1.0), job.floats(n, 0.0, 1.0));
    let (matrix, vector) = (job.input(&a), job.input(&x));
    let (product, y) = (job.output::<f32>(n), job.output::<f32>(n));
    job.launch("times_rows", &[&matrix, &vector, &product, &n], [n], [group]);
    job.launch("times_columns", &[&matrix, &product, &y, &n], [n], [group]);
    job.expect::<f32, _>(y, within(2e-5), move || {
        let product = Vec::from_iter(a.chunks(n).map(|row| dot(&x, row.iter()) as f32));
        (0..n).map(move |column| dot(&product, a[column..].iter().step_by(n)))
    });
    job
}

/// Factorises the first columns of a matrix with a dominant diagonal.
pub fn elimination(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("elimination"));
    let (steps, mut a) = (32.min(n / 2), job.floats(n * n, -1.0, 1.0));
    a.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal += n as f32);
    let (original, factors) = (job.input(&a), job.output::<f32>(n * n));
    job.launch("load", &[&original, &factors, &n], [n * n], [group]);
    for step in 0..steps {
        let rest = n - 1 - step;
        job.launch("multipliers", &[&factors, &n, &step], [rest], [group]);
        job.launch("eliminate", &[&factors, &n, &step], [rest; 2], square(group));
    }
    job.expect::<f32, _>(factors, within(1e-5), move || {
        // Doolittle's order: each entry is finished at once, from those before it.
        for (x, y) in cells(n) {
            let known = dot(&a[y * n..][..x.min(y).min(steps)], a[x..].iter().step_by(n));
            let pivot = if x < y.min(steps) { a[x * n + x] } else { 1.0 };
            a[y * n + x] = (a[y * n + x] - known as f32) / pivot;
        }
        a
    });
    job
}

/// Rows have 12 to 20 entries near the diagonal, as those of a mesh do.
pub fn spmv_ell(n: usize, group: usize) -> Job {
    const WIDTH: usize = 20;
    let mut job = Job::new(kernels!("spmv_ell"));
    let lengths = job.draw(n, |random| random.u32(12..=WIDTH as u32));
    let near = |at: usize| ((at % n + at / n * 50 + job.random.usize(..50)) % n) as u32;
    let columns = Vec::from_iter((0..WIDTH * n).map(near));
    let [values, x] = [WIDTH * n, n].map(|count| job.draw(count, |random| random.f64() - 0.5));
    let (entries, places, counts) = (job.input(&values), job.input(&columns), job.input(&lengths));
    let (vector, y) = (job.input(&x), job.output::<f64>(n));
    job.launch("spmv_ell", &[&entries, &places, &counts, &vector, &y, &n], [n.min(32768)], [group]);
    let product = move |row: usize| {
        let entries = (row..).step_by(n).take(lengths[row] as usize);
        entries.map(|at| values[at] * x[columns[at] as usize]).sum::<f64>()
    };
    job.expect::<f64, _>(y, within(1e-13), move || (0..n).map(product));
    job
}
