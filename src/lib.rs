//! Sandhill, an OpenCL driver for CPUs.
//!
//! Imports run one way: `icd -> api -> runtime -> {exec, compiler}`.

pub mod compiler;
pub mod exec;
pub mod runtime;
