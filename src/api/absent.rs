//! The calls of the optional features of OpenCL that the device lacks.
//!
//! Each checks its objects, and then fails in the way that the specification gives for that case.

use super::prelude::*;
use crate::runtime::program::Program;

fn lacks<T>(feature: &str) -> Result<T> {
    Err(error!(InvalidOperation, "the device does not support {feature}"))
}

pub fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    _queue: Handle<Queue>,
) -> Result {
    let context = context.get()?;
    device.get()?.nearest_in(&context.devices)?;
    lacks("queues on the device")
}

pub fn clSetProgramReleaseCallback(
    program: Handle<Program>,
    _callback: Option<super::context::ObjectCallback>,
    _data: Address,
) -> Result {
    program.get().and_then(|_| lacks("destructors of program-scope variables"))
}

pub fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    _names: In<c_char>,
) -> Result<Arc<Program>> {
    super::program::listed_devices(&context.get()?.devices, count, devices)?;
    Err(error!(InvalidValue, "the device has no built-in kernels"))
}
