// Runs the transforms of transform.h with VkFFT.

#include "transform.h"

#define VKFFT_BACKEND 3 // OpenCL
#include <vkFFT.h>

void run(Transform &transform) {
    uint64_t bytes = transform.length * (transform.is_double ? 16 : 8);
    VkFFTConfiguration configuration{};
    configuration.FFTdim = 1;
    configuration.size[0] = transform.length;
    configuration.doublePrecision = transform.is_double;
    configuration.platform = &transform.platform;
    configuration.device = &transform.device;
    configuration.context = &transform.context;
    configuration.buffer = &transform.buffer;
    configuration.bufferSize = &bytes;

    VkFFTApplication application{};
    require(initializeVkFFT(&application, configuration), "initializeVkFFT");
    VkFFTLaunchParams launch{};
    launch.commandQueue = &transform.queue;
    require(VkFFTAppend(&application, -1, &launch), "VkFFTAppend");
    require(clFinish(transform.queue), "clFinish");
    deleteVkFFT(&application);
}

int main() { check_transforms(); }
