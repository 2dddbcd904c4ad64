//! The host API, through the real loader.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod buffers;
mod command_buffers;
mod devices;
mod events;
mod host_process;
mod images;
mod kernels;
mod prelude;
mod programs;
mod shared_memory;
