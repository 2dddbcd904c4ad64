// Marches rays through a distance field of a floor, a ball and a ring, and lights what they hit.
float scene(float3 p) {
    float ground = p.y + 1.0f;
    float ball = length(p - (float3)(-1.0f, 0.0f, 4.0f)) - 1.0f;
    float3 q = p - (float3)(1.2f, -0.5f, 3.5f);
    float ring = length((float2)(length(q.xz) - 0.8f, q.y)) - 0.25f;
    return fmin(ground, fmin(ball, ring));
}

float3 normal_at(float3 p) {
    const float2 h = (float2)(0.01f, 0.0f);
    return normalize((float3)(scene(p + h.xyy) - scene(p - h.xyy),
                              scene(p + h.yxy) - scene(p - h.yxy),
                              scene(p + h.yyx) - scene(p - h.yyx)));
}

__kernel void ray_march(__global float *picture, int side) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= side || y >= side)
        return;
    float2 screen = ((float2)(x, y) + 0.5f) / side - 0.5f;
    float3 ray = normalize((float3)(screen.x, -screen.y, 0.8f));
    const float3 light = (float3)(0.48f, 0.8f, -0.36f);

    float t = 0.0f, shade = 0.0f;
    for (int i = 0; i < 64 && t < 20.0f; i++) {
        float gap = scene(t * ray);
        if (gap < 0.001f) {
            shade = 0.1f + 0.9f * fmax(dot(normal_at(t * ray), light), 0.0f);
            break;
        }
        t += gap;
    }
    picture[y * side + x] = shade;
}
