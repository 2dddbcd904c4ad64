// Hashes each key with the 20 rounds of ChaCha's add-rotate-xor permutation.
#define QUARTER(a, b, c, d)                       \
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 16u); \
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 12u); \
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 8u);  \
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 7u)

__kernel void arx_hash(__global const uint *keys, __constant uint *salt, __global uint *hashes,
                       uint n) {
    uint id = get_global_id(0);
    if (id >= n)
        return;
    uint x[16];
    for (int i = 0; i < 16; i++)
        x[i] = salt[i];
    x[12] = keys[id];

    for (int round = 0; round < 20; round += 2) {
        QUARTER(0, 4, 8, 12);
        QUARTER(1, 5, 9, 13);
        QUARTER(2, 6, 10, 14);
        QUARTER(3, 7, 11, 15);
        QUARTER(0, 5, 10, 15);
        QUARTER(1, 6, 11, 12);
        QUARTER(2, 7, 8, 13);
        QUARTER(3, 4, 9, 14);
    }

    uint hash = 0;
    for (int i = 0; i < 16; i++)
        hash ^= x[i];
    hashes[id] = hash;
}
