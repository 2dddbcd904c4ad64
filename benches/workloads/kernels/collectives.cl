// One sub-group for each row of a matrix-vector product.
kernel void rows_by_sub_groups(global const float *matrix, global const float *x, global float *y,
                               int n) {
    int stride = get_num_groups(0) * get_num_sub_groups();
    for (int row = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(); row < n;
         row += stride) {
        float sum = 0;
        for (int column = get_sub_group_local_id(); column < n; column += get_sub_group_size())
            sum += matrix[row * n + column] * x[column];
        sum = sub_group_reduce_add(sum);
        if (get_sub_group_local_id() == 0)
            y[row] = sum;
    }
}

// Sorts each run of four neighbours with a bitonic network, whatever the size of a sub-group.
kernel void sort_by_shuffles(global const uint *in, global uint *out) {
    uint key = in[get_global_id(0)], place = get_sub_group_local_id() % 4;
    for (uint run = 2; run <= 4; run *= 2) {
        for (uint distance = run / 2; distance > 0; distance /= 2) {
            uint other = sub_group_shuffle_xor(key, distance);
            bool keeps_least = ((place & distance) == 0) == ((place & run) == 0);
            key = keeps_least ? min(key, other) : max(key, other);
        }
    }
    out[get_global_id(0)] = key;
}

// Moves the odd values of each group to the front of its part of the output.
kernel void compact_groups(global const uint *in, global uint *out) {
    uint value = in[get_global_id(0)], is_odd = value & 1;
    uint before = work_group_scan_exclusive_add(is_odd), odd = work_group_reduce_add(is_odd);
    uint place = is_odd ? before : odd + get_local_id(0) - before;
    out[get_group_id(0) * get_local_size(0) + place] = value;
}

// Gives each group's values a mean of zero and a variance of one.
kernel void normalise_groups(global const float *in, global float *out) {
    float x = in[get_global_id(0)], count = get_local_size(0);
    float centred = x - work_group_reduce_add(x) / count;
    out[get_global_id(0)] = centred * rsqrt(work_group_reduce_add(centred * centred) / count);
}
