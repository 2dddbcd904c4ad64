typedef float real;

// y = A' * (A * x): first a row to a work-item, then a column. The sums are kept in memory.
__kernel void times_rows(__global real *A, __global real *x, __global real *product, int n) {
    int i = get_global_id(0);
    if (i < n) {
        product[i] = 0;
        for (int j = 0; j < n; j++)
            product[i] += A[i * n + j] * x[j];
    }
}

__kernel void times_columns(__global real *A, __global real *product, __global real *y, int n) {
    int j = get_global_id(0);
    if (j < n) {
        y[j] = 0;
        for (int i = 0; i < n; i++)
            y[j] += A[i * n + j] * product[i];
    }
}
