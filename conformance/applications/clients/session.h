// A queue on the first device that the loader finds.

#pragma once

#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>

// OpenCL and its libraries give 0 for success.
inline void require(int status, const char *step) {
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", step, status);
        std::exit(1);
    }
}

struct Session {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;

    Session() {
        cl_int status;
        require(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
        require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
        require(status, "clCreateContext");
        queue = clCreateCommandQueue(context, device, 0, &status);
        require(status, "clCreateCommandQueue");
    }

    cl_mem buffer_with(void *data, size_t bytes) {
        cl_int status;
        cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, &status);
        require(status, "clCreateBuffer");
        return buffer;
    }
};

// A batch of forward, complex transforms, in place.
struct Transform {
    cl_mem buffer;
    size_t length;
    size_t batch;
    bool is_double;
};
