inline uchar lowest(uchar a, uchar b, uchar c) { return min(min(a, b), c); }
inline uchar highest(uchar a, uchar b, uchar c) { return max(max(a, b), c); }
inline uchar middle(uchar a, uchar b, uchar c) { return max(min(a, b), min(max(a, b), c)); }

// The 3 x 3 median of a grey picture whose border repeats.
__kernel void median(__global const uchar *src, int src_step, __global uchar *dst, int dst_step,
                     int rows, int cols) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < cols && y < rows) {
        int left = max(x - 1, 0), right = min(x + 1, cols - 1);
        uchar low[3], mid[3], high[3];
        for (int i = 0; i < 3; i++) {
            __global const uchar *line = src + mul24(clamp(y + i - 1, 0, rows - 1), src_step);
            uchar a = line[left], b = line[x], c = line[right];
            low[i] = lowest(a, b, c);
            mid[i] = middle(a, b, c);
            high[i] = highest(a, b, c);
        }
        dst[mad24(y, dst_step, x)] =
            middle(highest(low[0], low[1], low[2]), middle(mid[0], mid[1], mid[2]),
                   lowest(high[0], high[1], high[2]));
    }
}
