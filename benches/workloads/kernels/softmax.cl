#define ADD(a, b) ((a) + (b))
#define ACROSS_GROUP(combine, value)                                       \
    shared[lid] = value;                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                          \
    for (uint reach = width / 2; reach > 0; reach /= 2) {                  \
        if (lid < reach)                                                   \
            shared[lid] = combine(shared[lid], shared[lid + reach]);       \
        barrier(CLK_LOCAL_MEM_FENCE);                                      \
    }                                                                      \
    value = shared[0];                                                     \
    barrier(CLK_LOCAL_MEM_FENCE)

// The softmax of scaled rows, a row to a group.
__kernel void softmax(__global const float *logits, __global float *shares, __local float *shared,
                      uint columns, float scale) {
    const uint lid = get_local_id(0), width = get_local_size(0);
    logits += get_group_id(0) * columns;
    shares += get_group_id(0) * columns;

    float peak = -INFINITY;
    for (uint i = lid; i < columns; i += width)
        peak = fmax(peak, logits[i] * scale);
    ACROSS_GROUP(fmax, peak);

    float total = 0.0f;
    for (uint i = lid; i < columns; i += width) {
        const float power = exp(logits[i] * scale - peak);
        shares[i] = power;
        total += power;
    }
    ACROSS_GROUP(ADD, total);

    for (uint i = lid; i < columns; i += width)
        shares[i] /= total;
}
