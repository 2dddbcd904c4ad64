/* Transposes a matrix through tiles in local memory, and checks the result.
 *
 *     cc -O2 transpose.c -lOpenCL
 */
#include "setup.h"

enum { ROWS = 512, COLUMNS = 768, TILE = 16 };

static const char *source =
    "kernel void transpose(global const float *in, global float *out, local float *tile) {\n"
    "    size_t x = get_local_id(0), y = get_local_id(1), side = get_local_size(0);\n"
    "    tile[y * side + x] = in[get_global_id(1) * get_global_size(0) + get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    size_t row = get_group_id(0) * side + y, column = get_group_id(1) * side + x;\n"
    "    out[row * get_global_size(1) + column] = tile[x * side + y];\n"
    "}\n";

static float in[ROWS][COLUMNS], out[COLUMNS][ROWS];

int main(void) {
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            in[row][column] = 1 + row * COLUMNS + column;

    struct setup cl = set_up(source, "transpose");
    cl_mem buffers[] = {pass_array(cl, 0, in, sizeof in), pass_array(cl, 1, out, sizeof out)};
    check(clSetKernelArg(cl.kernel, 2, sizeof(float[TILE][TILE]), NULL), "size the tile");
    size_t global[] = {COLUMNS, ROWS}, local[] = {TILE, TILE};
    check(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 2, NULL, global, local, 0, NULL, NULL),
          "launch");
    check(clEnqueueReadBuffer(cl.queue, buffers[1], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL),
          "read the result");
    tear_down(cl, buffers, 2);

    int right = 0;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            right += out[column][row] == in[row][column];
    printf("transpose: %d of %d values are right\n", right, ROWS * COLUMNS);
    return right == ROWS * COLUMNS ? EXIT_SUCCESS : EXIT_FAILURE;
}
