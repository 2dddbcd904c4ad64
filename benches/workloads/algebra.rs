//! Dense and sparse linear algebra. A size is a vector's length or a matrix's side.

use super::job::{EXACT, Job, cells, local, square, within};

pub fn vector_add(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("vector_add"));
    let (a, b) = (job.floats(n, -1.0, 1.0), job.floats(n, -1.0, 1.0));
    let (left, right, sum) = (job.input(&a), job.input(&b), job.output::<f32>(n));
    job.launch("vector_add", &[&left, &right, &sum, &n], [n], [group]);
    job.expect::<f32, _>(sum, EXACT, move || (0..n).map(move |i| a[i] + b[i]));
    job
}

pub fn dot_product(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("group_sum", "dot_product"));
    let groups = n.div_ceil(4 * group).min(64);
    let (a, b) = (job.floats(n, 0.0, 1.0), job.floats(n, 0.0, 1.0));
    let (left, right, sums) = (job.input(&a), job.input(&b), job.output::<f32>(groups));
    let scratch = local::<f32>(group);
    job.launch("dot_product", &[&left, &right, &sums, &scratch, &n], [groups * group], [group]);
    job.expect::<f32, _>(sums, within(1e-5), move || {
        let mut sums = vec![0.0; groups];
        (0..n).for_each(|i| sums[i / group % groups] += f64::from(a[i]) * f64::from(b[i]));
        sums
    });
    job
}

pub fn transpose(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("transpose"));
    job.define("TILE", group.isqrt());
    let matrix = job.floats(n * n, -1.0, 1.0);
    let (input, output) = (job.input(&matrix), job.output::<f32>(n * n));
    job.launch("transpose", &[&input, &output, &n, &n], [n, n], square(group));
    job.expect::<f32, _>(output, EXACT, move || cells(n).map(move |(x, y)| matrix[x * n + y]));
    job
}

pub fn matmul_tiled(n: usize, group: usize) -> Job {
    let mut job = matmul(kernels!("matmul_tiled"), n.next_multiple_of(group.isqrt()), group);
    job.define("TILE", group.isqrt());
    job
}

pub fn matmul_naive(n: usize, group: usize) -> Job {
    matmul(kernels!("matmul_naive"), n, group)
}

fn matmul(source: &str, n: usize, group: usize) -> Job {
    let mut job = Job::new(source);
    let (a, b) = (job.floats(n * n, -1.0, 1.0), job.floats(n * n, -1.0, 1.0));
    let (left, right, product) = (job.input(&a), job.input(&b), job.output::<f32>(n * n));
    job.launch("matmul", &[&left, &right, &product, &n], [n, n], square(group));
    job.expect::<f32, _>(product, within(2e-4), move || {
        let mut product = vec![0.0; n * n];
        for (k, y) in cells(n) {
            let (factor, row) = (f64::from(a[y * n + k]), &mut product[y * n..][..n]);
            row.iter_mut().zip(&b[k * n..]).for_each(|(sum, &b)| *sum += factor * f64::from(b));
        }
        product
    });
    job
}

/// Rows have 1 to 31 entries, within a band about the diagonal.
pub fn spmv(n: usize, group: usize) -> Job {
    const BAND: usize = 2000;
    let mut job = Job::new(kernels!("spmv"));
    let (mut starts, mut columns) = (vec![0_u32], Vec::new());
    for row in 0..n {
        let (count, band) = (job.random.usize(1..32), row.saturating_sub(BAND)..n.min(row + BAND));
        let mut entries = job.draw(count, |random| random.usize(band.clone()) as u32);
        entries.sort_unstable();
        columns.extend(entries);
        starts.push(columns.len() as u32);
    }
    let (values, x) = (job.floats(columns.len(), -1.0, 1.0), job.floats(n, -1.0, 1.0));
    let matrix = [job.input(&starts), job.input(&columns), job.input(&values)];
    let (vector, y) = (job.input(&x), job.output::<f32>(n));
    job.launch("spmv", &[&matrix[0], &matrix[1], &matrix[2], &vector, &y, &n], [n], [group]);
    job.expect::<f32, _>(y, within(1e-5), move || {
        (0..n).map(move |row| {
            let entries = starts[row] as usize..starts[row + 1] as usize;
            entries.map(|j| f64::from(values[j]) * f64::from(x[columns[j] as usize])).sum::<f64>()
        })
    });
    job
}
