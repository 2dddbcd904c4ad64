#include "check.h"

typedef struct { char tag; float3 dir; short taps[3]; } probe;
typedef struct { int x, y; } point;
typedef union { uint word; uchar bytes[4]; struct { ushort low, high; }; } overlay;
typedef struct { point ends[2]; char name[4]; constant char *note; } line;
typedef struct { int values[100]; } large;
struct __attribute__((packed)) tight { char a; int b; point c; };
struct spaced { char a; char b __attribute__((aligned(1 << 4))); };
#pragma pack(push, 2)
struct even { char a; long b; };
#pragma pack(pop)
struct plain { char a; long b; };

constant int primes[] = {2, 3, [4] = 11, 13, [2] = 5};
constant line lines[] = {1, 2, 3, 4, "ab", "first", {.note = "second", .ends[1] = {.y = 9}}};
constant int *constant inside = &primes[1] + 1;
constant float mixed[2][2] = {{-1.5f, 1 / 2}, {(float)1 / 4}};
constant overlay pattern = {.high = 0x1234};
constant size_t place = (size_t)&((probe *)0)->taps[1];

point flipped(point p) { int x = p.x; p.x = p.y; p.y = x; return p; }
int after_change(point copy, point *original) { original->x = 99; return copy.x; }
large filled(int value) { large all; for (int i = 0; i < 100; i++) all.values[i] = value + i; return all; }
int sum(const int *values, int count) { int total = 0; while (count--) total += *values++; return total; }

TEST {
    CHECK(sizeof(probe) == 48 && __builtin_offsetof(probe, dir) == 16 && place == 34);
    CHECK(sizeof(struct tight) == 13 && sizeof(struct spaced) == 32 && __alignof__(struct spaced) == 16);
    CHECK(sizeof(struct even) == 10 && sizeof(struct plain) == 16 && sizeof "abc" == 4);

    CHECK(sizeof primes == 24 && primes[zero + 3] == 0 && primes[zero + 5] == 13 && inside[zero] == 5);
    CHECK(sizeof lines / sizeof *lines == 2 && lines[zero].ends[1].x == 3 && lines[zero].name[1] == 'b');
    CHECK(lines[zero + 1].note[1] == 'e' && lines[1].ends[1].y == 9 && lines[1].ends[0].x == 0);
    CHECK(mixed[zero][0] == -1.5f && mixed[0][1] == 0 && mixed[1][zero] == 0.25f && pattern.bytes[3] == 0x12);

    point p = {.y = zero + 2}, q = p;
    p = flipped(p);
    CHECK(p.x == 2 && p.y == 0 && q.y == 2 && flipped(q).x == 2 && q.x == 0);
    CHECK(after_change(p, &p) == 2 && p.x == 99 && (zero ? p : q).y == 2);
    p = (point){p.y + 1, p.x};
    CHECK(p.x == 1 && p.y == 99 && (q = p).y == 99 && sum((int[]){1, 2, zero + 3}, 3) == 6);
    point redone[2] = {[0].y = 5, [1] = p, [0] = {7}};
    CHECK(redone[0].x == 7 && redone[0].y == 0 && redone[1].y == 99);

    overlay o = {0x01020304 + zero}, same = o;
    CHECK(same.bytes[0] == 4 && same.high == 0x0102);
    struct tight t[2] = {{1, 2, {3, 4}}, {5, zero + 6, p}};
    t[zero].c = t[1].c;
    CHECK(t[zero + 1].b == 6 && t[0].c.y == 99 && ((uchar *)t)[14] == 6);
    large a = filled(zero + 1), b = a;
    a.values[99] = 0;
    CHECK(b.values[99] == 100 && filled(5).values[zero + 2] == 7);

    for (int round = 0; round < 2; round++) {
        int counts[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}, sparse[200] = {1};
        const int weights[] = {1, 2, 1};
        char text[] = "hi";
        CHECK(counts[zero + 16]++ == 17 && counts[19] == 0 && sparse[zero + 199]++ == 0);
        CHECK(sum(weights, 3) == 4 && text[zero]++ == 'h' && sizeof text == 3);
    }

    local int first[2], second[2];
    local int *const both[] = {first, second};
    both[zero + 1][1] = 8;
    int grid[3][5], (*row)[5] = grid + 2;
    CHECK(second[1] == 8 && row - grid == 2 && &(*row)[1] - &grid[0][0] == 11 && *row > grid[1]);
    CHECK(1[primes] == 3 && (&primes[5])[zero - 1] == 11 && log != NULL && !(global int *)0);
}
