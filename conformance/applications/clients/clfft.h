// A transform that clFFT has planned.

#include "session.h"

#include <clFFT.h>

struct Plan {
    Session &session;
    Transform transform;
    clfftPlanHandle plan;

    Plan(Session &session, Transform wanted) : session(session), transform(wanted) {
        clfftSetupData setup;
        clfftInitSetupData(&setup);
        require(clfftSetup(&setup), "clfftSetup");
        require(clfftCreateDefaultPlan(&plan, session.context, CLFFT_1D, &transform.length),
                "clfftCreateDefaultPlan");
        require(clfftSetPlanPrecision(plan, transform.is_double ? CLFFT_DOUBLE : CLFFT_SINGLE),
                "clfftSetPlanPrecision");
        require(clfftSetPlanBatchSize(plan, transform.batch), "clfftSetPlanBatchSize");
    }

    ~Plan() {
        clfftDestroyPlan(&plan);
        clfftTeardown();
    }

    void enqueue() {
        require(clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &session.queue, 0, nullptr, nullptr,
                                      &transform.buffer, nullptr, nullptr),
                "clfftEnqueueTransform");
    }
};
