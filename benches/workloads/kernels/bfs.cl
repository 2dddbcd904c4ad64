// Breadth-first search from vertex 0, a level to a launch.
#define UNSEEN (-1)

__kernel void start(__global int *depths, int n) {
    int vertex = get_global_id(0);
    if (vertex < n)
        depths[vertex] = vertex == 0 ? 0 : UNSEEN;
}

__kernel void expand(__global const int *starts, __global const int *edges, __global int *depths,
                     int n, int level) {
    int vertex = get_global_id(0);
    if (vertex >= n || depths[vertex] != level)
        return;
    for (int e = starts[vertex]; e < starts[vertex + 1]; e++) {
        int neighbour = edges[e];
        if (depths[neighbour] == UNSEEN)
            depths[neighbour] = level + 1;
    }
}
