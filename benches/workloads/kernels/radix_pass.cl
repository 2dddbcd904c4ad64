#define RADIX 16

inline uint digit(uint key, int shift) { return (key >> shift) & (RADIX - 1); }

// One stable pass of a radix sort. A work-item owns a run of keys and a column of counters.
__kernel void count_digits(__global const uint *keys, __global uint *counts, __local uint *own,
                           int n, int run, int shift) {
    int item = get_global_id(0), lid = get_local_id(0), width = get_local_size(0);
    for (int d = 0; d < RADIX; d++)
        own[d * width + lid] = 0;
    int end = min(n, (item + 1) * run);
    for (int i = item * run; i < end; i++)
        own[digit(keys[i], shift) * width + lid]++;
    for (int d = 0; d < RADIX; d++)
        counts[d * get_global_size(0) + item] = own[d * width + lid];
}

// One group turns the counts into starting places.
__kernel void place_digits(__global uint *counts, __local uint *sums, int each) {
    int lid = get_local_id(0);
    __global uint *part = counts + lid * each;
    uint total = 0;
    for (int i = 0; i < each; i++)
        total += part[i];
    sums[lid] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < get_local_size(0); reach <<= 1) {
        uint before = lid >= reach ? sums[lid - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    uint place = sums[lid] - total;
    for (int i = 0; i < each; i++) {
        uint count = part[i];
        part[i] = place;
        place += count;
    }
}

__kernel void scatter(__global const uint *keys, __global const uint *places,
                      __global uint *sorted, int n, int run, int shift) {
    int item = get_global_id(0);
    uint next[RADIX];
    for (int d = 0; d < RADIX; d++)
        next[d] = places[d * get_global_size(0) + item];
    int end = min(n, (item + 1) * run);
    for (int i = item * run; i < end; i++) {
        uint key = keys[i];
        sorted[next[digit(key, shift)]++] = key;
    }
}
