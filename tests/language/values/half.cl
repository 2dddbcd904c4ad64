#include "check.h"

#define BITS(value) as_ushort((half)(value))

constant half third = 1.0h / 3;
constant half2 pair = (half2)(0.5h, -HALF_MAX);

half twice(half x) { return x + x; }

TEST {
    half one = zero + 1, big = zero + 2048;
    CHECK(HAS_TYPE(one + 1, half) && HAS_TYPE(one + 1.0f, float) && HAS_TYPE(M_PI_H, half));
    CHECK(BITS(third) == 0x3555 && BITS(pair.y) == 0xfbff && BITS(0x1p-24h) == 1);
    CHECK(twice(one) == 2 && -one == -1 && BITS(-(half)zero) == 0x8000 && !(-(half)zero));

    // Each operation rounds, to even.
    CHECK(big + one == 2048 && big + 3 == 2052 && big + one + one == 2048);
    CHECK(isinf(big * 32) && (int)(big / 3) == 682);
    half counted = big - 2;
    CHECK(counted++ == 2046 && (counted *= 2) == 4094);

    // Rounding through a float would give 1 for each.
    CHECK(BITS(1.00048828125000001h) == 0x3c01 && BITS(zero + 1 + 0x1p-11 + 0x1p-40) == 0x3c01);
    CHECK(BITS(fma(one + 0x1p-5h, 0x1.f08p-12h, one)) == 0x3c01);
    CHECK(convert_half_rtz(zero + 70000) == HALF_MAX && convert_half_rtp(zero + 2049L) == 2050);
    CHECK(convert_half_rtn(zero - 1e-30) == -0x1p-24h && convert_uchar_sat(big) == 255);

    // What depends on the format.
    half whole;
    CHECK(nextafter(one, big) == 1 + HALF_EPSILON && BITS(nextafter((half)zero, -one)) == 0x8001);
    CHECK(BITS(fract(-HALF_MIN * one, &whole)) == 0x3bff && whole == -1);
    CHECK(isnormal(HALF_MIN * one) && !isnormal(HALF_MIN / (one + 1)) && isnan(nan((ushort)zero)));
    CHECK(modf(one * 2.5h, &whole) == 0.5h && whole == 2 && BITS(exp(one)) == BITS(M_E_H));

    half4 v = (half4)(one, 2, 3, 4);
    CHECK(HAS_TYPE(v < 3, short4) && dot(v, v) == 30 && length(v.zw * 8192) == 40960);
    CHECK_ALL((v < 3 ? v : -v) == (half4)(1, 2, -3, -4));
    CHECK_ALL(shuffle(v, (ushort2)(3, 0)) == (half2)(4, 1));

    // Moving a signalling NaN leaves it as it is.
    half stored[2];
    vstore2(select(v.xy, (half2)as_half((ushort)(0x7c01 + zero)), (short2)(0, -1)), 0, stored);
    CHECK(stored[0] == 1 && as_ushort(stored[1]) == 0x7c01);
}
