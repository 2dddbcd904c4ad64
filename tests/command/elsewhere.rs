//! The driver under MPI, and on emulated CPUs. `scripts/test-cpus.sh` runs far more on those.

use crate::Place;
use crate::common::output_of;

#[test]
fn mpi_ranks_keep_to_their_cpus_and_share_a_binary_and_the_cache() {
    let place = Place::new();
    place.build_example("mpicc", "mpi_stencil.c");
    // The second run finds whatever the ranks of the first raced to put in the cache.
    for _ in 0..2 {
        let mut mpirun = place.command("mpirun");
        mpirun.args(["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]);
        mpirun.args(["-n", "3", "--bind-to", "hwthread:overload-allowed"]);
        let printed = output_of(mpirun.args(["bin/sandhill", "run", "./example"]));
        for rank in 0..3 {
            let line =
                format!("rank {rank}: 240 of 240 rows are right; compute units: 1; CPUs: 1\n");
            assert!(printed.contains(&line), "{printed}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_driver_runs_without_avx() {
    let place = Place::new();
    place.build_example("c++", "black_scholes.cpp");
    // The second lacks even SSE4.1.
    for cpu in ["Nehalem", "qemu64"] {
        place
            .sandhill(&["run", "qemu-x86_64", "-cpu", cpu, "./example"])
            .expect(0, &["100000 of 100000 prices are right"]);
    }
}
