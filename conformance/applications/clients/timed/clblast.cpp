// Four routines of CLBlast in single precision, each at a small size and a large one.

#include "timing.h"

#include <clblast_c.h>

int main(int count, char **words) {
    Timer timer(count, words);
    const size_t most = timer.is_timed() ? 2048 * 2048 : 128 * 128;
    cl_mem a = timer.random_floats(most), b = timer.random_floats(most),
           c = timer.random_floats(most);
    const auto rows = CLBlastLayoutRowMajor;
    const auto plain = CLBlastTransposeNo;
    cl_command_queue *queue = &timer.queue;
    auto at_sizes = [&](const char *name, size_t small, size_t large, auto routine) {
        for (size_t n : {small, large}) {
            if (n == small || timer.is_timed()) {
                timer.run(name + std::to_string(n), [&] { require(routine(n), name); });
            }
        }
    };
    at_sizes("gemm-", 128, 1024, [&](size_t n) {
        return CLBlastSgemm(rows, plain, plain, n, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, queue,
                            nullptr);
    });
    at_sizes("gemv-", 128, 2048, [&](size_t n) {
        return CLBlastSgemv(rows, plain, n, n, 1, a, 0, n, b, 0, 1, 0, c, 0, 1, queue, nullptr);
    });
    at_sizes("axpy-", 4096, 1 << 22,
             [&](size_t n) { return CLBlastSaxpy(n, 0.5f, a, 0, 1, c, 0, 1, queue, nullptr); });
    at_sizes("dot-", 4096, 1 << 22,
             [&](size_t n) { return CLBlastSdot(n, c, 0, a, 0, 1, b, 0, 1, queue, nullptr); });
}
