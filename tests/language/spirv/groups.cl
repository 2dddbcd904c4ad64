TEST {
    START
    PUT(get_sub_group_id() + 10 * get_sub_group_local_id() + 100 * get_sub_group_size());
    PUT(work_group_reduce_min((int)x)); PUT(work_group_scan_inclusive_max(x));
    PUT(work_group_scan_exclusive_add((ulong)x) >> 3); PUT(work_group_any(x % 29 == 0));
    PUT(work_group_broadcast(x, 3)); PUT(work_group_broadcast(y, 5, 0, 0));
    PUT(sub_group_reduce_max((char)x)); PUT(sub_group_scan_inclusive_min((ushort)x));
    PUT(as_uint(sub_group_reduce_add((float)(x >> 20)))); PUT(sub_group_all(x % 8));
    PUT(sub_group_broadcast(x, 2u)); PUT(sub_group_shuffle((short)x, y & 7));
    PUT(sub_group_shuffle_xor(x, 5)); PUT(sub_group_rotate(x, 3)); PUT(sub_group_clustered_rotate(x, 1, 4));
    PUT(sub_group_clustered_reduce_xor(x, 4)); PUT(get_sub_group_le_mask().x);
    uint4 votes = sub_group_ballot(x & 1);
    PUT(sub_group_ballot_bit_count(votes) + 10 * sub_group_ballot_exclusive_scan(votes));
    PUT(sub_group_ballot_bit_extract(votes, y & 7) + 2 * sub_group_inverse_ballot(votes));
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (y % 3) {
        PUT(sub_group_elect()); PUT(sub_group_broadcast_first(x));
        PUT(sub_group_non_uniform_scan_inclusive_mul(x)); PUT(sub_group_non_uniform_reduce_logical_xor(z & 1));
        PUT(sub_group_non_uniform_all_equal(y % 3));
    }
}
