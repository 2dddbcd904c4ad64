/* Adds two vectors on the first OpenCL device, and checks the result.
 *
 *     cc -O2 vector_add.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000000 };

static const char *source =
    "kernel void add(global const float *a, global const float *b, global float *sum) {\n"
    "    size_t i = get_global_id(0);\n"
    "    sum[i] = a[i] + b[i];\n"
    "}\n";

static float a[COUNT], b[COUNT], sum[COUNT];

static void check(cl_int status, const char *action) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d\n", action, status);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        a[i] = 0.5f * i;
        b[i] = 1000 - i % 777;
    }

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "create a queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "add", &status);
    check(status, "create the kernel");

    float *arrays[] = {a, b, sum};
    cl_mem buffers[3];
    for (cl_uint i = 0; i < 3; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof sum, arrays[i], &status);
        check(status, "create a buffer");
        check(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]), "set an argument");
    }

    size_t size = COUNT;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof sum, sum, 0, NULL, NULL),
          "read the result");

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += sum[i] != a[i] + b[i];
    printf("vector add: %d of %d sums are right\n", COUNT - wrong, COUNT);

    for (int i = 0; i < 3; i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
