//! A context and a queue on any driver, with the calls that most programs make.
//!
//! A method panics on an error, unless it returns a `Result`.

use opencl_sys::*;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Deref;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

/// A reference to an OpenCL object, released on drop. `*owned` is the handle.
pub struct Owned {
    handle: *mut c_void,
    release: fn(*mut c_void) -> cl_int,
}

// SAFETY: OpenCL objects may be used from any thread.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

macro_rules! owners {
    ($($kind:ident: $release:ident,)*) => {
        impl Owned {$(
            pub fn $kind(handle: *mut c_void) -> Self {
                Self { handle, release: |handle| cl!($release(handle)) }
            }
        )*}
    };
}

owners! {
    context: clReleaseContext,
    device: clReleaseDevice,
    event: clReleaseEvent,
    kernel: clReleaseKernel,
    memory: clReleaseMemObject,
    program: clReleaseProgram,
    queue: clReleaseCommandQueue,
    sampler: clReleaseSampler,
}

impl Deref for Owned {
    type Target = *mut c_void;

    fn deref(&self) -> &*mut c_void {
        &self.handle
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let code = (self.release)(self.handle);
        assert!(code == CL_SUCCESS || std::thread::panicking(), "a release failed with {code}");
    }
}

/// The event of a command that must be enqueued. `enqueue` is given the place for it.
pub fn event_of(enqueue: impl FnOnce(*mut cl_event) -> cl_int) -> Owned {
    let mut event = null_mut();
    assert_eq!(enqueue(&mut event), CL_SUCCESS);
    Owned::event(event)
}

/// A list as the API takes it: null if it is empty.
pub fn list<T>(values: &[T]) -> *const T {
    if values.is_empty() { null() } else { values.as_ptr() }
}

/// Sets an argument: a number, a struct, or the handle of a buffer, an image or a sampler.
pub fn set_arg<T: Copy>(kernel: &Owned, index: u32, value: T) {
    ok!(clSetKernelArg(**kernel, index, size_of::<T>(), (&raw const value).cast()));
}

pub fn set_local_arg(kernel: &Owned, index: u32, bytes: usize) {
    ok!(clSetKernelArg(**kernel, index, bytes, null()));
}

pub fn kernel_of(program: &Owned, name: &str) -> Owned {
    let name = CString::new(name).unwrap();
    Owned::kernel(create!(clCreateKernel(**program, name.as_ptr())).expect("clCreateKernel"))
}

pub fn binary_of(program: &Owned) -> Vec<u8> {
    let mut binary = vec![0; query!(clGetProgramInfo(**program, CL_PROGRAM_BINARY_SIZES) as usize)];
    let mut place = binary.as_mut_ptr();
    let (size, places) = (size_of_val(&place), (&raw mut place).cast());
    ok!(clGetProgramInfo(**program, CL_PROGRAM_BINARIES, size, places, null_mut()));
    binary
}

pub fn first_platform() -> cl_platform_id {
    let mut platform = null_mut();
    ok!(clGetPlatformIDs(1, &mut platform, null_mut()));
    platform
}

type Messages = Mutex<Vec<String>>;

pub struct Session {
    pub queue: Owned,
    pub context: Owned,
    pub device: Owned,
    messages: Arc<Messages>,
}

extern "C" fn record(message: *const c_char, _: *const c_void, _: usize, messages: *mut c_void) {
    // SAFETY: the driver passes a string, and the pointer that `Session::on` gave it.
    let (message, messages) = unsafe { (CStr::from_ptr(message), &*messages.cast::<Messages>()) };
    messages.lock().unwrap().push(message.to_string_lossy().into_owned());
}

extern "C" fn release_messages(_: cl_context, messages: *mut c_void) {
    // SAFETY: this is the context's reference, and the callback is called once.
    drop(unsafe { Arc::from_raw(messages.cast::<Messages>()) });
}

impl Session {
    /// On the first device of `platform`.
    pub fn open(platform: cl_platform_id, properties: cl_command_queue_properties) -> Self {
        let mut device = null_mut();
        ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
        Self::on(&[device], properties)
    }

    /// A context of all `devices`, and a queue on the first.
    pub fn on(devices: &[cl_device_id], properties: cl_command_queue_properties) -> Self {
        let messages = Arc::<Messages>::default();
        // An event or a buffer may keep the context, and so its callback, after the session.
        let (count, data) =
            (devices.len() as u32, Arc::into_raw(messages.clone()).cast_mut().cast());
        let context = create!(clCreateContext(null(), count, list(devices), Some(record), data));
        let context = Owned::context(context.expect("clCreateContext"));
        ok!(clSetContextDestructorCallback(*context, Some(release_messages), data));
        let queue = create!(clCreateCommandQueue(*context, devices[0], properties));
        ok!(clRetainDevice(devices[0]));
        let device = Owned::device(devices[0]);
        Self {
            queue: Owned::queue(queue.expect("clCreateCommandQueue")),
            context,
            device,
            messages,
        }
    }

    /// What the context's callback has been told since the last call.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock().unwrap())
    }

    pub fn allocate(&self, flags: cl_mem_flags, bytes: usize) -> Owned {
        Owned::memory(create!(clCreateBuffer(*self.context, flags, bytes, null_mut())).unwrap())
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Owned {
        let (bytes, host) = (size_of_val(values), values.as_ptr().cast_mut().cast());
        let buffer = create!(clCreateBuffer(*self.context, CL_MEM_COPY_HOST_PTR, bytes, host));
        Owned::memory(buffer.unwrap())
    }

    pub fn download<T: Copy + Default>(&self, buffer: &Owned) -> Vec<T> {
        let bytes = query!(clGetMemObjectInfo(**buffer, CL_MEM_SIZE) as usize);
        let mut values = vec![T::default(); bytes / size_of::<T>()];
        let (bytes, host) = (size_of_val(&values[..]), values.as_mut_ptr().cast());
        ok!(clEnqueueReadBuffer(
            *self.queue,
            **buffer,
            CL_TRUE,
            0,
            bytes,
            host,
            0,
            null(),
            null_mut()
        ));
        values
    }

    /// Another queue on the device.
    pub fn new_queue(&self, properties: cl_command_queue_properties) -> Owned {
        Owned::queue(
            create!(clCreateCommandQueue(*self.context, *self.device, properties)).unwrap(),
        )
    }

    /// An empty command buffer on the queue.
    pub fn command_buffer(&self) -> Owned {
        let handle = ext!(clCreateCommandBufferKHR_t(1, &*self.queue, null(), null_mut()));
        assert!(!handle.is_null(), "{:?}", self.take_messages());
        Owned { handle, release: |handle| ext!(clReleaseCommandBufferKHR_t(handle)) }
    }

    /// A program that is not built yet.
    pub fn program(&self, source: impl AsRef<[u8]>) -> Owned {
        let (mut text, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        let program = create!(clCreateProgramWithSource(*self.context, 1, &mut text, &length));
        Owned::program(program.unwrap())
    }

    /// A program that is not built yet, or the error code.
    pub fn spirv_program(&self, module: &[u8]) -> Result<Owned, cl_int> {
        create!(clCreateProgramWithIL(*self.context, module.as_ptr().cast(), module.len()))
            .map(Owned::program)
    }

    pub fn log(&self, program: &Owned) -> String {
        query_text!(clGetProgramBuildInfo(**program, *self.device, CL_PROGRAM_BUILD_LOG))
    }

    /// The built program, or the error code and the log.
    pub fn build(
        &self,
        source: impl AsRef<[u8]>,
        options: &str,
    ) -> Result<Owned, (cl_int, String)> {
        self.built(self.program(source), options)
    }

    pub fn built(&self, program: Owned, options: &str) -> Result<Owned, (cl_int, String)> {
        let options = CString::new(options).unwrap();
        match cl!(clBuildProgram(*program, 0, null(), options.as_ptr(), None, null_mut())) {
            CL_SUCCESS => Ok(program),
            code => Err((code, self.log(&program))),
        }
    }

    /// A program from a binary, not built yet, or the error code.
    pub fn binary_program(&self, binary: &[u8]) -> Result<Owned, cl_int> {
        let (context, device, mut bytes, mut status) =
            (*self.context, &*self.device, binary.as_ptr(), 1);
        let program = create!(clCreateProgramWithBinary(
            context,
            1,
            device,
            &binary.len(),
            &mut bytes,
            &mut status
        ));
        assert_eq!(status, program.err().unwrap_or(CL_SUCCESS));
        program.map(Owned::program)
    }

    /// The built program of a binary.
    pub fn load(&self, binary: &[u8]) -> Owned {
        self.built(self.binary_program(binary).unwrap(), "").unwrap()
    }

    pub fn kernel(&self, source: &str, name: &str) -> Owned {
        kernel_of(&self.build(source, "").unwrap_or_else(|(_, log)| panic!("{log}")), name)
    }

    /// Gives the error code. With an empty `local`, the driver chooses.
    pub fn try_launch(
        &self,
        kernel: &Owned,
        global: &[usize],
        local: &[usize],
        wait_list: &[cl_event],
        event: *mut cl_event,
    ) -> cl_int {
        let (dimensions, waits) = (global.len() as u32, wait_list.len() as u32);
        cl!(clEnqueueNDRangeKernel(
            *self.queue,
            **kernel,
            dimensions,
            null(),
            list(global),
            list(local),
            waits,
            list(wait_list),
            event
        ))
    }

    pub fn launch(&self, kernel: &Owned, global: &[usize], local: &[usize]) {
        let code = self.try_launch(kernel, global, local, &[], null_mut());
        assert_eq!(code, CL_SUCCESS, "{:?}", self.take_messages());
    }

    pub fn finish(&self) {
        assert_eq!(cl!(clFinish(*self.queue)), CL_SUCCESS, "{:?}", self.take_messages());
    }
}
