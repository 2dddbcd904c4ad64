// options: -cl-single-precision-constant
#include "check.h"

#pragma OPENCL FP_CONTRACT OFF
float apart(float a, float c) { return a * a - c; }
#pragma OPENCL FP_CONTRACT ON
float apart_in_block(float a, float c) {
#pragma OPENCL FP_CONTRACT OFF
    return a * a - c;
}

TEST {
    float a = 1 + 0x1p-12 + zero, c = 1 + 0x1p-11, sum = c;
    CHECK(sizeof 1.0 == 4 && apart(a, c) == 0 && apart_in_block(a, c) == 0);
#ifdef FP_FAST_FMAF
    sum -= a * a;
    CHECK(a * a - c == 0x1p-24 && c - a * a == -0x1p-24 && -c + a * a == 0x1p-24 && sum == -0x1p-24);
#endif
}
