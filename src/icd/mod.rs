//! The C ABI: the three symbols through which a loader finds the driver, and its dispatch table.
//!
//! No panic crosses it, and the cause of every error reaches the context's callback and the log.
#![allow(non_snake_case)]

mod extensions;
mod shim;
mod table;

use crate::api::pointers::{Address, Handle, In};
use crate::lazy::Lazy;
use crate::runtime::error::Result;
use crate::runtime::object::set_dispatch_table;
use crate::runtime::platform::Platform;
use crate::runtime::settings::log;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_platform_id, cl_platform_info, cl_uint};
use std::ffi::{c_char, c_void};

/// The table. The first use prepares the driver, so every exported symbol goes through it.
fn dispatch() -> &'static cl_icd_dispatch {
    static TABLE: Lazy<cl_icd_dispatch> = Lazy::new(|| {
        // The library has a standard library of its own, so this is not the host's hook.
        std::panic::set_hook(Box::new(|panic| log(panic)));
        table::build()
    });
    set_dispatch_table(std::ptr::from_ref(&*TABLE).expose_provenance());
    &TABLE
}

macro_rules! export {
    ($($symbol:ident = $slot:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        /// # Safety
        /// The arguments are as the OpenCL specification requires.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol($($argument: $type),*) -> $result {
            // SAFETY: the caller's promise is passed on.
            dispatch().$slot.map(|call| unsafe { call($($argument),*) }).unwrap_or_default()
        }
    )*};
}

export! {
    clIcdGetPlatformIDsKHR = clGetPlatformIDs(
        capacity: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint
    ) -> cl_int;
    clGetPlatformInfo = clGetPlatformInfo(
        platform: cl_platform_id, query: cl_platform_info,
        capacity: usize, value: *mut c_void, size: *mut usize
    ) -> cl_int;
    clGetExtensionFunctionAddress = clGetExtensionFunctionAddress(
        name: *const c_char
    ) -> *mut c_void;
}

fn extension_function(name: In<c_char>) -> Result<Address> {
    Ok(Address(name.text().and_then(extensions::find).unwrap_or(0)))
}

fn platform_extension_function(platform: Handle<Platform>, name: In<c_char>) -> Result<Address> {
    platform.get()?;
    extension_function(name)
}
