// The 2D DCT of each 8x8 block: down the columns, then along the rows. A group is 8 items high.
__kernel void dct(__global const float *image, __global float *coefficients,
                  __constant float *basis, __local float *columns, uint width) {
    uint x = get_global_id(0), y = get_global_id(1);
    uint lx = get_local_id(0), ly = get_local_id(1);
    uint pitch = get_local_size(0);
    uint top = get_group_id(1) * 8;

    float sum = 0.0f;
    for (uint k = 0; k < 8; k++)
        sum += basis[ly * 8 + k] * image[(top + k) * width + x];
    columns[ly * pitch + lx] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint left = lx / 8 * 8;
    sum = 0.0f;
    for (uint k = 0; k < 8; k++)
        sum += columns[ly * pitch + left + k] * basis[lx % 8 * 8 + k];
    coefficients[y * width + x] = sum;
}
