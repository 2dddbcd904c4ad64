//! Option pricing. A size is a number of options or paths.

use super::job::{Job, Memory, Pass, local, within};
use std::cell::LazyCell;
use std::f64::consts::{SQRT_2, TAU};
use std::rc::Rc;

const RATE: f32 = 0.02;
const VOLATILITY: f32 = 0.3;

pub fn black_scholes(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("option_price", "black_scholes"));
    let arrays = options(&mut job, n);
    job.launch("black_scholes", &pricing_arguments(&arrays, &[&n]), [n], [group]);
    job
}

pub fn black_scholes_async(n: usize, group: usize) -> Job {
    let mut job = Job::new(kernels!("option_price", "black_scholes_async"));
    let chunks = n.div_ceil(group).min(8);
    let items = n.div_ceil(chunks).next_multiple_of(group);
    let arrays = options(&mut job, items * chunks);
    let (fetched, priced) = (local::<f32>(6 * group), local::<f32>(4 * group));
    let arguments = pricing_arguments(&arrays, &[&chunks, &fetched, &priced]);
    job.launch("black_scholes_async", &arguments, [items], [group]);
    job
}

fn pricing_arguments<'a>(arrays: &'a [Memory], rest: &[&'a dyn Pass]) -> Vec<&'a dyn Pass> {
    let mut arguments: Vec<_> = arrays.iter().map(|array| array as &dyn Pass).collect();
    arguments.extend([&RATE as &dyn Pass, &VOLATILITY].iter().chain(rest));
    arguments
}

/// Adds the spots, strikes and years of `n` options, and the calls and puts expected of them.
fn options(job: &mut Job, n: usize) -> Vec<Memory> {
    let terms = [(5.0, 30.0), (1.0, 100.0), (0.25, 10.0)].map(|(a, b)| job.floats(n, a, b));
    let mut arrays: Vec<_> = terms.iter().map(|values| job.input(values)).collect();
    let price = move |i: usize| call_and_put(terms.each_ref().map(|values| values[i].into()));
    let prices = Rc::new(LazyCell::new(move || Vec::from_iter((0..n).map(price))));
    for kind in 0..2 {
        let (output, prices) = (job.output::<f32>(n), prices.clone());
        job.expect::<f32, _>(output, within(1e-4), move || (0..n).map(move |i| prices[i][kind]));
        arrays.push(output);
    }
    arrays
}

fn call_and_put([spot, strike, years]: [f64; 3]) -> [f64; 2] {
    let normal = |x: f64| 0.5 * libm::erfc(-x / SQRT_2);
    let discounted = strike * (-f64::from(RATE) * years).exp();
    let spread = f64::from(VOLATILITY) * years.sqrt();
    let middle = (spot / discounted).ln() / spread;
    let call = spot * normal(middle + spread / 2.0) - discounted * normal(middle - spread / 2.0);
    [call, call - spot + discounted]
}

pub fn monte_carlo(paths: usize, group: usize) -> Job {
    const STEPS: usize = 16;
    const STRIKE: f64 = 0.8;
    let mut job = Job::new(kernels!("monte_carlo"));
    let diffusion = f64::from(VOLATILITY) / (STEPS as f64).sqrt();
    let drift = f64::from(RATE) / STEPS as f64 - diffusion * diffusion / 2.0;
    let seeds = job.draw(paths, |random| random.u32(1..));
    let (input, payoffs) = (job.input(&seeds), job.output::<f64>(paths));
    let arguments: [&dyn Pass; _] = [&input, &payoffs, &paths, &STEPS, &STRIKE, &drift, &diffusion];
    job.launch("monte_carlo", &arguments, [paths], [group]);
    let payoff = move |mut state: u32| {
        let mut uniform = || {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            f64::from(state) / 2_f64.powi(32)
        };
        let mut logarithm = 0.0;
        let prices = (0..STEPS).map(|_| {
            let normal = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
            logarithm += drift + diffusion * normal;
            logarithm.exp()
        });
        (prices.sum::<f64>() / STEPS as f64 - STRIKE).max(0.0)
    };
    job.expect::<f64, _>(payoffs, within(1e-12), move || seeds.into_iter().map(payoff));
    job
}
