//! The functions of the driver that kernels call.

use crate::compiler::ir::{Service, Space};
use crate::compiler::pipe::{End, Request};
use crate::compiler::printf;
use crate::exec::{StridedCopy, Worker};
use crate::runtime::pipe::Pipe;
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::{null_mut, with_exposed_provenance, with_exposed_provenance_mut};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

thread_local! {
    static HAS_PRINTED: Cell<bool> = const { Cell::new(false) };
    static WORKER: Cell<*mut Worker> = const { Cell::new(null_mut()) };
}

/// Lets the kernel that `run` calls reach `worker`. Copies that it leaves pending are joined, since
/// the arena is about to be reused, and what it has printed is flushed.
pub fn offer<T>(worker: &mut Worker, run: impl FnOnce() -> T) -> T {
    WORKER.set(worker);
    let result = run();
    WORKER.set(null_mut());
    worker.await_copies();
    if HAS_PRINTED.replace(false) {
        // SAFETY: the stream is the C library's own.
        unsafe { libc::fflush(stdout) };
    }
    result
}

pub fn address(service: Service) -> u64 {
    let function = match service {
        Service::Printf => print as *const (),
        Service::StartCopy => start_copy as *const (),
        Service::AwaitCopies => await_copies as *const (),
        Service::SpaceOf => space_of as *const (),
        Service::Check => super::check::serve as *const (),
        Service::Pipe => use_pipe as *const (),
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
            Service::SpaceOf => space_of(arg(0), arg(1)),
            Service::Check => {
                super::check::serve(arg(0), args[1], args[2], args[3], args[4], args[5])
            }
            Service::Pipe => use_pipe(arg(0), arg(1), args[2], args[3], arg(4), arg(5)),
        }
    }
}

/// Writes through the host's own `stdout`, in one call, so that the text keeps its place among the
/// host's output and is never interleaved.
unsafe extern "C" fn print(format: usize, arguments: usize, size: usize) -> u64 {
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
    HAS_PRINTED.set(true);
    // SAFETY: the text is as long as is said, and the stream is the C library's own.
    let is_written =
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len() };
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

/// An arena has private memory first, and then local memory.
unsafe extern "C" fn space_of(address: usize, private_end: usize) -> u64 {
    // SAFETY: `offer` set the worker.
    let space = match unsafe { (*WORKER.get()).arena_holds(address) } {
        false => Space::Global,
        true if address < private_end => Space::Private,
        true => Space::Local,
    };
    space as u64
}

unsafe extern "C" fn use_pipe(
    operation: usize,
    pipe: usize,
    reservation: u64,
    number: u64,
    packet: usize,
    size: usize,
) -> u64 {
    // SAFETY: this is a pipe argument's value, and the launch holds its memory object.
    let pipe = unsafe { &*with_exposed_provenance::<Pipe>(pipe) };
    let (request, end) = Request::decode(operation);
    let transfer = |slot: usize| {
        let (from, to) = if end == End::Read { (slot, packet) } else { (packet, slot) };
        let size = size.min(pipe.packet_size as usize);
        // SAFETY: the kernel's packet and the pipe's both have this many bytes.
        unsafe {
            std::ptr::copy(
                with_exposed_provenance::<u8>(from),
                with_exposed_provenance_mut(to),
                size,
            )
        };
    };
    let status = |moved: Option<()>| moved.map_or(u64::MAX, |()| 0);
    match request {
        Request::Move => status(pipe.take_one(end, transfer)),
        Request::MoveReserved => status(pipe.reserved(end, reservation, number).map(transfer)),
        Request::Reserve => pipe.reserve(end, number),
        Request::Commit => {
            pipe.commit(end, reservation);
            0
        }
        Request::Count => pipe.count(),
        Request::Capacity => pipe.capacity.into(),
    }
}
