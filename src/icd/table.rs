//! The dispatch table. It is one struct literal, so a slot that is left out does not compile.

use super::shim::Unsupported;
use crate::api::buffer_commands::{exchange_range, exchange_rectangle};
use crate::api::image_commands::exchange_pixels;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

macro_rules! slot {
    ($slot:ident, $call:expr) => {{
        struct Slot;
        impl $crate::icd::shim::Name for Slot {
            const NAME: &'static str = stringify!($slot);
        }
        Some($crate::icd::shim::Call::shim::<Slot>($call))
    }};
}

pub(super) use slot;

macro_rules! table {
    (
        by_name: $($module:ident { $($named:ident,)* })*;
        others: $($other:ident = $call:expr,)*;
        unsupported: $($unsupported:ident,)*
    ) => {
        cl_icd_dispatch {
            $($($named: slot!($named, crate::api::$module::$named),)*)*
            $($other: slot!($other, $call),)*
            $($unsupported: Some(Unsupported::refusal()),)*
        }
    };
}

pub fn build() -> cl_icd_dispatch {
    table! {
        by_name:
        platform {
            clGetPlatformIDs, clGetPlatformInfo, clUnloadCompiler, clUnloadPlatformCompiler,
        }
        device {
            clGetDeviceIDs, clCreateSubDevices, clRetainDevice, clReleaseDevice,
            clGetDeviceAndHostTimer, clGetHostTimer,
        }
        device_info {
            clGetDeviceInfo,
        }
        context {
            clCreateContext, clCreateContextFromType, clRetainContext, clReleaseContext,
            clGetContextInfo, clSetContextDestructorCallback,
        }
        queue {
            clCreateCommandQueue, clCreateCommandQueueWithProperties, clRetainCommandQueue,
            clReleaseCommandQueue, clGetCommandQueueInfo, clSetCommandQueueProperty, clFlush,
            clFinish, clEnqueueMarkerWithWaitList, clEnqueueMarker,
            clEnqueueBarrier, clEnqueueWaitForEvents,
        }
        event {
            clCreateUserEvent, clSetUserEventStatus, clWaitForEvents, clRetainEvent,
            clReleaseEvent, clGetEventInfo, clGetEventProfilingInfo, clSetEventCallback,
        }
        memory {
            clRetainMemObject, clReleaseMemObject, clSetMemObjectDestructorCallback,
            clGetMemObjectInfo, clEnqueueUnmapMemObject, clEnqueueMigrateMemObjects,
        }
        buffer {
            clCreateBuffer, clCreateBufferWithProperties, clCreateSubBuffer,
        }
        buffer_commands {
            clEnqueueMapBuffer,
        }
        image {
            clCreateImageWithProperties, clCreateImage, clCreateImage2D, clCreateImage3D,
            clGetSupportedImageFormats, clGetImageInfo,
        }
        image_commands {
            clEnqueueMapImage,
        }
        pipe {
            clCreatePipe, clGetPipeInfo,
        }
        sampler {
            clCreateSampler, clCreateSamplerWithProperties, clRetainSampler, clReleaseSampler,
            clGetSamplerInfo,
        }
        svm {
            clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMap, clEnqueueSVMUnmap,
            clEnqueueSVMMigrateMem,
        }
        program {
            clCreateProgramWithIL, clSetProgramSpecializationConstant,
            clCreateProgramWithSource, clCreateProgramWithBinary, clRetainProgram,
            clReleaseProgram, clBuildProgram, clCompileProgram, clLinkProgram, clGetProgramInfo,
            clGetProgramBuildInfo,
        }
        kernel {
            clCreateKernel, clCreateKernelsInProgram, clCloneKernel, clRetainKernel,
            clReleaseKernel, clSetKernelArg, clSetKernelArgSVMPointer, clSetKernelExecInfo,
            clGetKernelInfo, clGetKernelArgInfo, clGetKernelWorkGroupInfo,
            clGetKernelSubGroupInfo,
        }
        kernel_commands {
            clEnqueueTask, clGetKernelSuggestedLocalWorkSize, clEnqueueNativeKernel,
        }
        recordable {
            clEnqueueBarrierWithWaitList, clEnqueueNDRangeKernel, clEnqueueCopyBuffer,
            clEnqueueCopyBufferRect, clEnqueueFillBuffer, clEnqueueCopyImage,
            clEnqueueCopyImageToBuffer, clEnqueueCopyBufferToImage, clEnqueueFillImage,
            clEnqueueSVMMemFill,
        }
        absent {
            clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback,
            clCreateProgramWithBuiltInKernels,
        }
        ;
        others:
            clEnqueueReadBuffer = exchange_range::<CL_COMMAND_READ_BUFFER>,
            clEnqueueWriteBuffer = exchange_range::<CL_COMMAND_WRITE_BUFFER>,
            clEnqueueReadBufferRect = exchange_rectangle::<CL_COMMAND_READ_BUFFER_RECT>,
            clEnqueueWriteBufferRect = exchange_rectangle::<CL_COMMAND_WRITE_BUFFER_RECT>,
            clEnqueueReadImage = exchange_pixels::<CL_COMMAND_READ_IMAGE>,
            clEnqueueWriteImage = exchange_pixels::<CL_COMMAND_WRITE_IMAGE>,
            clEnqueueSVMMemcpy = crate::api::svm::enqueue_copy::<CL_COMMAND_SVM_MEMCPY>,
            clGetExtensionFunctionAddress = super::extension_function,
            clGetExtensionFunctionAddressForPlatform = super::platform_extension_function,
        ;
        unsupported:
            clCreateFromGLBuffer, clCreateFromGLTexture2D, clCreateFromGLTexture3D,
            clCreateFromGLRenderbuffer, clGetGLObjectInfo, clGetGLTextureInfo,
            clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects, clGetGLContextInfoKHR,
            clGetDeviceIDsFromD3D10KHR, clCreateFromD3D10BufferKHR, clCreateFromD3D10Texture2DKHR,
            clCreateFromD3D10Texture3DKHR, clEnqueueAcquireD3D10ObjectsKHR,
            clEnqueueReleaseD3D10ObjectsKHR, clCreateSubDevicesEXT, clRetainDeviceEXT,
            clReleaseDeviceEXT, clCreateEventFromGLsyncKHR, clCreateFromGLTexture,
            clGetDeviceIDsFromD3D11KHR, clCreateFromD3D11BufferKHR, clCreateFromD3D11Texture2DKHR,
            clCreateFromD3D11Texture3DKHR, clCreateFromDX9MediaSurfaceKHR,
            clEnqueueAcquireD3D11ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR,
            clGetDeviceIDsFromDX9MediaAdapterKHR, clEnqueueAcquireDX9MediaSurfacesKHR,
            clEnqueueReleaseDX9MediaSurfacesKHR, clCreateFromEGLImageKHR,
            clEnqueueAcquireEGLObjectsKHR, clEnqueueReleaseEGLObjectsKHR,
            clCreateEventFromEGLSyncKHR, clGetKernelSubGroupInfoKHR,
    }
}
