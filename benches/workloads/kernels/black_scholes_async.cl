// A group prices `chunks` chunks of options. While it works on one, the next is fetched and the
// last is stored. `in` holds two chunks of three arrays, and `out` two chunks of two.
__kernel void black_scholes_async(__global const float *spot, __global const float *strike,
                                  __global const float *years, __global float *calls,
                                  __global float *puts, float rate, float volatility, int chunks,
                                  __local float *in, __local float *out) {
    int lid = get_local_id(0), size = get_local_size(0);
    int at = get_group_id(0) * chunks * size;

    event_t storing;
    event_t loading = async_work_group_copy(in, spot + at, size, 0);
    async_work_group_copy(in + size, strike + at, size, loading);
    async_work_group_copy(in + 2 * size, years + at, size, loading);

    for (int chunk = 0; chunk < chunks; chunk++, at += size) {
        __local float *current = in + (chunk & 1) * 3 * size;
        __local float *next = in + (~chunk & 1) * 3 * size;
        __local float *prices = out + (chunk & 1) * 2 * size;

        wait_group_events(1, &loading);
        if (chunk + 1 < chunks) {
            loading = async_work_group_copy(next, spot + at + size, size, 0);
            async_work_group_copy(next + size, strike + at + size, size, loading);
            async_work_group_copy(next + 2 * size, years + at + size, size, loading);
        }

        float call, put;
        option_price(current[lid], current[size + lid], current[2 * size + lid], rate, volatility,
                     &call, &put);
        prices[lid] = call;
        prices[size + lid] = put;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (chunk > 0)
            wait_group_events(1, &storing);
        storing = async_work_group_copy(calls + at, prices, size, 0);
        async_work_group_copy(puts + at, prices + size, size, storing);
    }
    wait_group_events(1, &storing);
}
