// The payoff of an Asian call along one random path to a work-item, in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Marsaglia's xorshift, scaled into (0, 1).
double uniform_random(uint *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state / 4294967296.0;
}

__kernel void monte_carlo(__global const uint *seeds, __global double *payoffs, int paths,
                          int steps, double strike, double drift, double diffusion) {
    int path = get_global_id(0);
    if (path >= paths)
        return;
    uint state = seeds[path];
    double price = 1.0, sum = 0.0;
    for (int i = 0; i < steps; i++) {
        double radius = sqrt(-2.0 * log(uniform_random(&state)));
        double normal = radius * cos(2.0 * M_PI * uniform_random(&state));
        price *= exp(drift + diffusion * normal);
        sum += price;
    }
    payoffs[path] = fmax(sum / steps - strike, 0.0);
}
