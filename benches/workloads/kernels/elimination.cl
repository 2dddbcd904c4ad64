// Steps of an LU factorisation without pivoting, in place, two launches to a column.
__kernel void load(__global const float *original, __global float *a, int size) {
    size_t i = get_global_id(0);
    if (i < size * size)
        a[i] = original[i];
}

__kernel void multipliers(__global float *a, int size, int step) {
    int row = get_global_id(0) + step + 1;
    if (row < size)
        a[size * row + step] /= a[size * step + step];
}

__kernel void eliminate(__global float *a, int size, int step) {
    int column = get_global_id(0) + step + 1;
    int row = get_global_id(1) + step + 1;
    if (row < size && column < size)
        a[size * row + column] -= a[size * row + step] * a[size * step + column];
}
