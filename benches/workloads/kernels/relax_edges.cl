typedef struct {
    int from, to, weight;
} Edge;

// A round of Bellman-Ford, an edge to a work-item.
__kernel void begin_round(__global const int *distance, __global int *updated,
                          __global int *changed, int vertices) {
    int v = get_global_id(0);
    if (v < vertices)
        updated[v] = distance[v];
    if (v == 0)
        *changed = 0;
}

__kernel void relax_edges(__global const Edge *edges, __global const int *distance,
                          volatile __global int *updated, __global int *changed, int count) {
    int e = get_global_id(0);
    if (e >= count)
        return;
    Edge edge = edges[e];
    if (distance[edge.from] == INT_MAX)
        return;
    int offer = distance[edge.from] + edge.weight;
    if (offer < distance[edge.to] && atomic_min(&updated[edge.to], offer) > offer)
        *changed = 1;
}
