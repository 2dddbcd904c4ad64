//! Runs the benchmark's workloads and the examples on Sandhill, through the loader.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;
mod examples;
#[path = "../../benches/workloads/mod.rs"]
mod workloads;

use common::session::Session;
use common::{isolated, session};
use sandhill::compiler::target::Features;
use workloads::job::{EXACT, Job, Tolerance, within};
use workloads::loaded::Loaded;
use workloads::{Set, WORKLOADS};

const WIDTHS: [&str; 4] = ["interpret", "scalar", "128", "256"];

fn results(session: &Session, job: Job) -> Result<Vec<Vec<u8>>, String> {
    let loaded = Loaded::new(session, job);
    loaded.run();
    loaded.check()
}

/// Each process prints a digest of each result.
fn are_right_and_alike_at_every_width(chosen: fn(Set) -> bool) {
    let settings = WIDTHS.map(|width| [("SANDHILL_SIMD", width)]);
    let outputs = isolated(&settings.each_ref().map(|setting| &setting[..]), || {
        let session = session();
        for workload in WORKLOADS.iter().filter(|workload| chosen(workload.set)) {
            for (size, group) in workload.small_cases() {
                let case = format!("{} --size {size} --group {group}", workload.name);
                // Names the case even if it crashes.
                eprintln!("{case}");
                let bytes = results(&session, (workload.job)(size, group)).unwrap().concat();
                println!("\n{case}: {}", blake3::hash(&bytes));
            }
        }
    });
    let digests = Vec::from_iter(outputs.iter().map(|it| lines_with(" --size ", &it.stdout)));
    assert!(!digests[0].is_empty(), "no workload ran");
    for (width, digest) in WIDTHS.iter().zip(&digests) {
        let differences = digest.iter().zip(&digests[0]).filter(|(own, oracle)| own != oracle);
        assert!(*digest == digests[0], "at {width}: {:#?}", Vec::from_iter(differences));
    }
}

/// A report would fail its launch.
#[test]
fn the_checker_finds_no_fault_in_the_workloads() {
    let outputs = isolated(&[&[("SANDHILL_CHECK", "1")]], || {
        let session = session();
        for workload in WORKLOADS {
            let job = (workload.job)(*workload.small_sizes.last().unwrap(), workload.groups[0]);
            assert_eq!(results(&session, job).err(), None, "{}", workload.name);
        }
    });
    assert_eq!(lines_with("sandhill:", &outputs[0].stderr), [""; 0]);
}

fn lines_with(text: &str, output: &[u8]) -> Vec<String> {
    let output = String::from_utf8_lossy(output);
    output.lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
}

#[test]
fn the_core_set_is_right_and_alike_at_every_width() {
    are_right_and_alike_at_every_width(|set| set == Set::Core);
}

#[test]
fn the_other_sets_are_right_and_alike_at_every_width() {
    are_right_and_alike_at_every_width(|set| set != Set::Core);
}

#[test]
fn the_workloads_are_right_from_spirv() {
    let session = session();
    for (workload, level) in WORKLOADS.iter().flat_map(|it| ["O0", "O2"].map(|level| (it, level))) {
        let job = (workload.job)(*workload.small_sizes.last().unwrap(), workload.groups[0]);
        let outcome = results(&session, job.through_spirv(level));
        assert_eq!(outcome.err(), None, "{} at {level}", workload.name);
    }
}

/// In base `b` there are "`b - 8` choose 2" solutions.
#[test]
fn the_solver_finds_every_solution() {
    let (session, solver) = (session(), workloads::named("solver"));
    for (base, expected) in [(10, 1), (11, 3), (12, 6), (13, 10), (14, 15)] {
        let results = results(&session, (solver.job)(base, solver.groups[0])).unwrap();
        let counts = results[0].chunks(4).map(bytemuck::pod_read_unaligned::<u32>);
        assert_eq!(counts.sum::<u32>(), expected, "in base {base}");
    }
}

#[test]
fn the_core_set_runs_vectorised() {
    let chosen = || WORKLOADS.iter().filter(|it| it.set == Set::Core && it.name != "solver");
    let settings = [("SANDHILL_SIMD", "256"), ("SANDHILL_DUMP", "1"), ("SANDHILL_TUNE", "0")];
    let outputs = isolated(&[&settings], || {
        let session = session();
        for workload in chosen() {
            let size = *workload.small_sizes.last().unwrap();
            results(&session, (workload.job)(size, workload.groups[0])).unwrap();
        }
    });
    let reports = lines_with("layouts: [", &outputs[0].stderr);
    assert_eq!(reports.len(), chosen().count(), "{reports:#?}");
    for (workload, report) in chosen().zip(reports) {
        let regions = report.split("{ lanes: ").skip(1);
        let vectorised = Vec::from_iter(regions.map(|region| !region.starts_with("1,")));
        let count = vectorised.iter().filter(|&&region| region).count();
        let least = match workload.name {
            // One region prices the options, and the others only start copies and wait for them.
            "black_scholes_async" => 1,
            // In the last region, one work-item stores the sum.
            "reduction" => vectorised.len() - 1,
            // Their own vectors fill a register of 128 bits.
            "sobel" | "aes" if !Features::host().avx2 => continue,
            _ => vectorised.len(),
        };
        assert!(count >= least.max(1), "{report}");
    }
}

#[test]
fn a_wrong_result_is_noticed() {
    let session = session();
    let check = |source: &str, tolerance: Tolerance| {
        let mut job = Job::new(&format!("kernel void k(global float *x) {{ {source} }}"));
        let output = job.output::<f32>(2);
        job.launch("k", &[&output], [1], [1]);
        job.expect::<f32, _>(output, tolerance, || [1.0, 8.0]);
        results(&session, job).err()
    };
    let wrong = |cause| Some(format!("1 of 2 values are wrong; {cause}"));
    assert_eq!(check("x[0] = 1; x[1] = 8;", EXACT), None);
    assert_eq!(check("x[0] = 1; x[1] = 9;", within(0.2)), None);
    assert_eq!(check("x[0] = 1; x[1] = 9;", within(0.1)), wrong("[1] is 9, not 8"));
    assert_eq!(check("x[1] = 8;", within(0.1)), wrong("[0] is NaN, not 1"));
}
