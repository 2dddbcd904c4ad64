// options: -cl-std=CL3.1
#include "check.h"

TEST {
    CHECK(__OPENCL_C_VERSION__ == CL_VERSION_3_1);
    uint word = 0x80ff017f + zero;
    CHECK(bit_reverse(word) == 0xfe80ff01 && bit_reverse((char)(zero + 1)) == -128);
    CHECK(bit_reverse(zero + 6UL) == 0x6000000000000000);
    CHECK(bitfield_insert(word, 0x1abu, 8, 8) == 0x80ffab7f && bitfield_insert(word, 5u, 0, 32) == 5);
    CHECK(bitfield_insert(word, 1u, 32, 0) == word && bitfield_extract_signed(word, 32, 0) == 0);
    CHECK(bitfield_extract_signed(word, 24, 8) == -128 && bitfield_extract_unsigned(word, 0, 32) == word);
    CHECK_ALL(bitfield_extract_unsigned((char2)(zero - 1, 0x25), 2, 6) == (uchar2)(63, 9));

    CHECK(dot(as_uchar4(word), (uchar4)2) == 1022 && dot(as_char4(word), (uchar4)2) == -2);
    CHECK(dot_4x8packed_ss_int(word, word) == 127 * 127 + 1 + 1 + 128 * 128);
    CHECK(dot_acc_sat_4x8packed_uu_uint(word, word, UINT_MAX - 5) == UINT_MAX);
    CHECK(dot_acc_sat(as_char4(word), (uchar4)2, INT_MIN + 1) == INT_MIN);
}
