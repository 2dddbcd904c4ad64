#include "check.h"

typedef float own4 __attribute__((ext_vector_type(4)));
constant int4 table[] = {(int4)(1, 2, 3, 4).wzyx * 2, (int4)((int2)(5), 6, 7), {8, 9, 10, 11}};

TEST {
    int4 v = (int4)(1, 2, 3, 4) + zero;
    CHECK_ALL(v.wzyx == (int4)(4, 3, 2, 1) && v.xxyy == (int4)(v.s00, v.S1, v[1]));
    CHECK_ALL(v.hi == (int2)(3, 4) && v.even == (int2)(1, 3) && v.odd.yx == (int2)(4, 2));
    CHECK(v[zero + 2] == 3 && (v + 1)[zero] == 2 && (int4)(5, 6, 7, 8).z == 7);
    v.wx = v.xw;
    v.lo.y += 10;
    v[zero + 2]--;
    CHECK_ALL(v == (int4)(4, 12, 2, 1));
    CHECK_ALL(table[zero] == (int4)(8, 6, 4, 2) && table[1] == (int4)(5, 5, 6, 7) && table[2].w == 11);

    int3 three = (int3)(1, 2, 3);
    three.hi = (int2)(7, 8);
    CHECK(three.z == 7 && sizeof three == 16 && vec_step(three) == 4 && vec_step(float) == 1);
    int16 many = (int16)(v, v, three, 9, v);
    CHECK(many.sB == 9 && many.hi.lo.z == 7 && many.sfa.y == 7);

    local int4 shared;
    shared = 0;
    shared.yw = (int2)(5, 6);
    CHECK_ALL(shared == (int4)(0, 5, 0, 6));

    uchar4 bytes = (uchar4)(200, 100, 1, 0) + (uchar)zero;
    CHECK_ALL(bytes + bytes == (uchar4)(144, 200, 2, 0) && -bytes == (uchar4)(56, 156, 255, 0));
    CHECK_ALL(bytes << 9 == (uchar4)(144, 200, 2, 0) && ~bytes == (uchar4)(55, 155, 254, 255));
    CHECK_ALL((bytes > (uchar)100) == (char4)(-1, 0, 0, 0) && !bytes == (char4)(0, 0, 0, -1));
    CHECK_ALL(as_char4(bytes) >> 1 == (char4)(-28, 50, 0, 0));
    CHECK(as_uint(bytes) == 0x000164c8 && as_short2(bytes).y == 1 && as_ulong(v.xy) == 0xc00000004);
    CHECK(HAS_TYPE((double2)(1) < 2.0, long2) && HAS_TYPE((own4)(1) * 2, float4));

    CHECK_ALL(((int4)(-1, 0, 1, INT_MIN) ? v : -v) == (int4)(4, -12, -2, 1));
    CHECK_ALL((v > 3 ? 1.5f : 0) == (float4)(1.5f, 1.5f, 0, 0));
    CHECK_ALL(((float2)(0, 2) || (float2)(0, 0)) == (int2)(0, -1) && (int2)true == -1);
    CHECK_ALL((float4)(int)2.5f == 2 && __builtin_convertvector(v, float4).y == 12);
    CHECK_ALL(__builtin_shufflevector(v, -v, 1, 4) == (int2)(12, -4));
    CHECK_ALL(v++ == (int4)(4, 12, 2, 1));
    CHECK_ALL(v == (int4)(5, 13, 3, 2));
}
