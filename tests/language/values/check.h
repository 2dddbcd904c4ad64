/* Each file here has one TEST. log[0] counts the checks, log[1] the failures, and the failing
   lines follow. `zero` is 0, but the compiler cannot know that. */
#pragma once
#define TEST kernel void test(global int *log, int zero)
#define CHECK(...) (log[0]++, (__VA_ARGS__) ? 0 : (log[2 + log[1]++] = __LINE__))
#define CHECK_ALL(...) CHECK(all(__VA_ARGS__))
#define HAS_TYPE(value, type) _Generic((value), type: 1, default: 0)
