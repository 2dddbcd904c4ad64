// The acceleration of each body by all the others, a tile of them at a time. `w` is the mass.
__kernel void nbody(__global const float4 *bodies, __global float4 *accelerations,
                    __local float4 *tile, int n, float softening) {
    int i = get_global_id(0), lid = get_local_id(0), size = get_local_size(0);
    float4 self = bodies[min(i, n - 1)];
    float3 pull = (float3)(0.0f);

    for (int first = 0; first < n; first += size) {
        tile[lid] = first + lid < n ? bodies[first + lid] : (float4)(0.0f);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; j++) {
            float4 other = tile[j];
            float3 r = other.xyz - self.xyz;
            float inverse = rsqrt(r.x * r.x + r.y * r.y + r.z * r.z + softening);
            pull += r * (other.w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        accelerations[i] = (float4)(pull, 0.0f);
}
