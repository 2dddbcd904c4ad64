// The gradient's magnitude in each channel of an RGBA picture. The border is black.
__kernel void sobel(__global const uchar4 *in, __global uchar4 *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int c = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        out[c] = (uchar4)(0);
        return;
    }
    float4 nw = convert_float4(in[c - width - 1]);
    float4 n = convert_float4(in[c - width]);
    float4 ne = convert_float4(in[c - width + 1]);
    float4 w = convert_float4(in[c - 1]);
    float4 e = convert_float4(in[c + 1]);
    float4 sw = convert_float4(in[c + width - 1]);
    float4 s = convert_float4(in[c + width]);
    float4 se = convert_float4(in[c + width + 1]);

    float4 gx = ne + 2.0f * e + se - nw - 2.0f * w - sw;
    float4 gy = sw + 2.0f * s + se - nw - 2.0f * n - ne;
    out[c] = convert_uchar4_sat(0.5f * sqrt(gx * gx + gy * gy));
}
