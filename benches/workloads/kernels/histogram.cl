#define BINS 256

__kernel void clear(__global uint *totals) {
    totals[get_global_id(0)] = 0;
}

__kernel void histogram(__global const uchar *data, __global uint *totals, uint n) {
    __local uint bins[BINS];
    uint lid = get_local_id(0), size = get_local_size(0);

    for (uint bin = lid; bin < BINS; bin += size)
        bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&bins[data[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = lid; bin < BINS; bin += size)
        atomic_add(&totals[bin], bins[bin]);
}
