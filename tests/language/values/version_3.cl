// options: -cl-std=CL3.0
#include "check.h"

#if __OPENCL_C_VERSION__ != 300 || !defined __opencl_c_fp64 || !defined __opencl_c_int64
#error features
#endif

TEST {
    local atomic_int counter;
    atomic_init(&counter, 5);
    memory_order order = memory_order_relaxed;
    CHECK(atomic_fetch_add_explicit(&counter, 2, order, memory_scope_work_group) == 5);
    CHECK(atomic_load_explicit(&counter, order, memory_scope_work_group) == 7);
    CHECK(atomic_exchange_explicit(&counter, 1, order, memory_scope_sub_group) == 7);
    CHECK(((int4)(1, 2, 3, 4)).a == 4 && ctz(zero + 8) == 3);
}
