//! The platform and its queries.

use super::prelude::*;
use super::reply::{enumerate, unknown};
use crate::compiler::extensions::{DEVICE_VERSION, EXTENSIONS};
use crate::runtime::platform::{DRIVER_VERSION, NAME, Platform, SUFFIX, VENDOR};

pub const PROFILE: &str = "FULL_PROFILE";

/// The version string of the platform and of the device.
pub fn version() -> String {
    let (major, minor, _) = DEVICE_VERSION;
    format!("OpenCL {major}.{minor} {NAME} {DRIVER_VERSION}")
}

/// Null stands for the only platform.
pub fn check_platform(platform: Handle<Platform>) -> Result {
    if platform.is_null() { Ok(()) } else { platform.get().map(drop) }
}

pub fn clGetPlatformIDs(
    capacity: cl_uint,
    platforms: Out<Handle<Platform>>,
    count: Out<cl_uint>,
) -> Result {
    ensure!(!platforms.is_null() || !count.is_null(), InvalidValue, "both results are null");
    enumerate(&[Handle::of(Platform::get())], capacity, platforms, count)
}

pub fn clGetPlatformInfo(
    platform: Handle<Platform>,
    query: cl_platform_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    check_platform(platform)?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_PLATFORM_PROFILE => reply.text(PROFILE),
        CL_PLATFORM_VERSION => reply.text(version()),
        CL_PLATFORM_NUMERIC_VERSION => reply.version(DEVICE_VERSION),
        CL_PLATFORM_NAME => reply.text(NAME),
        CL_PLATFORM_VENDOR => reply.text(VENDOR),
        CL_PLATFORM_EXTENSIONS => reply.names(EXTENSIONS),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => reply.names_with_versions(EXTENSIONS),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => reply.ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => reply.text(SUFFIX),
        _ => Err(unknown(query)),
    }
}

/// The compiler holds nothing between builds.
pub fn clUnloadCompiler() -> Result {
    Ok(())
}

pub fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> Result {
    platform.get().map(drop)
}
