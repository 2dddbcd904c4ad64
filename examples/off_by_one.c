/* A kernel with a bug that is easy to miss, and that the checker finds.
 *
 *     cc -O2 off_by_one.c -lOpenCL && sandhill run --check ./a.out
 */
#include "setup.h"

enum { COUNT = 1000 };

static const char *source =
    "kernel void differences(global const float *in, global float *out) {\n"
    "    size_t i = get_global_id(0);\n"
    "    out[i] = in[i + 1] - in[i];\n"
    "}\n";

static float in[COUNT], out[COUNT];

int main(void) {
    struct setup cl = set_up(source, "differences");
    cl_mem buffers[] = {pass_array(cl, 0, in, sizeof in), pass_array(cl, 1, out, sizeof out)};
    size_t size = COUNT;
    check(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, NULL, &size, NULL, 0, NULL, NULL),
          "launch");
    clFinish(cl.queue);
    tear_down(cl, buffers, 2);
    return EXIT_SUCCESS;
}
