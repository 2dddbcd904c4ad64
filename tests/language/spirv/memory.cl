typedef struct { char tag; long3 wide; short parts[3]; } record;
typedef struct __attribute__((packed)) { char tag; int value; } tight;
typedef union { uint words[2]; struct { char small; int large; } padded; } either;

constant uint primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
constant uint *constant ends[] = {&primes[1], &primes[6]};
global uint start = 9;

record changed(record given, uint by) {
    given.parts[by % 3] += by;
    given.wide.y = given.tag;
    return given;
}

uint sum(const uint *words, uint count) {
    uint total = 0;
    while (count--)
        total = total * 3 + *words++;
    return total;
}

TEST {
    START
    record first = {x, (long3)(y), {1, 2, z}}, second = changed(first, y);
    PUT(first.parts[y % 3]); PUT(second.parts[y % 3]); PUT(second.wide.y); PUT(sizeof first);
    tight row[3] = {{1, x}, {2, y}, {3, z}};
    PUT(row[x % 3].value);
    either one = {{x, y}}, other = one;
    PUT(other.words[0]);
    PUT(*ends[x & 1] + primes[y & 7] + start);

    local uint shared[16];
    uint own[100] = {x, y, z}, id = get_local_id(0);
    for (uint i = 0; i < y % 9; i++)
        own[i + 3] = in[i];
    event_t copied = async_work_group_copy(shared, in, 16, 0);
    wait_group_events(1, &copied);
    const uint *any = x % 3 == 0 ? (const uint *)own : x % 3 == 1 ? (const uint *)shared : (const uint *)in;
    PUT(sum(any, z % 12)); PUT(!to_local(any) + 2 * !to_global(any) + 4 * !to_private(any));
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_min((local int *)shared, (int)x); atomic_max(shared + 1, x); atomic_inc(shared + 2);
    atomic_cmpxchg(shared + 3, in[3], 77u); atomic_xor(shared + 4, y);
    atomic_fetch_sub_explicit((local atomic_uint *)shared + 5, z, memory_order_relaxed, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(shared[id]);
}
