#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define INTEGERS(T, U) { \
    T a = x, b = y | 1; \
    PUT((T)(a + b)); PUT((T)(a * b)); PUT(a / (T)(b & 0x7d)); PUT(a % (T)(b & 0x7d)); PUT(a < b); \
    T##4 v = (T##4)(a, b, z, 3), w = v.wzxy; \
    T##4 r = (v >> (w & (T)7)) + (v << (w & (T)3)) - ~w + max(v, w) + hadd(v, w) + add_sat(v, w) \
        + mul_hi(v, w) + clz(v) + popcount(w) + rotate(v, w) + as_##T##4(v > w) + as_##T##4(abs_diff(v, w)); \
    PUT(r.x ^ r.y); PUT(r.z ^ r.w); PUT(v[y & 3]); PUT(any(v < w)); PUT(shuffle(v, as_##U##4(w)).z); \
    PUT(convert_char_sat(a)); PUT(convert_ushort_sat(a)); PUT(as_uint(convert_float_rtz(a))); \
    PUT(as_uint((float)a)); PUT((ulong)a >> 32); \
}

#define FLOATS(T, I) { \
    T a = (int)x * 0x1p-26f, b = y % 5 ? (T)((int)y * 0x1p-27f) : (T)NAN, whole; int exponent; \
    T c = (int)z * 0x1p-28f; \
    PUT(as_##I(a * c - c / a)); PUT(as_##I(-a)); PUT(as_##I(fmod(a, c))); PUT(as_##I(sin(a))); \
    PUT(as_##I(fract(a, &whole))); PUT(as_##I(whole)); PUT(as_##I(frexp(a, &exponent))); PUT(exponent); \
    PUT(as_##I(ldexp(a, 2))); PUT(as_##I(clamp(a, (T)-1, (T)2))); PUT(as_##I(max(a, c))); \
    PUT((a < b) + 2 * !(a >= b) + 4 * (a != b) + 8 * islessgreater(a, b) + 16 * isnan(b) + 32 * signbit(a)); \
    PUT((int)a); PUT((uchar)fabs(a)); PUT(convert_int_rtp(a)); PUT(convert_uchar_sat_rte(a)); \
    PUT(as_ushort((half)a)); PUT(as_##I(dot((T##3)(a, c, 1), (T##3)(c, 2, a)))); \
    PUT(isless((T##2)(a, c), (T##2)(c, b)).y); \
}

TEST {
    START
    INTEGERS(char, uchar) INTEGERS(uchar, uchar) INTEGERS(short, ushort) INTEGERS(ushort, ushort)
    INTEGERS(uint, uint) INTEGERS(long, ulong)
    FLOATS(half, ushort) FLOATS(float, uint) FLOATS(double, ulong)
    PUT(upsample((char)x, (uchar)y)); PUT(mad24((int)x >> 9, (int)y >> 9, 7));
    PUT(as_uint(as_uchar4(x).wzyx)); PUT(as_ulong((uint2)(x, y)) >> 7);
    PUT(bitfield_extract_signed((short)x, 3, 7)); PUT(bitfield_insert(x, y, 4, 9)); PUT(bit_reverse(x));
    float3 three = vload3(1, (global const float *)in);
    half halves[8];
    vstorea_half3_rtz(three, 1, halves);
    PUT(as_uint(vload_half(5, halves))); PUT(as_uint(vloada_half3(1, halves).z));
}
