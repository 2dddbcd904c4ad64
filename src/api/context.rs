//! Contexts.

use super::device::device_of_type;
use super::pointers::share_all;
use super::prelude::*;
use super::properties::Properties;
use super::reply::unknown;
use crate::runtime::callbacks::Callback;
use crate::runtime::context::Listener;
use crate::runtime::error::Code;
use crate::runtime::platform::Platform;
use std::ptr::null;

type ErrorCallback = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);
/// Takes an object and the application's data.
pub type ObjectCallback = unsafe extern "C" fn(*mut c_void, *mut c_void);

/// Binds the application's function to its arguments.
pub fn bind<T: Object>(
    function: Option<ObjectCallback>,
    object: Handle<T>,
    data: Address,
) -> Result<Callback> {
    let function = function.ok_or_else(|| error!(InvalidValue, "the callback is null"))?;
    // SAFETY: the application gave the function for these arguments.
    Ok(Box::new(move || unsafe { function(object.raw(), data.pointer()) }))
}

pub fn check_callback_data(has_callback: bool, data: Address) -> Result {
    ensure!(has_callback || data.is_null(), InvalidValue, "there is user data but no callback");
    Ok(())
}

fn read_properties(list: In<u64>) -> Result<Vec<u64>> {
    let [platform, user_sync] =
        [CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC].map(|name| name as u64);
    let properties = Properties::read(list, &[platform, user_sync], Code::InvalidProperty)?;
    let ours = Handle::of(Platform::get()).raw() as u64;
    let named = properties.get(platform).unwrap_or(ours);
    ensure!(named == ours, InvalidPlatform, "{named:#x} is not this platform");
    let sync = properties.get(user_sync).unwrap_or(0);
    ensure!(sync <= 1, InvalidProperty, "CL_CONTEXT_INTEROP_USER_SYNC is {sync}");
    Ok(properties.list)
}

fn listener(callback: Option<ErrorCallback>, data: Address) -> Result<Option<Listener>> {
    check_callback_data(callback.is_some(), data)?;
    Ok(callback.map(|callback| -> Listener {
        // SAFETY: the application gave the function for these arguments.
        Box::new(move |message| unsafe { callback(message.as_ptr(), null(), 0, data.pointer()) })
    }))
}

pub fn clCreateContext(
    properties: In<u64>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    callback: Option<ErrorCallback>,
    data: Address,
) -> Result<Arc<Context>> {
    let (properties, listener) = (read_properties(properties)?, listener(callback, data)?);
    let mut distinct = Vec::new();
    for device in share_all(devices.nonempty_list(count, "the device list")?)? {
        if device.place_in(&distinct).is_none() {
            distinct.push(device);
        }
    }
    Ok(Context::new(distinct, properties, listener))
}

pub fn clCreateContextFromType(
    properties: In<u64>,
    types: cl_device_type,
    callback: Option<ErrorCallback>,
    data: Address,
) -> Result<Arc<Context>> {
    let (properties, listener) = (read_properties(properties)?, listener(callback, data)?);
    Ok(Context::new(vec![device_of_type(types)?.clone()], properties, listener))
}

pub fn clRetainContext(context: Handle<Context>) -> Result {
    context.retain()
}

pub fn clReleaseContext(context: Handle<Context>) -> Result {
    context.release()
}

pub fn clGetContextInfo(
    context: Handle<Context>,
    query: cl_context_info,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let context = context.get()?;
    let reply = Reply::new(capacity, value, size);
    match query {
        CL_CONTEXT_REFERENCE_COUNT => reply.references(&context),
        CL_CONTEXT_NUM_DEVICES => reply.uint(context.devices.len() as cl_uint),
        CL_CONTEXT_DEVICES => reply.handles(&context.devices),
        CL_CONTEXT_PROPERTIES => reply.list(&context.properties),
        _ => Err(unknown(query)),
    }
}

pub fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Option<ObjectCallback>,
    data: Address,
) -> Result {
    context.get()?.destructors.push(bind(callback, context, data)?);
    Ok(())
}
