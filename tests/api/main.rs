//! The host API, through the real loader.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod awkward_kernels;
mod buffers;
mod cache;
mod command_buffers;
mod devices;
mod endurance;
mod events;
mod graphs;
mod host_process;
mod images;
mod kernels;
mod limits;
mod pipes;
mod prelude;
mod programs;
mod shared_memory;
