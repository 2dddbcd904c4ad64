#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define Q 9

typedef struct {
    double f[Q];
} Cell;

__constant int CX[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant int CY[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant int OPPOSITE[Q] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
__constant double WEIGHT[Q] = {4.0 / 9,  1.0 / 9,  1.0 / 9,  1.0 / 9, 1.0 / 9,
                               1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};

// One D2Q9 step on a periodic grid: stream, and then collide or bounce back from a wall.
__kernel void lattice_boltzmann(__global const Cell *now, __global Cell *next,
                                __global const uchar *wall, int nx, int ny, double omega) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= nx || y >= ny)
        return;

    double f[Q];
    for (int q = 0; q < Q; q++)
        f[q] = now[(y - CY[q] + ny) % ny * nx + (x - CX[q] + nx) % nx].f[q];

    int here = y * nx + x;
    if (wall[here]) {
        for (int q = 0; q < Q; q++)
            next[here].f[q] = f[OPPOSITE[q]];
    } else {
        double rho = 0.0;
        for (int q = 0; q < Q; q++)
            rho += f[q];
        double ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho;
        double uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho;
        double speed = 1.5 * (ux * ux + uy * uy);
        for (int q = 0; q < Q; q++) {
            double cu = 3.0 * (CX[q] * ux + CY[q] * uy);
            double balance = WEIGHT[q] * rho * (1.0 + cu + 0.5 * cu * cu - speed);
            next[here].f[q] = f[q] + omega * (balance - f[q]);
        }
    }
}
