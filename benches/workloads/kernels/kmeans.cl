// Assigns each point to its nearest centre. Points are stored a feature at a time.
__kernel void kmeans(__global const float *points, __global const float *centres,
                     __global int *membership, int n, int clusters, int features) {
    int point = get_global_id(0);
    if (point >= n)
        return;
    float least = FLT_MAX;
    int nearest = 0;
    for (int c = 0; c < clusters; c++) {
        float distance = 0.0f;
        for (int f = 0; f < features; f++) {
            float difference = points[f * n + point] - centres[c * features + f];
            distance += difference * difference;
        }
        if (distance < least) {
            least = distance;
            nearest = c;
        }
    }
    membership[point] = nearest;
}
