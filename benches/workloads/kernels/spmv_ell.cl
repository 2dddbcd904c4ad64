#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// A sparse matrix in padded, column-major ELLPACK form, with row lengths, times a vector.
__kernel void spmv_ell(__global const double *restrict values, __global const uint *restrict columns,
                       __global const uint *restrict lengths, __global const double *restrict x,
                       __global double *restrict y, const uint rows) {
    for (uint row = get_global_id(0); row < rows; row += get_global_size(0)) {
        const uint length = lengths[row];
        double sum = 0;
        for (uint k = 0, at = row; k < length; ++k, at += rows)
            sum += values[at] * x[columns[at]];
        y[row] = sum;
    }
}
