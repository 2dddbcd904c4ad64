//! Contexts, queues, events, memory objects, programs and kernels, as safe Rust objects.

pub mod launch;
pub mod settings;
