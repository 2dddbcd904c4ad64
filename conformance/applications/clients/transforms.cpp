// Checks the FFT library that LIBRARY names against a direct transform on the host.

#include LIBRARY

#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <vector>

template <typename Real> void check(Session &session, size_t length) {
    std::minstd_rand random;
    std::uniform_real_distribution<Real> sample(-1, 1);
    std::vector<std::complex<Real>> input(length), found(length);
    for (auto &value : input) {
        value = {sample(random), sample(random)};
    }
    size_t bytes = length * sizeof input[0];
    Transform transform{session.buffer_with(input.data(), bytes), length, 1,
                        sizeof(Real) == sizeof(double)};
    Plan plan(session, transform);
    plan.enqueue();
    require(clEnqueueReadBuffer(session.queue, transform.buffer, CL_TRUE, 0, bytes, found.data(),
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

int main() {
    Session session;
    for (size_t length : {1000, 1024}) {
        check<float>(session, length);
        check<double>(session, length);
    }
}
