//! The calls of the OpenCL API, under their C names, one file for each family.
//!
//! Each checks its arguments as the specification lists, hands over to `runtime` and returns a
//! `Result`. The code and `errcode_ret` are left to `icd`.
#![allow(non_snake_case, clippy::too_many_arguments)]

pub mod absent;
pub mod buffer;
pub mod buffer_commands;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod device_info;
mod enqueue;
pub mod event;
pub mod image;
pub mod image_commands;
pub mod kernel;
pub mod kernel_commands;
pub mod memory;
mod optional_info;
pub mod pipe;
pub mod platform;
pub mod pointers;
pub mod program;
mod properties;
pub mod queue;
pub mod recordable;
mod reply;
pub mod sampler;
pub mod svm;
pub mod usm;

/// What nearly every file of calls needs.
mod prelude {
    pub(super) use super::enqueue::Enqueue;
    pub use super::pointers::{Address, Handle, In, Out};
    pub(super) use super::reply::Reply;
    pub(crate) use crate::runtime::error::{Result, ensure, error};
    pub use crate::runtime::object::Object;
    pub use crate::runtime::{context::Context, device::Device, event::Event};
    pub use crate::runtime::{memory::Memory, queue::Queue};
    pub use opencl_sys::*;
    pub use std::ffi::{c_char, c_void};
    pub use std::sync::Arc;
}
