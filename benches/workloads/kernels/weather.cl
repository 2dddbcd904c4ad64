// Interpolates temperature from a model's levels to given pressures between them, at each time.
// It is linear in the Exner function, (p / p0)^kappa.
#define P0 100000.0f
#define KAPPA 0.2857f
#define AT(t, k, levels) ((((t) * (levels) + (k)) * ny + j) * nx + i)

__kernel void weather(__global const float *pressure, __global const float *temperature,
                      __global const float *targets, __global float *out, int times) {
    int i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
    int nx = get_global_size(0), ny = get_global_size(1), nz = get_global_size(2);

    float wanted = pow(targets[k] / P0, KAPPA);
    for (int t = 0; t < times; t++) {
        int below = AT(t, k, nz + 1), above = AT(t, k + 1, nz + 1);
        float lower = pow(pressure[below] / P0, KAPPA);
        float upper = pow(pressure[above] / P0, KAPPA);
        float weight = (wanted - lower) / (upper - lower);
        out[AT(t, k, nz)] = temperature[below] + weight * (temperature[above] - temperature[below]);
    }
}
