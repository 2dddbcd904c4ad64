//! Calls OpenCL through the system's loader, which is opened at run time.
//!
//! The caller of these macros answers for the arguments, as a C program would.

use opencl_sys::cl_icd::cl_icd_dispatch;
use std::ffi::{CStr, CString};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const LOADER: &CStr = c"libOpenCL.so.1";

/// Makes a call by its C name: `cl!(clFinish(queue))`.
macro_rules! cl {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        let function = $crate::common::loader::find(&ADDRESS, stringify!($name), |table| table.$name);
        // SAFETY: the caller answers for the arguments.
        unsafe { function($($argument),*) }
    }};
}

/// Calls a function of an extension by the name of its type: `ext!(clMemFreeINTEL_t(context, at))`.
macro_rules! ext {
    ($type:ident($($argument:expr),* $(,)?)) => {{
        static FUNCTION: std::sync::OnceLock<opencl_sys::$type> = std::sync::OnceLock::new();
        let find = || $crate::common::loader::find_extension(stringify!($type));
        let function = FUNCTION.get_or_init(find).expect(stringify!($type));
        // SAFETY: the caller answers for the arguments.
        unsafe { function($($argument),*) }
    }};
}

/// Makes a call that must succeed.
macro_rules! ok {
    ($name:ident $arguments:tt) => {
        assert_eq!(cl!($name $arguments), opencl_sys::CL_SUCCESS, stringify!($name))
    };
}

/// Makes a call whose last argument, left out here, is `errcode_ret`. Gives a `Result`.
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = opencl_sys::cl_int::MAX;
        let created = cl!($name($($argument,)* &mut code));
        if code == opencl_sys::CL_SUCCESS { Ok(created) } else { Err(code) }
    }};
}

/// Makes a `clGet*Info` call, with its last three arguments left out. Gives a `Result<Vec<T>>`.
macro_rules! query_list {
    ($name:ident($($argument:expr),*)) => {
        $crate::common::loader::ask(|room, value, size| cl!($name($($argument,)* room, value, size)))
    };
}

/// The one value of a query that must succeed.
macro_rules! query {
    ($name:ident $arguments:tt as $type:ty) => {{
        let values: Vec<$type> = query_list!($name $arguments).expect(stringify!($name));
        assert_eq!(values.len(), 1, "the size of the answer");
        values[0]
    }};
}

/// The string of a query that must succeed.
macro_rules! query_text {
    ($name:ident $arguments:tt) => {{
        let bytes: Vec<u8> = query_list!($name $arguments).expect(stringify!($name));
        std::ffi::CStr::from_bytes_with_nul(&bytes).unwrap().to_string_lossy().into_owned()
    }};
}

/// The loader's function `name`, with the type that the dispatch table has for it.
pub fn find<F: Copy>(
    known: &AtomicUsize,
    name: &str,
    _slot: fn(&cl_icd_dispatch) -> Option<F>,
) -> F {
    // A forked child would wait for ever on a `OnceLock` that another thread was filling.
    if known.load(Relaxed) == 0 {
        let symbol = CString::new(name).unwrap();
        // SAFETY: both names are terminated strings.
        let address = unsafe {
            let loader = libc::dlopen(LOADER.as_ptr(), libc::RTLD_NOW);
            assert!(!loader.is_null(), "cannot open {LOADER:?}; install ocl-icd-libopencl1");
            libc::dlsym(loader, symbol.as_ptr())
        };
        assert!(!address.is_null(), "the loader lacks {name}");
        known.store(address as usize, Relaxed);
    }
    // SAFETY: `F` is the type of the function of this name.
    unsafe { std::mem::transmute_copy(&known.load(Relaxed)) }
}

/// The first platform's function whose type, an `Option`, is `F` and is called `type_name`.
pub fn find_extension<F>(type_name: &str) -> F {
    let name = CString::new(type_name.trim_end_matches("_t")).unwrap();
    let platform = super::session::first_platform();
    let address = cl!(clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()));
    // SAFETY: `F` is the type of the function of this name, or null.
    unsafe { std::mem::transmute_copy(&address) }
}

/// Asks for the size of an answer, and then for the answer.
pub fn ask<T: Copy>(
    call: impl Fn(usize, *mut std::ffi::c_void, *mut usize) -> i32,
) -> Result<Vec<T>, i32> {
    let check = |code| if code == opencl_sys::CL_SUCCESS { Ok(()) } else { Err(code) };
    let mut size = 0;
    check(call(0, std::ptr::null_mut(), &mut size))?;
    assert!(size.is_multiple_of(size_of::<T>()), "the answer has {size} bytes");
    // SAFETY: answers are numbers and pointers, for which zero is valid.
    let mut values = vec![unsafe { std::mem::zeroed::<T>() }; size / size_of::<T>()];
    check(call(size, values.as_mut_ptr().cast(), std::ptr::null_mut()))?;
    Ok(values)
}
