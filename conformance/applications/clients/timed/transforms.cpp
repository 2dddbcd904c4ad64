// Batches of transforms, with the FFT library that LIBRARY names.

#include "timing.h"

#include LIBRARY

int main(int count, char **words) {
    Timer timer(count, words);
    const size_t points = timer.is_timed() ? 1 << 19 : 1 << 16;
    // Zeros stay finite however often they are transformed.
    std::vector<double> zeros(2 * points);
    cl_mem buffer = timer.buffer_with(zeros.data(), zeros.size() * sizeof(double));
    const std::pair<size_t, bool> cases[] = {
        {64, false}, {1000, false}, {1024, false}, {65536, false}, {1024, true}};
    for (auto [length, is_double] : cases) {
        Plan plan(timer, {buffer, length, points / length, is_double});
        timer.run((is_double ? "double-" : "float-") + std::to_string(length),
                  [&] { plan.enqueue(); });
    }
}
