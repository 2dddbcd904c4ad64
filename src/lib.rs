//! Sandhill, an OpenCL driver for CPUs.
//!
//! Imports run one way: `icd -> api -> runtime -> {exec, compiler} -> arch`.

mod api;
mod arch;
pub mod compiler;
pub mod exec;
mod icd;
mod lazy;
mod locks;
pub mod runtime;
