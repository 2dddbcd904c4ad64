// The force on each atom from those in its neighbour list, with its energy in w.
__kernel void lennard_jones(__global const float4 *position, __global const int *neighbours,
                            __global float4 *force, const int atoms, const int listed,
                            const float cutoff2) {
    const int i = get_global_id(0);
    if (i >= atoms)
        return;
    const float3 own = position[i].xyz;
    float3 f = (float3)(0.0f);
    float energy = 0.0f;
    for (int k = 0; k < listed; k++) {
        const int j = neighbours[k * atoms + i];
        const float3 d = own - position[j].xyz;
        const float r2 = dot(d, d);
        if (r2 < cutoff2) {
            const float inverse2 = 1.0f / r2;
            const float inverse6 = inverse2 * inverse2 * inverse2;
            f += d * (inverse2 * inverse6 * (48.0f * inverse6 - 24.0f));
            energy += 2.0f * inverse6 * (inverse6 - 1.0f);
        }
    }
    force[i] = (float4)(f, energy);
}
