__kernel void mandelbrot(__global int *counts, int side, float left, float top, float step,
                         int limit) {
    int px = get_global_id(0), py = get_global_id(1);
    if (px >= side || py >= side)
        return;
    float cx = left + px * step, cy = top + py * step;
    float x = 0.0f, y = 0.0f;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0f) {
        float next_x = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next_x;
        count++;
    }
    counts[py * side + px] = count;
}
