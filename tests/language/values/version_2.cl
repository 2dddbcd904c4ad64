// options: -cl-std=CL2.0
#include "check.h"

int counter = 5, table[3];
int table[3] = {1, 2, 3};
global int *global last = &table[2];
const int fixed[] = {7, 8};
atomic_uint shared = ATOMIC_VAR_INIT(3);

int next_ticket(void) {
    static int ticket;
    return ++ticket;
}

void bump(int *p) { *p += 1; }
int __attribute__((overloadable)) kind(int *p) { return 0; }
int __attribute__((overloadable)) kind(global int *p) { return 1; }

int space(const void *p) { return !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p); }

TEST {
    CHECK(__OPENCL_C_VERSION__ == 200 && *last == 3 && fixed[zero + 1] == 8);
    CHECK(next_ticket() == 1 && next_ticket() == 2);

    local int group;
    int own = 1;
    group = 10;
    bump(&counter), bump(&group), bump(&own);
    CHECK(counter == 6 && group == 11 && own == 2);
    CHECK(kind(&counter) == 1 && kind(&own) == 0);
    CHECK(space(log) == 1 && space(fixed) == 1 && space(&group) == 2 && space(&own) == 4);

    // Where these point is known only as the kernel runs.
    int *volatile pointers[] = {&counter, &group, &own, NULL};
    for (int i = zero; i < 3; i++) {
        bump(pointers[i]);
        CHECK(space(pointers[i]) == 1 << i);
    }
    CHECK(counter == 7 && group == 12 && own == 3 && space(pointers[3]) == 0);
    CHECK(get_fence(pointers[1]) == CLK_LOCAL_MEM_FENCE && *(local int *)pointers[1] == 12);
    CHECK(pointers[0] == &counter && &own != pointers[0]);
    CHECK(frexp(8.0f + zero, pointers[2]) == 0.5f && own == 4);

    // A named space decides, even for an address that another work-group has left behind.
    local int *foreign = (local int *)(size_t)(4096 + zero);
    private int *stale = (private int *)(size_t)(4096 + zero);
    CHECK(to_local(foreign) == foreign && to_private(stale) == stale);
    CHECK(!to_global(foreign++) && !to_local(stale) && (size_t)foreign == 4100);

    uint expected = 4;
    atomic_uint *anywhere = &shared;
    CHECK(!atomic_compare_exchange_strong(anywhere, &expected, 9) && expected == 3);
    CHECK(atomic_fetch_max_explicit(anywhere, 8, memory_order_acq_rel, memory_scope_device) == 3);
    CHECK(atomic_load(&shared) == 8);

    static atomic_double sum;
    local atomic_float least;
    atomic_init(&least, NAN);
    CHECK(atomic_fetch_add(&sum, 1.5) == 0 && atomic_fetch_sub(&sum, 4) == 1.5);
    CHECK(atomic_fetch_max(&sum, NAN) == -2.5 && atomic_load(&sum) == -2.5);
    CHECK(isnan(atomic_fetch_min(&least, 2)) && atomic_fetch_min(&least, -1) == 2);
    CHECK(atomic_load(&least) == -1);
}
