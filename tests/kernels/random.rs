//! Differential testing on random kernels.
//!
//! `SEEDS=0..100000 cargo test --release --test kernels random` is the long run. `SHOW=1` prints each
//! case before it runs, for when one crashes.

use crate::generate::case;
use sandhill::runtime::settings::Simd;
use std::sync::atomic::{AtomicU64, Ordering};

#[test]
fn random_kernels_agree_on_every_path() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is FIRST..END");
    let (next, end) = (AtomicU64::new(first.parse().unwrap()), end.parse::<u64>().unwrap());
    let failures = std::sync::Mutex::new(Vec::new());
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < end
        {
            let case = case(seed);
            if std::env::var_os("SHOW").is_some() {
                eprintln!("// seed {seed}: {:?}\n{}", case.range, case.source);
            }
            // Each kernel gets the first variant at every width, and a share of the tuned ones.
            let tries = |simd, variant: usize| match simd {
                Simd::Bits256 => variant as u64 % 3 == seed % 3,
                _ => variant as u64 == seed % 16,
            };
            let outcome = std::panic::catch_unwind(|| case.agreed_result(tries));
            if let Err(fault) = outcome.unwrap_or_else(|_| Err("panicked".into())) {
                eprintln!("seed {seed}: {fault}");
                failures.lock().unwrap().push(seed);
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get())
            .for_each(|_| _ = scope.spawn(work));
    });
    assert_eq!(failures.into_inner().unwrap(), [], "these seeds failed");
}
