#define WORK 4
#define DEPTH 8
#define BLOCK (SIDE * WORK)

// C = alpha * A * B + beta * D. A work-item keeps WORK x WORK sums in registers.
__kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void matmul_blocked(const int n, const float alpha, const float beta,
                    const __global float *restrict A, const __global float *restrict B,
                    const __global float *restrict D, __global float *restrict C) {
    __local float tileA[DEPTH][BLOCK], tileB[DEPTH][BLOCK];
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int left = get_group_id(0) * BLOCK, top = get_group_id(1) * BLOCK;
    float sums[WORK][WORK] = {{0.0f}};

    for (int k0 = 0; k0 < n; k0 += DEPTH) {
        for (int i = ty * SIDE + tx; i < DEPTH * BLOCK; i += SIDE * SIDE) {
            tileA[i % DEPTH][i / DEPTH] = A[(top + i / DEPTH) * n + k0 + i % DEPTH];
            tileB[i / BLOCK][i % BLOCK] = B[(k0 + i / BLOCK) * n + left + i % BLOCK];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++) {
            float b[WORK];
            #pragma unroll
            for (int x = 0; x < WORK; x++)
                b[x] = tileB[k][tx + x * SIDE];
            #pragma unroll
            for (int y = 0; y < WORK; y++) {
                const float a = tileA[k][ty + y * SIDE];
                #pragma unroll
                for (int x = 0; x < WORK; x++)
                    sums[y][x] = mad(a, b[x], sums[y][x]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int y = 0; y < WORK; y++)
        for (int x = 0; x < WORK; x++) {
            const int at = (top + ty + y * SIDE) * n + left + tx + x * SIDE;
            C[at] = alpha * sums[y][x] + beta * D[at];
        }
}
