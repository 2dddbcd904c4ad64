//! The functions of the driver that kernels call.

use crate::compiler::ir::Service;
use crate::compiler::printf;
use crate::exec::{StridedCopy, Worker};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::{null_mut, with_exposed_provenance};

thread_local! {
    static WORKER: Cell<*mut Worker> = const { Cell::new(null_mut()) };
}

/// Lets the kernel that `run` calls reach `worker`. Copies that it leaves pending are joined, since
/// the arena is about to be reused.
pub fn offer<T>(worker: &mut Worker, run: impl FnOnce() -> T) -> T {
    WORKER.set(worker);
    let result = run();
    WORKER.set(null_mut());
    worker.await_copies();
    result
}

pub fn address(service: Service) -> u64 {
    let function = match service {
        Service::Printf => print as *const (),
        Service::StartCopy => start_copy as *const (),
        Service::AwaitCopies => await_copies as *const (),
    };
    function.expose_provenance() as u64
}

/// # Safety
/// The arguments are a kernel's, which is running inside `offer`.
pub unsafe fn call(service: Service, args: &[u64]) -> u64 {
    let arg = |index: usize| args[index] as usize;
    // SAFETY: the caller's promise is these functions' condition.
    unsafe {
        match service {
            Service::Printf => print(arg(0), arg(1), arg(2)),
            Service::StartCopy => start_copy(arg(0), arg(1), arg(2), arg(3), arg(4), arg(5)),
            Service::AwaitCopies => await_copies(),
        }
    }
}

/// Writes through the host's own `stdout`, in one call, so that the text keeps its place among the
/// host's output and is never interleaved.
unsafe extern "C" fn print(format: usize, arguments: usize, size: usize) -> u64 {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    let string = |address: u64| match address {
        0 => b"(null)".to_vec(),
        // SAFETY: the kernel passed this as a string.
        _ => {
            unsafe { CStr::from_ptr(with_exposed_provenance(address as usize)) }.to_bytes().to_vec()
        }
    };
    // SAFETY: the front end packed this many bytes there.
    let packed = if size == 0 {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(with_exposed_provenance(arguments), size) }
    };
    let formatted =
        std::panic::catch_unwind(|| printf::format(&string(format as u64), packed, &string));
    let Ok(Some(text)) = formatted else { return u64::MAX };
    // SAFETY: the text is as long as is said, and the stream is the C library's own.
    let is_written = unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len()
            && libc::fflush(stdout) == 0
    };
    if is_written { 0 } else { u64::MAX }
}

unsafe extern "C" fn start_copy(
    to: usize,
    from: usize,
    count: usize,
    size: usize,
    to_stride: usize,
    from_stride: usize,
) -> u64 {
    // SAFETY: `offer` set the worker, and the kernel's memory lasts until `offer` has joined the copy.
    unsafe {
        (*WORKER.get()).start_copy(StridedCopy { to, from, count, size, to_stride, from_stride })
    };
    0
}

unsafe extern "C" fn await_copies() -> u64 {
    // SAFETY: `offer` set the worker.
    unsafe { (*WORKER.get()).await_copies() };
    0
}
