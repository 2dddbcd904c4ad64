__kernel void black_scholes(__global const float *spot, __global const float *strike,
                            __global const float *years, __global float *calls,
                            __global float *puts, float rate, float volatility, int n) {
    int i = get_global_id(0);
    if (i < n) {
        float call, put;
        option_price(spot[i], strike[i], years[i], rate, volatility, &call, &put);
        calls[i] = call;
        puts[i] = put;
    }
}
