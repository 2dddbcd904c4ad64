// A work-item orders one pair of keys, `stride` apart, within runs of `run` keys.
#define ORDER(keys, low, stride, ascending)                \
    do {                                                   \
        uint a = keys[low], b = keys[(low) + (stride)];    \
        if ((a > b) == (ascending)) {                      \
            keys[low] = b;                                 \
            keys[(low) + (stride)] = a;                    \
        }                                                  \
    } while (0)

__kernel void merge_global(__global uint *keys, uint run, uint stride) {
    uint i = get_global_id(0);
    uint low = 2 * i - (i & (stride - 1));
    ORDER(keys, low, stride, (low & run) == 0);
}

// All the steps of runs `first_run` to `last_run` that stay within a group's block.
__kernel void merge_local(__global const uint *in, __global uint *out, __local uint *block,
                          uint first_run, uint last_run) {
    uint lid = get_local_id(0), size = get_local_size(0);
    uint start = get_group_id(0) * 2 * size;
    block[lid] = in[start + lid];
    block[lid + size] = in[start + lid + size];

    for (uint run = first_run; run <= last_run; run <<= 1) {
        for (uint stride = min(run / 2, size); stride > 0; stride >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * lid - (lid & (stride - 1));
            ORDER(block, low, stride, ((start + low) & run) == 0);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[start + lid] = block[lid];
    out[start + lid + size] = block[lid + size];
}
