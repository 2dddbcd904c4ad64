//! Contexts, queues, events, memory objects, programs and kernels, as safe Rust objects.

pub mod bytes;
mod cache;
pub mod callbacks;
pub mod command;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod error;
pub mod event;
pub mod fork;
pub mod heap;
pub mod host;
pub mod image;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod object;
pub mod pipe;
pub mod platform;
pub mod process;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod settings;
pub mod storage;
pub mod svm;
pub mod transfer;
