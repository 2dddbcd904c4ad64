const sampler_t nearest =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// One pass of a separable blur, along (dx, dy).
kernel void blur(read_only image2d_t source, write_only image2d_t target, constant float *weights,
                 int radius, int dx, int dy) {
    const int2 at = {get_global_id(0), get_global_id(1)};
    if (any(at >= get_image_dim(target)))
        return;
    float4 sum = 0.0f;
    for (int i = -radius; i <= radius; i++)
        sum += weights[i + radius] * read_imagef(source, nearest, at + i * (int2)(dx, dy));
    write_imagef(target, at, sum);
}
