#include "check.h"

int never_defined(void);
extern int declared_first(int);
static inline int twice(int x) { return 2 * x; }
inline int thrice(int x) { return 3 * x; }
__attribute__((overloadable)) int kind(int x) { return 1; }
__attribute__((overloadable)) int kind(double x) { return 2; }
__attribute__((overloadable)) int kind(float4 x) { return 3; }
__attribute__((overloadable)) int kind(global int *x) { return 4; }
__attribute__((overloadable)) int kind(const global int *x) { return 5; };

int classify(long x) {
    int seen = 0;
    switch (x) {
    case -5: seen += 1;
    case 0: seen += 2; break;
    default: seen += 4;
    case 3: return seen + 8;
    case 10 ... 19: return 16;
    case 1L << 40: return 32;
    case 7: case 8: switch (x) { case 8: seen = 100; break; } seen++;
    }
    return seen;
}

int unrolled_by_hand(int count) {
    int total = 0, rounds = (count + 2) / 3;
    switch (count % 3) {
    case 0: do { total++;
    case 2:      total++;
    case 1:      total++;
            } while (--rounds > 0);
    }
    return total;
}

int early(int x) { return 1 + ({ if (x) return 7; 2; }); }

TEST {
    CHECK(classify(zero - 5) == 3 && classify(zero) == 2 && classify(zero + 4) == 12);
    CHECK(classify(zero + 3) == 8 && classify(zero + 19) == 16 && classify(zero + 20) == 12);
    CHECK(classify(zero + (1L << 40)) == 32 && classify(zero + 7) == 1 && classify(zero + 8) == 101);
    CHECK(unrolled_by_hand(zero + 7) == 7 && unrolled_by_hand(zero + 9) == 9);
    CHECK(early(zero) == 3 && early(zero + 1) == 7);

    int total = 0, i = 3;
    if (!zero) goto inside;
    for (i = 0; i < 6; i++) {
        total += 100;
    inside:
        if (i == 4) continue;
        total += i;
    }
    CHECK(total == 208);
    __attribute__((opencl_unroll_hint(2))) do { if (++i < 9) continue; break; } while (1);
    CHECK(i == 9);
    if (0) total = never_defined();
    {
        typedef char total;
        int i = sizeof(total);
        CHECK(i == 1);
    }

    CHECK(twice(thrice(declared_first(zero))) == 6);
    CHECK(kind((char)1) == 1 && kind(1.0f) == 2 && kind((float4)(1)) == 3);
    CHECK(kind(log) == 4 && kind((const global int *)log) == 5);
    CHECK(HAS_TYPE(pow(2.0f, 2), float) && HAS_TYPE(fmax((float2)(1), 0), float2) && (min)(1, 2) == 1);
    local uint counter;
    counter = 1;
    CHECK(atomic_add(&counter, 2) == 1 && counter == 3);
}

int declared_first(int x) { return x + 1; }
