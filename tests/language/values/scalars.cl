#include "check.h"

enum small { A = -1, B, C = 5, D };
enum wide { LOW = 1, HIGH = 0x6a09e667f3bcc908UL, TOP = 0xbb67ae8584caa73bUL };
enum word { MAGIC = 0xefcdab89U };

int bump(int *counter) { return ++*counter; }

TEST {
    CHECK(HAS_TYPE(2147483647, int) && HAS_TYPE(2147483648, long) && HAS_TYPE(0x80000000, uint));
    CHECK(HAS_TYPE(1u + 1L, long) && HAS_TYPE(1 + 1u, uint) && HAS_TYPE((char)1 + (uchar)1, int));
    CHECK(HAS_TYPE(1.0, double) && HAS_TYPE(1UL * 1.0f, float) && HAS_TYPE(sizeof 1, ulong));
    CHECK(010 == 8 && 0b101 == 5 && '\377' == -1 && '\x41' == 'A' && "a" "bc"[2] == 'c');
    CHECK(0x1.8p1f == 3 && as_int(1e-45f) == 1 && as_int(0x1.000001p0f) == 0x3f800000);
    CHECK(as_int(M_PI_F) == 0x40490fdb && as_long(M_E) == 0x4005bf0a8b145769);
    CHECK(as_int(1.00000005960464477539062500000001f) == 0x3f800001);
    CHECK(B == 0 && D == 6 && sizeof(enum small) == 4 && sizeof(enum wide) == 8);
    CHECK(HIGH >> 32 == 0x6a09e667 && TOP >> 32 == 0xbb67ae85 && MAGIC >> 28 == 14);

    int minus = zero - 7;
    CHECK(minus / 2 == -3 && minus % 2 == -1 && minus >> 1 == -4 && (uint)minus >> 28 == 15);
    CHECK(!(minus < 1u) && minus < 1L && (ulong)minus == ~6UL && (long)(uint)minus == 4294967289L);
    CHECK(1 << (zero + 33) == 2 && 1L << (zero + 33) == 0x200000000 && (char)1 << (zero + 9) == 512);
    CHECK((uchar)minus == 249 && (char)(zero + 200) == -56 && (ushort)(char)minus == 65529);
    CHECK((int)(zero - 2.9f) == -2 && (uint)(zero + 4e9f) == 4000000000u);
    CHECK((ulong)(zero + 1e19) == 10000000000000000000UL && (float)(ULONG_MAX + zero) == 0x1p64f);

    uchar byte = 250 + zero;
    byte += 10;
    CHECK(byte == 4 && byte-- == 4 && (byte <<= 7) == 128 && (byte *= 1.5f) == 192);
    bool flag = 256 + zero;
    CHECK(flag == 1 && (bool)0.25f && (flag += 5) == 1 && !(bool)(-0.0f));
    float nan = NAN + zero;
    CHECK(nan != nan && !(nan <= nan) && !(nan > 0) && nan && as_int(-(float)zero) == INT_MIN);

    int count = 0;
    CHECK((zero && bump(&count)) == 0 && (5 || bump(&count)) == 1 && count == 0);
    CHECK((zero ? bump(&count) : 9) == 9 && (bump(&count) ?: 8) == 1 && count == 1);
    count += bump(&count);
    CHECK(count == 4 && sizeof(count++) == 4 && count == 4);
    CHECK(({ typeof(count) twice = 2 * count; twice + 1; }) == 9 && __builtin_expect(count, 0) == 4);

    const int length = 2 + 1;
    int sized[length * 2];
    _Static_assert(sizeof sized == 24, "a constant variable can be a size");
}
