// Prices European calls at many strikes, and checks them against double precision on the host.
//
//     c++ -O2 black_scholes.cpp -lOpenCL
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
#include <cmath>
#include <iostream>

static const char *source = R"(
float normal(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

// The options run for one year.
kernel void price(global const float *strikes, global float *calls, float spot, float rate,
                  float volatility) {
    size_t i = get_global_id(0);
    float d = (log(spot / strikes[i]) + rate) / volatility + 0.5f * volatility;
    calls[i] = spot * normal(d) - strikes[i] * exp(-rate) * normal(d - volatility);
})";

const float spot = 100, rate = 0.02f, volatility = 0.3f;

static double call_price(double strike) {
    auto normal = [](double x) { return (1 + std::erf(x / std::sqrt(2.0))) / 2; };
    double discounted = strike / std::exp(double{rate});
    double d = std::log(spot / discounted) / volatility;
    return spot * normal(d + volatility / 2) - discounted * normal(d - volatility / 2);
}

int main() {
    const size_t count = 100000;
    std::vector<float> strikes(count), calls(count);
    for (size_t i = 0; i < count; i++)
        strikes[i] = 50 + 100.0f * i / count;

    cl::Program program(source);
    program.build();
    cl::KernelFunctor<cl::Buffer, cl::Buffer, float, float, float> price(program, "price");
    cl::Buffer in(strikes.begin(), strikes.end(), true), out(calls.begin(), calls.end(), false);
    price(cl::EnqueueArgs(cl::NDRange(count)), in, out, spot, rate, volatility);
    cl::copy(out, calls.begin(), calls.end());

    size_t right = 0;
    for (size_t i = 0; i < count; i++)
        right += std::abs(calls[i] - call_price(strikes[i])) < 1e-3;
    std::cout << "Black-Scholes: " << right << " of " << count << " prices are right\n";
    return right == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
