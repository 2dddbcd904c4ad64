// A comment that starts with `!` is part of what must be said of its line.
kernel void spacings(global float *out, global const float *in, global const int *at, int n) {
    int i = get_global_id(0);
    float sum = in[i]; //! contiguous global load
    sum += in[n]; //! uniform global load
    sum += in[i * 9]; //! 36 bytes apart
    sum += in[at[i]]; //! gathered global load: its index is loaded from memory
    sum += in[i * n]; //! gathered global load: its index is an id times a variable
    sum += in[(i & 1) + (i >> 1) * 64]; //! patterned global load
    if (sum > 0) //! masked branch
        out[i] = sum; //! contiguous global store, masked
}

kernel void mirror(global float *v, local float *tile) {
    int l = get_local_id(0);
    float own = v[get_global_id(0)]; //! kept across a barrier: a value of 4 bytes
    tile[l] = own; //! contiguous local store
    barrier(CLK_LOCAL_MEM_FENCE);
    v[get_global_id(0)] = own * tile[get_local_size(0) - 1 - l]; //! contiguous local load
}

kernel void columns(global float *out, global const float *in) {
    int at = get_global_id(0) * 4096 + get_global_id(1);
    out[at] = in[at]; //! contiguous global load
}

float left_of(global const float *v, int i) {
    return v[max(i - 1, 0)]; //! contiguous global load
}

kernel void clamped(global float *out, global const float *in) {
    out[get_global_id(0)] = left_of(in, get_global_id(0));
}

kernel void locked(global int *lock, global int *count) {
    while (atomic_xchg(lock, 1)) {}
    ++*count;
    atomic_xchg(lock, 0);
}
