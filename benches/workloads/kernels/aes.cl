// AES-128, a block to a work-item. A word is a column, with its first row in the lowest byte.
// An entry of the table is the column (2s, s, s, 3s), where s is the S-box's value.
#define BYTE(word, n) (((word) >> (8 * (n))) & 0xff)

uint mixed_column(__local const uint *table, uint a, uint b, uint c, uint d) {
    return table[BYTE(a, 0)] ^ rotate(table[BYTE(b, 1)], 8u) ^ rotate(table[BYTE(c, 2)], 16u) ^
           rotate(table[BYTE(d, 3)], 24u);
}

uint last_column(__local const uint *table, uint a, uint b, uint c, uint d) {
    return BYTE(table[BYTE(a, 0)], 1) | BYTE(table[BYTE(b, 1)], 1) << 8 |
           BYTE(table[BYTE(c, 2)], 1) << 16 | BYTE(table[BYTE(d, 3)], 1) << 24;
}

__kernel void aes(__global const uint4 *plain, __global uint4 *cipher, __constant uint4 *keys,
                  __global const uint *round_table, uint blocks) {
    __local uint table[256];
    for (uint i = get_local_id(0); i < 256; i += get_local_size(0))
        table[i] = round_table[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    uint block = get_global_id(0);
    if (block >= blocks)
        return;
    uint4 s = plain[block] ^ keys[0];
    for (int round = 1; round < 10; round++) {
        s = keys[round] ^ (uint4)(mixed_column(table, s.x, s.y, s.z, s.w),
                                  mixed_column(table, s.y, s.z, s.w, s.x),
                                  mixed_column(table, s.z, s.w, s.x, s.y),
                                  mixed_column(table, s.w, s.x, s.y, s.z));
    }
    cipher[block] = keys[10] ^ (uint4)(last_column(table, s.x, s.y, s.z, s.w),
                                       last_column(table, s.y, s.z, s.w, s.x),
                                       last_column(table, s.z, s.w, s.x, s.y),
                                       last_column(table, s.w, s.x, s.y, s.z));
}
