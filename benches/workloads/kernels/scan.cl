// Blelloch's exclusive scan of blocks of two values to a work-item. Also gives each block's total.
__kernel void scan_blocks(__global const uint *in, __global uint *out, __global uint *totals,
                          __local uint *tree, uint n) {
    uint lid = get_local_id(0), size = get_local_size(0);
    uint low = get_group_id(0) * 2 * size + lid, high = low + size;
    tree[lid] = low < n ? in[low] : 0;
    tree[lid + size] = high < n ? in[high] : 0;

    uint stride = 1;
    for (uint active = size; active > 0; active >>= 1, stride <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active) {
            uint right = stride * (2 * lid + 2) - 1;
            tree[right] += tree[right - stride];
        }
    }
    if (lid == 0) {
        totals[get_group_id(0)] = tree[2 * size - 1];
        tree[2 * size - 1] = 0;
    }
    for (uint active = 1; active <= size; active <<= 1) {
        stride >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < active) {
            uint right = stride * (2 * lid + 2) - 1;
            uint left = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (low < n)
        out[low] = tree[lid];
    if (high < n)
        out[high] = tree[lid + size];
}

__kernel void add_offsets(__global uint *out, __global const uint *offsets, uint n) {
    uint i = get_global_id(0);
    if (i < n)
        out[i] += offsets[get_group_id(0) / 2];
}
