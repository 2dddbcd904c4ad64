__kernel void dot_product(__global const float *a, __global const float *b, __global float *sums,
                          __local float *scratch, uint n) {
    float sum = 0.0f;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    store_group_sum(sum, scratch, sums);
}
