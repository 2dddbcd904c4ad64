#define SWAP(x) as_uint(as_uchar4(x).wzyx)
#define WORD(t) w[(t) & 15]
#define EXPAND(t) (WORD(t) = rotate(WORD(t - 3) ^ WORD(t - 8) ^ WORD(t - 14) ^ WORD(t), 1u))
#define ROUND(f, k, word)                                \
    do {                                                 \
        uint sum = rotate(a, 5u) + (f) + e + k + (word); \
        e = d, d = c, c = rotate(b, 30u);                \
        b = a, a = sum;                                  \
    } while (0)

void compress(uint *state, uint *w) {
    uint a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    #pragma unroll
    for (int t = 0; t < 20; t++)
        ROUND(bitselect(d, c, b), 0x5a827999u, t < 16 ? w[t] : EXPAND(t));
    #pragma unroll
    for (int t = 20; t < 40; t++)
        ROUND(b ^ c ^ d, 0x6ed9eba1u, EXPAND(t));
    #pragma unroll
    for (int t = 40; t < 60; t++)
        ROUND(bitselect(b, c, b ^ d), 0x8f1bbcdcu, EXPAND(t));
    #pragma unroll
    for (int t = 60; t < 80; t++)
        ROUND(b ^ c ^ d, 0xca62c1d6u, EXPAND(t));
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

// The SHA-1 digests of messages that are each a whole number of blocks long.
__kernel void sha1(__global const uint *messages, __global uint *digests, uint count, uint blocks) {
    size_t id = get_global_id(0);
    if (id >= count)
        return;
    uint state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    __global const uint *message = messages + id * blocks * 16;
    for (uint block = 0; block < blocks; block++, message += 16) {
        uint w[16];
        for (int i = 0; i < 16; i++)
            w[i] = SWAP(message[i]);
        compress(state, w);
    }
    uint padding[16] = {0x80000000};
    padding[15] = blocks * 512;
    compress(state, padding);
    for (int i = 0; i < 5; i++)
        digests[id * 5 + i] = state[i];
}
