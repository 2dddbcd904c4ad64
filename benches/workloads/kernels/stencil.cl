// A 9-point stencil. Cells past the edge repeat the edge.
__kernel void stencil(__global const float *in, __global float *out, int width, int height,
                      float centre, float side, float corner) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int west = max(x - 1, 0), east = min(x + 1, width - 1);
    int north = max(y - 1, 0) * width, row = y * width, south = min(y + 1, height - 1) * width;

    float sides = in[north + x] + in[south + x] + in[row + west] + in[row + east];
    float corners = in[north + west] + in[north + east] + in[south + west] + in[south + east];
    out[row + x] = centre * in[row + x] + side * sides + corner * corners;
}
