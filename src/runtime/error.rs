//! Errors: the specification's code, and a cause in words.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

macro_rules! codes {
    ($($variant:ident = $constant:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum Code {
            $($variant = opencl_sys::$constant,)*
        }

        impl Code {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($constant),)*
                }
            }
        }
    };
}

codes! {
    BuildProgramFailure = CL_BUILD_PROGRAM_FAILURE,
    CompileProgramFailure = CL_COMPILE_PROGRAM_FAILURE,
    DeviceNotFound = CL_DEVICE_NOT_FOUND,
    DevicePartitionFailed = CL_DEVICE_PARTITION_FAILED,
    ExecStatusErrorForEventsInWaitList = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    ImageFormatMismatch = CL_IMAGE_FORMAT_MISMATCH,
    ImageFormatNotSupported = CL_IMAGE_FORMAT_NOT_SUPPORTED,
    InvalidArgIndex = CL_INVALID_ARG_INDEX,
    InvalidArgSize = CL_INVALID_ARG_SIZE,
    InvalidArgValue = CL_INVALID_ARG_VALUE,
    InvalidBinary = CL_INVALID_BINARY,
    InvalidBufferSize = CL_INVALID_BUFFER_SIZE,
    InvalidBuildOptions = CL_INVALID_BUILD_OPTIONS,
    InvalidCommandBuffer = CL_INVALID_COMMAND_BUFFER_KHR,
    InvalidCommandQueue = CL_INVALID_COMMAND_QUEUE,
    InvalidCompilerOptions = CL_INVALID_COMPILER_OPTIONS,
    InvalidContext = CL_INVALID_CONTEXT,
    InvalidDevice = CL_INVALID_DEVICE,
    InvalidDevicePartitionCount = CL_INVALID_DEVICE_PARTITION_COUNT,
    InvalidDeviceType = CL_INVALID_DEVICE_TYPE,
    InvalidEvent = CL_INVALID_EVENT,
    InvalidEventWaitList = CL_INVALID_EVENT_WAIT_LIST,
    InvalidGlobalOffset = CL_INVALID_GLOBAL_OFFSET,
    InvalidGlobalWorkSize = CL_INVALID_GLOBAL_WORK_SIZE,
    InvalidHostPtr = CL_INVALID_HOST_PTR,
    InvalidImageDescriptor = CL_INVALID_IMAGE_DESCRIPTOR,
    InvalidImageFormatDescriptor = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    InvalidImageSize = CL_INVALID_IMAGE_SIZE,
    InvalidKernel = CL_INVALID_KERNEL,
    KernelArgInfoNotAvailable = CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
    InvalidKernelArgs = CL_INVALID_KERNEL_ARGS,
    InvalidKernelDefinition = CL_INVALID_KERNEL_DEFINITION,
    InvalidKernelName = CL_INVALID_KERNEL_NAME,
    InvalidLinkerOptions = CL_INVALID_LINKER_OPTIONS,
    InvalidMemObject = CL_INVALID_MEM_OBJECT,
    InvalidOperation = CL_INVALID_OPERATION,
    InvalidPipeSize = CL_INVALID_PIPE_SIZE,
    InvalidPlatform = CL_INVALID_PLATFORM,
    InvalidProgram = CL_INVALID_PROGRAM,
    InvalidProgramExecutable = CL_INVALID_PROGRAM_EXECUTABLE,
    InvalidProperty = CL_INVALID_PROPERTY,
    InvalidQueueProperties = CL_INVALID_QUEUE_PROPERTIES,
    InvalidSampler = CL_INVALID_SAMPLER,
    InvalidSyncPointWaitList = CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
    InvalidSpecId = CL_INVALID_SPEC_ID,
    InvalidValue = CL_INVALID_VALUE,
    InvalidWorkDimension = CL_INVALID_WORK_DIMENSION,
    InvalidWorkGroupSize = CL_INVALID_WORK_GROUP_SIZE,
    InvalidWorkItemSize = CL_INVALID_WORK_ITEM_SIZE,
    LinkProgramFailure = CL_LINK_PROGRAM_FAILURE,
    MemCopyOverlap = CL_MEM_COPY_OVERLAP,
    MemObjectAllocationFailure = CL_MEM_OBJECT_ALLOCATION_FAILURE,
    MisalignedSubBufferOffset = CL_MISALIGNED_SUB_BUFFER_OFFSET,
    OutOfHostMemory = CL_OUT_OF_HOST_MEMORY,
    OutOfResources = CL_OUT_OF_RESOURCES,
    ProfilingInfoNotAvailable = CL_PROFILING_INFO_NOT_AVAILABLE,
}

/// One pointer, so that success travels in a register through every call.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub code: Code,
    pub cause: Box<str>,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(code: Code, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { code, cause: cause.to_string().into() }))
    }
}

impl std::ops::Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.code.name(), self.cause)
    }
}

/// An error from the name of a code and a formatted cause.
macro_rules! error {
    ($code:ident, $($cause:tt)*) => {
        $crate::runtime::error::Error::new(
            $crate::runtime::error::Code::$code,
            format_args!($($cause)*),
        )
    };
}

/// Returns an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            return Err($crate::runtime::error::error!($($error)*));
        }
    };
}

pub(crate) use {ensure, error};

/// Turns a panic, which is always a fault of the driver, into an error.
#[inline]
pub fn contain_panic<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown");
        Err(error!(OutOfResources, "internal error: {text}"))
    })
}
