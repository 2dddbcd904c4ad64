//! Sandhill, an OpenCL driver for CPUs.
//!
//! Imports run one way: `icd -> api -> runtime -> {exec, compiler}`.

mod api;
pub mod compiler;
pub mod exec;
mod icd;
pub mod runtime;
