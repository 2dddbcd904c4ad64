//! Differential testing on random kernels.
//!
//! `SEEDS=0..100000 cargo test --release --test kernels random` is the long run. With one seed, its
//! kernel is printed first, in case it crashes, and then cut down for as long as it still fails.

use crate::compare::Case;
use crate::generate::case;
use sandhill::runtime::settings::Simd;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

/// Each kernel gets the first variant at every width, and one or two of the tuned ones.
fn fault(case: &Case, seed: u64) -> Option<String> {
    let tries = |simd, variant: usize| match simd {
        Simd::Bits256 => variant as u64 == [1, 1, 2, 3, 4, 5, 6, 1][seed as usize % 8],
        _ => variant as u64 == seed % 31,
    };
    std::panic::catch_unwind(|| case.agreed_result(tries).err()).unwrap_or(Some("panicked".into()))
}

/// Drops runs of lines while the kernel builds and fails.
fn reduce(mut case: Case, seed: u64) -> Case {
    let mut lines: Vec<String> = case.source.lines().map(String::from).collect();
    for length in [24, 12, 8, 6, 5, 4, 3, 2, 1, 3, 2, 1] {
        let mut at = lines.len();
        while at >= length {
            let rest = [&lines[..at - length], &lines[at..]].concat();
            let smaller = Case { source: rest.join("\n"), ..case.clone() };
            let is_valid = smaller.build().is_ok_and(|program| program.kernels.len() == 1);
            at -= if is_valid && fault(&smaller, seed).is_some() {
                (case, lines) = (smaller, rest);
                length
            } else {
                1
            };
        }
    }
    case
}

pub fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("SEEDS").unwrap_or("0..200".into());
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is FIRST..END or one seed");
    match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    }
}

#[test]
fn random_kernels_agree_on_every_path() {
    let std::ops::Range { start, end } = seeds();
    if end == start + 1 {
        let seed = start;
        eprintln!("{:?}\n{}", case(seed).range, case(seed).source);
        let reduced = reduce(case(seed), seed);
        eprintln!("reduced:\n{}", reduced.source);
        return assert_eq!(fault(&reduced, seed), None);
    }
    let next = AtomicU64::new(start);
    let failures = Mutex::new(Vec::new());
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < end
        {
            if let Some(fault) = fault(&case(seed), seed) {
                eprintln!("seed {seed}: {fault}");
                failures.lock().unwrap().push(seed);
            }
        }
    };
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(failures.into_inner().unwrap(), [0; 0], "these seeds failed");
}
