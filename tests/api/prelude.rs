//! What most of these tests use.

pub use crate::common::session::*;
pub use crate::common::*;
pub use opencl_sys::*;
pub use std::ffi::c_void;
pub use std::ptr::{null, null_mut};
pub use std::time::Duration;

/// Long enough for a loaded machine; only a hang reaches it.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const AFFINE: &str = "kernel void affine(global uint *v, uint add) {
    size_t i = get_global_id(0);
    v[i] = v[i] * 3u + add;
}";

/// `AFFINE` on `buffer`.
pub fn affine(session: &Session, buffer: &Owned, add: u32) -> Owned {
    let kernel = session.kernel(AFFINE, "affine");
    set_arg(&kernel, 0, **buffer);
    set_arg(&kernel, 1, add);
    kernel
}

/// Checks that `kernel`, which must be `AFFINE`, gives right values.
pub fn check_affine(session: &Session, kernel: &Owned) {
    let buffer = session.upload(&(0..5000).collect::<Vec<u32>>());
    set_arg(kernel, 0, *buffer);
    set_arg(kernel, 1, 7u32);
    session.launch(kernel, &[5000], &[]);
    assert!(session.download::<u32>(&buffer).into_iter().eq((0..5000).map(|i| i * 3 + 7)));
}

pub fn still_works(session: &Session) {
    check_affine(session, &session.kernel(AFFINE, "affine"));
}

pub fn noise(count: usize) -> Vec<u8> {
    (0..count as u32).map(|at| (at.wrapping_mul(0x9e37_79b1) >> 23) as u8).collect()
}

pub fn pointer<T>(values: &mut [T]) -> *mut c_void {
    values.as_mut_ptr().cast()
}

pub fn user_event(session: &Session) -> Owned {
    Owned::event(create!(clCreateUserEvent(*session.context)).unwrap())
}

pub fn status(event: &Owned) -> cl_int {
    query!(clGetEventInfo(**event, CL_EVENT_COMMAND_EXECUTION_STATUS) as cl_int)
}

pub fn wait(event: &Owned) -> cl_int {
    cl!(clWaitForEvents(1, &**event))
}

pub fn marker(session: &Session, after: &[cl_event]) -> Owned {
    let waits = after.len() as u32;
    event_of(|event| cl!(clEnqueueMarkerWithWaitList(*session.queue, waits, list(after), event)))
}

pub fn fill(
    session: &Session,
    buffer: &Owned,
    pattern: &[u8],
    range: std::ops::Range<usize>,
    after: &[cl_event],
    event: *mut cl_event,
) -> cl_int {
    let (waits, bytes) = (after.len() as u32, pattern.as_ptr().cast());
    cl!(clEnqueueFillBuffer(
        *session.queue,
        **buffer,
        bytes,
        pattern.len(),
        range.start,
        range.len(),
        waits,
        list(after),
        event
    ))
}

/// A callback's user data for `function`, to be called once through `call_boxed`.
pub fn boxed<T>(function: impl FnOnce(T) + Send + 'static) -> *mut c_void {
    Box::into_raw(Box::new(Box::new(function) as Box<dyn FnOnce(T)>)).cast()
}

pub fn call_boxed<T>(data: *mut c_void, argument: T) {
    // SAFETY: `data` came from `boxed`, and a callback is called once.
    unsafe { Box::from_raw(data.cast::<Box<dyn FnOnce(T)>>())(argument) }
}

/// A callback that takes an object, for `boxed` functions of its address.
pub extern "C" fn object_callback(object: *mut c_void, data: *mut c_void) {
    call_boxed(data, object as usize);
}

pub fn on_status(event: &Owned, status: cl_int, function: impl FnOnce(cl_int) + Send + 'static) {
    extern "C" fn callback(_: cl_event, status: cl_int, data: *mut c_void) {
        call_boxed(data, status);
    }
    ok!(clSetEventCallback(**event, status, Some(callback), boxed(function)));
}

/// The `stat` line of each of the driver's threads.
pub fn driver_threads() -> Vec<String> {
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let stats = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("stat")));
    stats.filter(|stat| stat.contains("(sandhill-")).collect()
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "the condition never came true");
        std::thread::sleep(Duration::from_millis(2));
    }
}
