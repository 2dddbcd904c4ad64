// A group transforms one signal of LENGTH points in local memory, by Stockham's radix-2 method.
__kernel void fft(__global const float2 *signals, __global float2 *spectra) {
    __local float2 ping[LENGTH], pong[LENGTH];
    __local float2 *from = ping, *to = pong;
    int lid = get_local_id(0), size = get_local_size(0);
    int first = get_group_id(0) * LENGTH;

    for (int i = lid; i < LENGTH; i += size)
        from[i] = signals[first + i];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int span = 1; span < LENGTH; span <<= 1) {
        for (int i = lid; i < LENGTH / 2; i += size) {
            int k = i & (span - 1);
            float angle = -M_PI_F * k / span;
            float c = cos(angle), s = sin(angle);
            float2 even = from[i], odd = from[i + LENGTH / 2];
            odd = (float2)(odd.x * c - odd.y * s, odd.x * s + odd.y * c);
            to[2 * i - k] = even + odd;
            to[2 * i - k + span] = even - odd;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        __local float2 *done = to;
        to = from;
        from = done;
    }

    for (int i = lid; i < LENGTH; i += size)
        spectra[first + i] = from[i];
}
