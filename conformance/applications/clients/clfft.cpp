// Runs the transforms of transform.h with clFFT.

#include "transform.h"

#include <clFFT.h>

void run(Transform &transform) {
    clfftPlanHandle plan;
    require(clfftCreateDefaultPlan(&plan, transform.context, CLFFT_1D, &transform.length),
            "clfftCreateDefaultPlan");
    require(clfftSetPlanPrecision(plan, transform.is_double ? CLFFT_DOUBLE : CLFFT_SINGLE),
            "clfftSetPlanPrecision");
    require(clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &transform.queue, 0, nullptr, nullptr,
                                  &transform.buffer, nullptr, nullptr),
            "clfftEnqueueTransform");
    require(clFinish(transform.queue), "clFinish");
    clfftDestroyPlan(&plan);
}

int main() {
    clfftSetupData setup;
    clfftInitSetupData(&setup);
    require(clfftSetup(&setup), "clfftSetup");
    check_transforms();
    clfftTeardown();
}
