// A transform that VkFFT has planned.

#include "session.h"

#define VKFFT_BACKEND 3 // OpenCL
#include <vkFFT.h>

struct Plan {
    Session &session;
    Transform transform;
    uint64_t bytes;
    VkFFTApplication application{};

    Plan(Session &session, Transform wanted) : session(session), transform(wanted) {
        bytes = transform.length * transform.batch * (transform.is_double ? 16 : 8);
        VkFFTConfiguration configuration{};
        configuration.FFTdim = 1;
        configuration.size[0] = transform.length;
        configuration.numberBatches = transform.batch;
        configuration.doublePrecision = transform.is_double;
        configuration.platform = &session.platform;
        configuration.device = &session.device;
        configuration.context = &session.context;
        configuration.buffer = &transform.buffer;
        configuration.bufferSize = &bytes;
        require(initializeVkFFT(&application, configuration), "initializeVkFFT");
    }

    ~Plan() { deleteVkFFT(&application); }

    void enqueue() {
        VkFFTLaunchParams launch{};
        launch.commandQueue = &session.queue;
        require(VkFFTAppend(&application, -1, &launch), "VkFFTAppend");
    }
};
