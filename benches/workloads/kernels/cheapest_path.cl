// The cheapest ways down a grid, moving at most a column in a row. A group advances `steps` rows
// in local memory, and so overlaps each neighbour by that many columns.
__kernel void cheapest_path(__global const int *cost, __global const int *above,
                            __global int *below, __local int *row, int columns, int first,
                            int steps) {
    int t = get_local_id(0), width = get_local_size(0);
    int x = get_group_id(0) * (width - 2 * steps) - steps + t;
    bool inside = x >= 0 && x < columns;
    int best = inside ? above[x] : INT_MAX;

    for (int step = 0; step < steps; step++) {
        row[t] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (inside && t > step && t < width - 1 - step)
            best = min(min(row[t - 1], row[t + 1]), best) + cost[(first + step) * columns + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (inside && t >= steps && t < width - steps)
        below[x] = best;
}
