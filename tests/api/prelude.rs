//! What most of these tests use.

pub use crate::common::session::*;
pub use crate::common::*;
pub use opencl_sys::*;
pub use std::ffi::c_void;
pub use std::path::{Path, PathBuf};
pub use std::ptr::{null, null_mut};
pub use std::time::Duration;

/// Long enough for a loaded machine; only a hang reaches it.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// One process, with no settings.
pub const DEFAULTS: &[&[(&str, &str)]] = &[&[]];
pub const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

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

/// Gives the sync point.
pub fn record_launch(
    commands: &Owned,
    kernel: &Owned,
    size: usize,
    after: &[u32],
) -> Result<u32, cl_int> {
    let (mut point, waits) = (0, after.len() as u32);
    let code = ext!(clCommandNDRangeKernelKHR_t(
        **commands,
        null_mut(),
        null(),
        **kernel,
        1,
        null(),
        &size,
        null(),
        waits,
        list(after),
        &mut point,
        null_mut()
    ));
    if code == CL_SUCCESS { Ok(point) } else { Err(code) }
}

/// A field of `/proc/self/status`.
pub fn process_status(field: &str) -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().split_whitespace().next().unwrap().to_owned()
}

pub fn kibibytes(field: &str) -> u64 {
    process_status(field).parse().unwrap()
}

/// Sets a soft limit of the process.
pub fn set_limit(resource: libc::__rlimit_resource_t, soft: u64) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: writes and reads one `rlimit`.
    unsafe {
        libc::getrlimit(resource, &mut limit);
        limit.rlim_cur = soft.min(limit.rlim_max);
        assert_eq!(libc::setrlimit(resource, &limit), 0);
    }
}

/// What kernel `k` of `source` makes of `values`, its one argument.
pub fn run<T: Copy + Default>(
    session: &Session,
    source: &str,
    values: &[T],
    global: usize,
    local: usize,
) -> Vec<T> {
    let (kernel, buffer) = (session.kernel(source, "k"), session.upload(values));
    set_arg(&kernel, 0, *buffer);
    session.launch(&kernel, &[global], &[local]);
    session.download(&buffer)
}

/// Runs `work` on `count` threads at once, which have the calling test's name. Each gets its number.
pub fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    std::thread::scope(|scope| {
        for number in 0..count {
            let (thread, work) = (std::thread::Builder::new().name(name.clone()), &work);
            thread.spawn_scoped(scope, move || work(number)).unwrap();
        }
    });
}

/// An empty folder of the calling test's, which is deleted on drop.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Self {
        let name = format!("{}-{:?}", std::process::id(), std::thread::current().id());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&folder).unwrap();
        Self(folder)
    }
}

impl std::ops::Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).unwrap();
    }
}
