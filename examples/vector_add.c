/* Adds two vectors on the first OpenCL device, and checks the result.
 *
 *     cc -O2 vector_add.c -lOpenCL
 */
#include "setup.h"

enum { COUNT = 1000000 };

static const char *source =
    "kernel void add(global const float *a, global const float *b, global float *sum) {\n"
    "    size_t i = get_global_id(0);\n"
    "    sum[i] = a[i] + b[i];\n"
    "}\n";

static float a[COUNT], b[COUNT], sum[COUNT];

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        a[i] = 0.5f * i;
        b[i] = 1000 - i % 777;
    }

    struct setup cl = set_up(source, "add");
    cl_mem buffers[] = {pass_array(cl, 0, a, sizeof a), pass_array(cl, 1, b, sizeof b),
                        pass_array(cl, 2, sum, sizeof sum)};
    size_t size = COUNT;
    check(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, NULL, &size, NULL, 0, NULL, NULL),
          "launch");
    check(clEnqueueReadBuffer(cl.queue, buffers[2], CL_TRUE, 0, sizeof sum, sum, 0, NULL, NULL),
          "read the result");
    tear_down(cl, buffers, 3);

    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += sum[i] == a[i] + b[i];
    printf("vector add: %d of %d sums are right\n", right, COUNT);
    return right == COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
