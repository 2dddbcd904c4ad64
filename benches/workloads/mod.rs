//! The workloads that the benchmark races and the tests check.
//!
//! Each is a kernel in `kernels/`, written as for a GPU, and a function that describes a [`Job`]:
//! seeded inputs, launches, and the result that independent host code expects. To add one, write
//! those two and a row of [`WORKLOADS`].
#![allow(dead_code, reason = "the benchmark and the tests each use their own part")]

/// The named files of `kernels/`, as one source.
macro_rules! kernels {
    ($($name:literal),+) => { concat!($(include_str!(concat!("kernels/", $name, ".cl"))),+) };
}

mod algebra;
mod ciphers;
mod discrete;
mod features;
mod filters;
mod finance;
mod grids;
pub mod job;
mod layers;
pub mod loaded;
mod matrices;
mod matter;
mod pictures;
mod primitives;
mod search;
mod spectral;

use job::{DRIVERS_CHOICE, Job};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    /// The classic samples of the GPU vendors' kits.
    Core,
    /// The other dwarfs of parallel computing.
    Wide,
    /// Written after the optimiser was tuned, to show whether it is general.
    Late,
    /// What OpenCL 1.2 lacks. A peer may lack it too.
    Features,
}

impl Set {
    pub fn name(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Wide => "wide",
            Self::Late => "late",
            Self::Features => "features",
        }
    }
}

pub struct Workload {
    pub name: &'static str,
    pub set: Set,
    /// Takes the problem size and the number of work-items in a group.
    pub job: fn(usize, usize) -> Job,
    /// The size that is raced, and then the others of a sweep.
    pub sizes: &'static [usize],
    /// Sizes that even an interpreter finishes quickly.
    pub small_sizes: &'static [usize],
    /// The program's own group size, and then the others that it allows.
    pub groups: &'static [usize],
}

impl Workload {
    /// Each small size with each group size.
    pub fn small_cases(&self) -> impl Iterator<Item = (usize, usize)> {
        self.small_sizes
            .iter()
            .flat_map(|&size| self.groups.iter().map(move |&group| (size, group)))
    }
}

pub fn named(name: &str) -> &'static Workload {
    WORKLOADS.iter().find(|workload| workload.name == name).expect("the name of a workload")
}

const ANY: &[usize] = &[256, 64, 100, 1024, DRIVERS_CHOICE];
const ANY_GIVEN: &[usize] = &[256, 64, 100, 1024];
const POWERS: &[usize] = &[256, 16, 64, 1024];
const SMALL: &[usize] = &[256, 16, 64, 100];
const FEW: &[usize] = &[64, 10, DRIVERS_CHOICE];
const K: usize = 1 << 10;
const M: usize = 1 << 20;

macro_rules! workloads {
    ($($set:ident $module:ident::$name:ident, $sizes:expr, $small:expr, $groups:expr;)*) => {
        pub const WORKLOADS: &[Workload] = &[$(Workload {
            name: stringify!($name),
            set: Set::$set,
            job: $module::$name,
            sizes: &$sizes,
            small_sizes: &$small,
            groups: $groups,
        }),*];
    };
}

// The set, the function, and then `sizes`, `small_sizes` and `groups`.
workloads! {
    Core algebra::vector_add,          [8 * M, 64 * K, M],       [1, 3001],  ANY;
    Core spectral::dct,                [1024, 256, 2048],        [32, 64],   &[64, 128, 256];
    Core pictures::sobel,              [1536, 256, 3072],        [5, 45],    ANY;
    Core ciphers::aes,                 [128 * K, 16 * K, M],     [1, 300],   ANY;
    Core finance::black_scholes,       [2 * M, 64 * K, 8 * M],   [7, 1500],  ANY;
    Core finance::black_scholes_async, [2 * M, 64 * K, 8 * M],   [7, 2500],  ANY_GIVEN;
    Core algebra::transpose,           [2048, 512, 3000],        [3, 50],    ANY_GIVEN;
    Core algebra::matmul_tiled,        [512, 128, 768],          [32, 64],   POWERS;
    Core primitives::reduction,        [2 * M, 64 * K, 8 * M],   [5, 3001],  POWERS;
    Core grids::stencil,               [2048, 512, 3000],        [2, 50],    ANY;
    Core grids::weather,               [96, 32, 160],            [3, 9],     &[DRIVERS_CHOICE];
    Core search::solver,               [10, 11, 12, 13, 14],     [8],        FEW;

    Wide grids::nbody,                 [3 * K, K, 8 * K],        [3, 70],    SMALL;
    Wide pictures::mandelbrot,         [768, 256, 1536],         [13, 32],   ANY;
    Wide primitives::histogram,        [4 * M, 256 * K, M],      [9, 5001],  ANY_GIVEN;
    Wide algebra::dot_product,         [4 * M, 256 * K, M],      [9, 9001],  POWERS;
    Wide ciphers::arx_hash,            [512 * K, 16 * K, 2 * M], [1, 300],   ANY;
    Wide algebra::spmv,                [256 * K, 16 * K, M],     [3, 700],   ANY;
    Wide algebra::matmul_naive,        [384, 128, 768],          [3, 37],    ANY;
    Wide spectral::fft,                [1024, 64, 4096],         [1, 3],     SMALL;
    Wide primitives::scan,             [M, 64 * K, 4 * M],       [5, 2500],  POWERS;
    Wide primitives::bitonic_sort,     [64 * K, 8 * K, 512 * K], [32, 1024], POWERS;
    Wide search::bfs,                  [256 * K, 16 * K, M],     [6, 900],   ANY;
    Wide search::alignment,            [2048, 512, 3072],        [64, 128],  &[32, 16, 64];
    Wide search::kmeans,               [128 * K, 16 * K, M],     [3, 150],   ANY;
    Wide finance::monte_carlo,         [64 * K, 4 * K, 256 * K], [3, 110],   ANY;
    Wide pictures::ray_march,          [192, 64, 512],           [11, 24],   ANY;
    Wide pictures::rotate_image,       [768, 256, 2048],         [3, 40],    ANY;

    Late matrices::matmul_blocked,  [512, 128, 768],          [32],      &[64, 16, 256];
    Late matrices::atax,            [2048, 512, 3000],        [3, 37],   FEW;
    Late matrices::elimination,     [768, 256, 1536],         [2, 19],   ANY;
    Late matrices::spmv_ell,        [80 * K, 16 * K, M],      [3, 300],  ANY;
    Late matter::lattice_boltzmann, [640, 128, 1024],         [3, 19],   ANY;
    Late matter::lennard_jones,     [32, 16, 48],             [3, 5],    ANY;
    Late discrete::radix_pass,      [2 * M, 64 * K, 8 * M],   [5, 2500], &[64, 16, 100];
    Late discrete::relax_edges,     [128 * K, 16 * K, M],     [3, 150],  ANY;
    Late discrete::cheapest_path,   [128 * K, 16 * K, M],     [3, 130],  SMALL;
    Late discrete::sha1,            [64 * K, 4 * K, 512 * K], [1, 70],   FEW;
    Late layers::convolution,       [56, 28, 112],            [2, 9],    FEW;
    Late layers::softmax,           [1536, 256, 3000],        [3, 21],   &[64, 16, 256];
    Late filters::median,           [2048, 512, 3000],        [2, 37],   ANY;
    Late filters::blur,             [512, 256, 2048],         [2, 19],   ANY;

    Features features::sub_group_gemv,  [2048, 512, 3000],      [3, 37],   POWERS;
    Features features::sub_group_sort,  [2 * M, 64 * K, 8 * M], [5, 1500], ANY_GIVEN;
    Features features::group_compact,   [2 * M, 64 * K, 8 * M], [5, 1500], ANY_GIVEN;
    Features features::group_normalise, [2 * M, 64 * K, 8 * M], [5, 1500], ANY_GIVEN;
    Features features::half_dense,      [256, 64, 512],         [3, 21],   ANY;
    Features features::half_gelu,       [256 * K, 16 * K, M],   [3, 300],  ANY;
}
