__constant sampler_t bilinear =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// Turns a picture about its centre.
__kernel void rotate_image(__read_only image2d_t in, __write_only image2d_t out, float cosine,
                           float sine) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    int2 size = get_image_dim(out);
    if (pixel.x >= size.x || pixel.y >= size.y)
        return;
    float2 centre = 0.5f * convert_float2(size);
    float2 p = convert_float2(pixel) + 0.5f - centre;
    float2 from = (float2)(p.x * cosine - p.y * sine, p.x * sine + p.y * cosine) + centre;
    write_imagef(out, pixel, read_imagef(in, bilinear, from));
}
