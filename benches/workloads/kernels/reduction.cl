__kernel void reduction(__global const float *in, __global float *sums, __local float *scratch,
                        uint n) {
    uint i = get_global_id(0);
    store_group_sum(i < n ? in[i] : 0.0f, scratch, sums);
}
