//! The functions that an application looks up by name.

use super::table::slot;
use crate::api::*;
use opencl_sys::*;

macro_rules! functions {
    ($($name:ident: $type:ty = $call:expr,)*) => {
        /// The address of the function called `name`.
        pub fn find(name: &[u8]) -> Option<usize> {
            $(if name == stringify!($name).as_bytes() {
                let function: $type = slot!($name, $call);
                return function.map(|function| function as usize);
            })*
            None
        }
    };
}

functions! {
    clIcdGetPlatformIDsKHR: clIcdGetPlatformIDsKHR_t = platform::clGetPlatformIDs,
    // Loaders look this one up in the same way.
    clGetPlatformInfo: cl_function_types::clGetPlatformInfo_t = platform::clGetPlatformInfo,
    clCreateProgramWithILKHR: clCreateProgramWithILKHR_t = program::clCreateProgramWithIL,
    clGetKernelSuggestedLocalWorkSizeKHR: clGetKernelSuggestedLocalWorkSizeKHR_t =
        kernel_commands::clGetKernelSuggestedLocalWorkSize,
    clCreateCommandBufferKHR: clCreateCommandBufferKHR_t = command_buffer::clCreateCommandBufferKHR,
    clRetainCommandBufferKHR: clRetainCommandBufferKHR_t = command_buffer::clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR: clReleaseCommandBufferKHR_t =
        command_buffer::clReleaseCommandBufferKHR,
    clFinalizeCommandBufferKHR: clFinalizeCommandBufferKHR_t =
        command_buffer::clFinalizeCommandBufferKHR,
    clEnqueueCommandBufferKHR: clEnqueueCommandBufferKHR_t =
        command_buffer::clEnqueueCommandBufferKHR,
    clGetCommandBufferInfoKHR: clGetCommandBufferInfoKHR_t =
        command_buffer::clGetCommandBufferInfoKHR,
    clCommandBarrierWithWaitListKHR: clCommandBarrierWithWaitListKHR_t =
        recordable::clCommandBarrierWithWaitListKHR,
    clCommandNDRangeKernelKHR: clCommandNDRangeKernelKHR_t = recordable::clCommandNDRangeKernelKHR,
    clCommandCopyBufferKHR: clCommandCopyBufferKHR_t = recordable::clCommandCopyBufferKHR,
    clCommandCopyBufferRectKHR: clCommandCopyBufferRectKHR_t =
        recordable::clCommandCopyBufferRectKHR,
    clCommandFillBufferKHR: clCommandFillBufferKHR_t = recordable::clCommandFillBufferKHR,
    clCommandCopyImageKHR: clCommandCopyImageKHR_t = recordable::clCommandCopyImageKHR,
    clCommandCopyImageToBufferKHR: clCommandCopyImageToBufferKHR_t =
        recordable::clCommandCopyImageToBufferKHR,
    clCommandCopyBufferToImageKHR: clCommandCopyBufferToImageKHR_t =
        recordable::clCommandCopyBufferToImageKHR,
    clCommandFillImageKHR: clCommandFillImageKHR_t = recordable::clCommandFillImageKHR,
    clCommandSVMMemFillKHR: clCommandSVMMemFillKHR_t = recordable::clCommandSVMMemFillKHR,
    clCommandSVMMemcpyKHR: clCommandSVMMemcpyKHR_t = recordable::clCommandSVMMemcpyKHR,
    clHostMemAllocINTEL: clHostMemAllocINTEL_t = usm::clHostMemAllocINTEL,
    clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t =
        usm::allocate_for_device::<CL_MEM_TYPE_DEVICE_INTEL>,
    clSharedMemAllocINTEL: clSharedMemAllocINTEL_t =
        usm::allocate_for_device::<CL_MEM_TYPE_SHARED_INTEL>,
    clMemFreeINTEL: clMemFreeINTEL_t = svm::clSVMFree,
    clMemBlockingFreeINTEL: clMemBlockingFreeINTEL_t = usm::clMemBlockingFreeINTEL,
    clGetMemAllocInfoINTEL: clGetMemAllocInfoINTEL_t = usm::clGetMemAllocInfoINTEL,
    clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t =
        kernel::clSetKernelArgSVMPointer,
    clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t = svm::enqueue_copy::<CL_COMMAND_MEMCPY_INTEL>,
    clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t = usm::clEnqueueMemFillINTEL,
    clEnqueueMemsetINTEL: clEnqueueMemsetINTEL_t = usm::clEnqueueMemsetINTEL,
    clEnqueueMigrateMemINTEL: clEnqueueMigrateMemINTEL_t = usm::clEnqueueMigrateMemINTEL,
    clEnqueueMemAdviseINTEL: clEnqueueMemAdviseINTEL_t = usm::clEnqueueMemAdviseINTEL,
}
