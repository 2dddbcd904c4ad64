// Checks an FFT library against a direct transform on the host, in both precisions.

#pragma once

#include <CL/cl.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

// A forward, complex transform that a library is to enqueue, in place.
struct Transform {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
    size_t length;
    bool is_double;
};

// Each library's client defines this. The transform is complete when it returns.
void run(Transform &transform);

// OpenCL and both libraries give 0 for success.
inline void require(int status, const char *step) {
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", step, status);
        std::exit(1);
    }
}

template <typename Real> void check(Transform transform, size_t length) {
    std::minstd_rand random;
    std::uniform_real_distribution<Real> sample(-1, 1);
    std::vector<std::complex<Real>> input(length), found(length);
    for (auto &value : input) {
        value = {sample(random), sample(random)};
    }
    cl_int status;
    size_t bytes = length * sizeof input[0];
    transform.length = length;
    transform.is_double = sizeof(Real) == sizeof(double);
    transform.buffer =
        clCreateBuffer(transform.context, CL_MEM_COPY_HOST_PTR, bytes, input.data(), &status);
    require(status, "clCreateBuffer");
    run(transform);
    require(clEnqueueReadBuffer(transform.queue, transform.buffer, CL_TRUE, 0, bytes, found.data(),
                                0, nullptr, nullptr),
            "clEnqueueReadBuffer");
    clReleaseMemObject(transform.buffer);

    using Exact = std::complex<long double>;
    std::vector<Exact> roots(length);
    for (size_t n = 0; n < length; n++) {
        roots[n] = std::polar(1.0L, -2 * M_PIl * n / length);
    }
    long double error = 0, size = 0;
    for (size_t k = 0; k < length; k++) {
        Exact wanted = 0;
        for (size_t n = 0; n < length; n++) {
            wanted += Exact(input[n]) * roots[k * n % length];
        }
        error += std::norm(Exact(found[k]) - wanted);
        size += std::norm(wanted);
    }
    double epsilons = std::sqrt(error / size) / std::numeric_limits<Real>::epsilon();
    std::printf("%s %s-%zu with a relative error of %.1f epsilons\n",
                epsilons < 32 ? "pass" : "fail", transform.is_double ? "double" : "float", length,
                epsilons);
    std::fflush(stdout);
}

inline void check_transforms() {
    Transform transform{};
    cl_int status;
    require(clGetPlatformIDs(1, &transform.platform, nullptr), "clGetPlatformIDs");
    require(clGetDeviceIDs(transform.platform, CL_DEVICE_TYPE_ALL, 1, &transform.device, nullptr),
            "clGetDeviceIDs");
    transform.context = clCreateContext(nullptr, 1, &transform.device, nullptr, nullptr, &status);
    require(status, "clCreateContext");
    transform.queue = clCreateCommandQueue(transform.context, transform.device, 0, &status);
    require(status, "clCreateCommandQueue");
    for (size_t length : {1000, 1024}) {
        check<float>(transform, length);
        check<double>(transform, length);
    }
}
