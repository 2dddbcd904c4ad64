/* Splits a heat stencil by rows across MPI ranks, and checks it against the host.
 * The first rank builds the program, and the others get its binary.
 *
 *     mpicc -O2 mpi_stencil.c -lOpenCL
 *     mpirun -n 2 --bind-to core sandhill run ./a.out
 */
#define _GNU_SOURCE
#include "setup.h"
#include <dirent.h>
#include <mpi.h>
#include <sched.h>
#include <string.h>

enum { ROWS = 720, COLUMNS = 1024, STEPS = 20, ROW_BYTES = COLUMNS * sizeof(float) };

/* A rank's grid has a row of its neighbours' above and below. Rows wrap, and so do columns. */
static const char *source =
    "kernel void diffuse(global const float *in, global float *out) {\n"
    "    int x = get_global_id(0), width = get_global_size(0), row = (get_global_id(1) + 1) * width;\n"
    "    float sides = in[row + (x + 1) % width] + in[row + (x + width - 1) % width];\n"
    "    out[row + x] = (sides + (in[row - width + x] + in[row + width + x])) / 4;\n"
    "}\n";

static float grids[2][ROWS][COLUMNS], part[ROWS + 2][COLUMNS];

static cl_program shared_program(struct setup cl, int rank) {
    size_t size;
    cl_program program = rank == 0 ? from_source(cl, source) : NULL;
    if (rank == 0)
        check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL), "size it");
    MPI_Bcast(&size, sizeof size, MPI_BYTE, 0, MPI_COMM_WORLD);
    unsigned char *binary = malloc(size);
    if (rank == 0)
        check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL), "save it");
    MPI_Bcast(binary, size, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank > 0) {
        cl_int status;
        const unsigned char *bytes = binary;
        program = clCreateProgramWithBinary(cl.context, 1, &cl.device, &size, &bytes, NULL, &status);
        check(status, "load the binary");
        check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "build the binary");
    }
    free(binary);
    return program;
}

/* Sends row `own` to one rank, and fills row `halo` from another. */
static void exchange(struct setup cl, cl_mem grid, size_t own, int to, size_t halo, int from) {
    float row[COLUMNS];
    check(clEnqueueReadBuffer(cl.queue, grid, CL_TRUE, own * ROW_BYTES, ROW_BYTES, row, 0, NULL, NULL),
          "read a row");
    MPI_Sendrecv_replace(row, COLUMNS, MPI_FLOAT, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check(clEnqueueWriteBuffer(cl.queue, grid, CL_TRUE, halo * ROW_BYTES, ROW_BYTES, row, 0, NULL, NULL),
          "write a row");
}

static void diffuse_on_host(float in[ROWS][COLUMNS], float out[ROWS][COLUMNS]) {
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) {
            float sides = in[y][(x + 1) % COLUMNS] + in[y][(x + COLUMNS - 1) % COLUMNS];
            out[y][x] = (sides + (in[(y + ROWS - 1) % ROWS][x] + in[(y + 1) % ROWS][x])) / 4;
        }
}

/* The number of CPUs that any thread of this process may run on. */
static int cpus_of_all_threads(void) {
    cpu_set_t all, own;
    CPU_ZERO(&all);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; threads && (thread = readdir(threads));)
        if (sched_getaffinity(atoi(thread->d_name), sizeof own, &own) == 0)
            CPU_OR(&all, &all, &own);
    if (threads)
        closedir(threads);
    return CPU_COUNT(&all);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t first = ROWS * rank / ranks, rows = ROWS * (rank + 1) / ranks - first;
    int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            grids[0][y][x] = (x * 7 + y * y) % 101;
    memcpy(part[1], grids[0][first], rows * ROW_BYTES);

    struct setup cl = open_device();
    cl.kernel = kernel_of(shared_program(cl, rank), "diffuse");
    size_t bytes = (rows + 2) * ROW_BYTES, global[] = {COLUMNS, rows};
    cl_mem buffers[] = {pass_array(cl, 0, part, bytes), pass_array(cl, 1, part, bytes)};
    for (int step = 0; step < STEPS; step++) {
        cl_mem in = buffers[step % 2], out = buffers[1 - step % 2];
        exchange(cl, in, 1, above, rows + 1, below);
        exchange(cl, in, rows, below, 0, above);
        check(clSetKernelArg(cl.kernel, 0, sizeof in, &in), "set an argument");
        check(clSetKernelArg(cl.kernel, 1, sizeof out, &out), "set an argument");
        check(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 2, NULL, global, NULL, 0, NULL, NULL), "launch");
        diffuse_on_host(grids[step % 2], grids[1 - step % 2]);
    }
    check(clEnqueueReadBuffer(cl.queue, buffers[STEPS % 2], CL_TRUE, 0, bytes, part, 0, NULL, NULL),
          "read the result");

    cl_uint units;
    check(clGetDeviceInfo(cl.device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL), "ask");
    size_t right = 0;
    for (size_t y = 0; y < rows; y++)
        right += memcmp(part[y + 1], grids[STEPS % 2][first + y], ROW_BYTES) == 0;
    printf("rank %d: %zu of %zu rows are right; compute units: %u; CPUs: %d\n", rank, right, rows, units,
           cpus_of_all_threads());
    tear_down(cl, buffers, 2);
    MPI_Finalize();
    return right == rows ? EXIT_SUCCESS : EXIT_FAILURE;
}
