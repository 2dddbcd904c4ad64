// Needleman-Wunsch scores of two sequences of length n. A launch fills one anti-diagonal of tiles,
// and a group fills its tile one anti-diagonal at a time. The first row and column are given.
__kernel void alignment(__global const uchar *a, __global const uchar *b, __global int *scores,
                        int n, int diagonal, int first_column) {
    __local int tile[TILE + 1][TILE + 1];
    int lid = get_local_id(0), pitch = n + 1;
    int left = (first_column + get_group_id(0)) * TILE;
    int top = diagonal * TILE - left;
    __global int *corner = scores + top * pitch + left;

    if (lid == 0)
        tile[0][0] = corner[0];
    tile[0][lid + 1] = corner[lid + 1];
    tile[lid + 1][0] = corner[(lid + 1) * pitch];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int wave = 0; wave < 2 * TILE - 1; wave++) {
        int x = lid, y = wave - lid;
        if (y >= 0 && y < TILE) {
            int paired = tile[y][x] + (a[top + y] == b[left + x] ? MATCH : MISMATCH);
            tile[y + 1][x + 1] = max(paired, max(tile[y][x + 1], tile[y + 1][x]) + GAP);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int y = 1; y <= TILE; y++)
        corner[y * pitch + lid + 1] = tile[y][lid + 1];
}
