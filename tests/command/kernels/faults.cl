// Each kernel runs as four groups of 16, on 64 global and 16 local ints.
// A comment that starts with `!` is what must be reported of its line. No other line may be reported.
#define KERNEL(name) kernel void name(global int *v, local int *tile)
#define GID ((int)get_global_id(0))
#define LID ((int)get_local_id(0))
#define MEET barrier(CLK_LOCAL_MEM_FENCE)

constant int primes[4] = {2, 3, 5, 7};
typedef struct { char tag; int value; } Padded;
void clear(int *p, int at);

KERNEL(past_the_end) {
    v[GID + 1] = 1; //! work-item 63 writes 4 bytes at offset 256 of argument 0 ('v'), which has 256 bytes
}
KERNEL(before_the_start) {
    int x = v[GID - 1]; //! work-item 0 reads 4 bytes at offset -4 of argument 0 ('v')
    v[GID] = x;
}
KERNEL(far_away) {
    v[(long)GID << 38] = 1; //! work-item 1 writes 4 bytes at offset 1099511627776
}
KERNEL(vector_over_the_end) {
    v[GID] = vload4(0, v + GID).w; //! work-item 61 reads
}
KERNEL(atomic_past_the_end) {
    atomic_inc(v + 64); //! work-item 0 atomically changes 4 bytes at offset 256
}
KERNEL(in_a_callee) { clear(v, GID + 100); }
void clear(int *p, int at) {
    p[at] = 0; //! work-item 0 writes 4 bytes at offset 400 of argument 0
}
KERNEL(local_argument) {
    tile[LID + 1] = 1; //! work-item 15 writes 4 bytes at offset 64 of argument 1 ('tile'), which has 64 bytes
}
KERNEL(local_variable) {
    local int small[8];
    small[LID] = 1; //! work-item 8 writes 4 bytes at offset 32 of the variable 'small'
}
KERNEL(private_array) {
    int own[4] = {0};
    own[LID] = 1; //! work-item 4 writes 4 bytes at offset 16 of a private variable, which has 16 bytes
    v[GID] = own[1];
}
KERNEL(private_array_at_a_constant) {
    int own[4] = {0}, last = 4;
    v[GID] = own[last]; //! work-item 0 reads 4 bytes at offset 16 of a private variable
}
KERNEL(constant_table) {
    v[GID] = primes[LID]; //! work-item 4 reads 4 bytes at offset 16 of the variable 'primes'
}
KERNEL(made_up_pointer) {
    *(global int *)(size_t)(v[GID] + 8) = 1; //! work-item 0 writes 4 bytes at 0x8, outside all
}
KERNEL(one_of_two_arrays) {
    int a[2] = {0}, b[2] = {0}, *p = GID & 1 ? a : b;
    p[LID / 4] = 1; //! work-item 8 writes 4 bytes at 0x
    v[GID] = a[0] + b[0];
}
KERNEL(copy_too_long) {
    event_t copy = async_work_group_copy(tile, v, 17, 0); //! writes 68 bytes at offset 0 of argument 1
    wait_group_events(1, &copy);
}
KERNEL(half_reach_a_barrier) {
    if (LID < 8) MEET; //! work-item 0 waits at this barrier, but work-item 8 returns without reaching it
}
KERNEL(two_barriers) {
    if (LID == 0) MEET; //! work-item 0 waits at this barrier, but work-item 1 waits at another
    else MEET;
}
KERNEL(uneven_loop) {
    for (int i = 0; i < LID; i++) MEET; //! work-item 1 waits at this barrier, but work-item 0 returns
}
KERNEL(read_after_write) {
    tile[LID] = GID;
    v[GID] = tile[LID / 2]; //! work-item 1 reads local memory at offset 0 of argument 1 ('tile'), which work-item 0 writes at
}
KERNEL(write_after_read) {
    tile[LID] = GID;
    MEET;
    int next = tile[min(LID + 1, 15)];
    tile[LID] = next; //! work-item 1 writes local memory at offset 4 of argument 1 ('tile'), which work-item 0 reads at
}
KERNEL(write_after_write) {
    tile[0] = GID; //! work-item 1 writes local memory at offset 0
}
KERNEL(unwritten) {
    if (LID != 5) tile[LID] = GID;
    MEET;
    v[GID] = tile[LID]; //! work-item 5 reads local memory at offset 20 of argument 1 ('tile'), which nothing in its group has written
}
KERNEL(written_by_an_earlier_group) {
    if (GID < 16) tile[LID] = GID;
    v[GID] = tile[LID]; //! work-item 16 reads local memory at offset 0
}
KERNEL(counter_not_cleared) {
    atomic_inc(tile); //! work-item 0 atomically changes local memory at offset 0
}
KERNEL(copy_not_awaited) {
    event_t copy = async_work_group_copy(tile, v, 16, 0);
    v[GID] = tile[LID]; //! which an async copy
    wait_group_events(1, &copy);
}

KERNEL(guarded) {
    v[GID] = GID < 63 && GID > 0 ? v[GID + 1] + v[GID - 1] : 0;
}
KERNEL(reduction) {
    tile[LID] = v[GID];
    for (int s = 8; s > 0; s /= 2) {
        MEET;
        if (LID < s) tile[LID] += tile[LID + s];
    }
    if (LID == 0) v[GID] = tile[0];
}
KERNEL(all_write_the_same) {
    tile[0] = 7;
    MEET;
    v[GID] = tile[0];
}
KERNEL(neighbouring_bytes) {
    ((local char *)tile)[LID] = GID;
    MEET;
    v[GID] = tile[LID / 4];
}
KERNEL(padding) {
    local float3 points[16];
    local Padded pairs[16];
    points[LID].x = points[LID].y = points[LID].z = GID;
    pairs[LID].tag = pairs[LID].value = GID;
    MEET;
    Padded pair = pairs[15 - LID];
    v[GID] = length(points[15 - LID]) + pair.tag + pair.value;
}
KERNEL(threes_side_by_side) {
    local int packed[48];
    vstore3((int3)GID, LID, packed);
    MEET;
    if (GID < 20) vstore3(vload3(15 - LID, packed), GID, v + 4);
}
KERNEL(one_component_each) {
    local int4 quads[4];
    if (LID % 4 == 0) quads[LID / 4].x = GID;
    if (LID % 4 == 1) quads[LID / 4].y = GID;
    MEET;
    v[GID] = quads[LID / 4].x + quads[LID / 4].y;
}
KERNEL(atomics_and_collectives) {
    if (LID == 0) tile[0] = 0;
    MEET;
    atomic_add(tile, sub_group_reduce_add(GID));
    v[GID] = work_group_scan_inclusive_add(GID);
}
KERNEL(within_a_sub_group) {
    tile[LID] = GID;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    v[GID] = tile[LID ^ 1];
}
KERNEL(copy_awaited) {
    event_t copy = async_work_group_copy(tile, v + GID / 16 * 16, 16, 0);
    wait_group_events(1, &copy);
    v[GID] = tile[15 - LID];
}
KERNEL(pointers_of_unknown_origin) {
    int own = 0, *places[3] = {v + GID, tile + LID, &own};
    *places[GID % 3] = 1;
    v[GID] += own;
}
