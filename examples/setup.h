/* What the C examples share: a queue on the first device, and a kernel built for it. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

struct setup {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernel;
};

static void check(cl_int status, const char *action) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d\n", action, status);
        exit(EXIT_FAILURE);
    }
}

static struct setup open_device(void) {
    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "create a queue");
    return (struct setup){device, context, queue, NULL};
}

static cl_program from_source(struct setup cl, const char *source) {
    cl_int status;
    cl_program program = clCreateProgramWithSource(cl.context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "build the program");
    return program;
}

/* Also releases the program, which the kernel keeps alive. */
static cl_kernel kernel_of(cl_program program, const char *name) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "create the kernel");
    clReleaseProgram(program);
    return kernel;
}

static inline struct setup set_up(const char *source, const char *kernel_name) {
    struct setup cl = open_device();
    cl.kernel = kernel_of(from_source(cl, source), kernel_name);
    return cl;
}

/* Copies an array into a new buffer, and makes that the kernel's argument `index`. */
static cl_mem pass_array(struct setup cl, cl_uint index, void *array, size_t bytes) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, bytes, array, &status);
    check(status, "create a buffer");
    check(clSetKernelArg(cl.kernel, index, sizeof buffer, &buffer), "set an argument");
    return buffer;
}

static void tear_down(struct setup cl, cl_mem *buffers, int count) {
    for (int i = 0; i < count; i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(cl.kernel);
    clReleaseCommandQueue(cl.queue);
    clReleaseContext(cl.context);
}
