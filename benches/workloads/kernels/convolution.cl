// A zero-padded convolution layer with a bias and ReLU. Tensors are channel, row, column.
__kernel void convolution(__global const float *input, __global const float *weights,
                          __constant float *bias, __global float *output, int width, int height,
                          int channels) {
    const int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    if (x >= width || y >= height)
        return;
    float sum = bias[filter];
    for (int c = 0; c < channels; ++c) {
        __global const float *taps = weights + (filter * channels + c) * TAPS * TAPS;
        for (int ky = 0; ky < TAPS; ++ky) {
            for (int kx = 0; kx < TAPS; ++kx) {
                const int ix = x + kx - TAPS / 2, iy = y + ky - TAPS / 2;
                if (ix >= 0 && ix < width && iy >= 0 && iy < height)
                    sum += input[(c * height + iy) * width + ix] * taps[ky * TAPS + kx];
            }
        }
    }
    output[(filter * height + y) * width + x] = fmax(sum, 0.0f);
}
