//! Workers, their deques and arenas, and the async-copy helpers.
//!
//! Knows jobs and ranges of pieces, not programs or events.

mod copier;
mod float_mode;
mod mapping;
mod pool;
mod runner;
mod sync;
mod task;
mod threads;
mod worker;

pub use copier::{Copier, StridedCopy};
pub use float_mode::FloatMode;
pub use mapping::{HUGE_PAGE, Mapping};
pub use pool::{Place, Pool};
pub use runner::Runner;
pub use task::{Job, Stage, Task};
pub use threads::{has_stack_for_kernels, spawn_thread};
pub use worker::Worker;
