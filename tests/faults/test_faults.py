"""Ways a CPU OpenCL driver lets its users down. Needs isolate.py beside it."""

import faulthandler
import os
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
from isolate import (
    Device,
    cache_files,
    case,
    in_fork,
    libc,
    no_growth,
    on_complete,
    output_of,
    rounding,
    same,
    set_status,
    signal_handlers,
    spawn,
    thread_affinities,
)

u32, i32 = np.uint32, np.int32


def noise(shape, below=1 << 32, dtype=u32):
    return np.random.default_rng(11).integers(0, below, shape).astype(dtype)


AFFINE = (
    "kernel void k(global uint *v) { size_t i = get_global_id(0); v[i] = v[i] * 5u + (uint)i; }"
)


def check_affine(d, program=AFFINE):
    v = noise(256)
    want = v * u32(5) + np.arange(256, dtype=u32)
    d.run(program, (256,), (16,), v)
    same(v, want)


# Valid kernels, which must give exact values.


@case
def test_barrier_in_loop():
    d = Device()
    program = d.build("""
    kernel void k(global uint *v, local uint *t, int rounds) {
        size_t l = get_local_id(0), n = get_local_size(0);
        uint mine = v[get_global_id(0)];
        for (int r = 0; r < rounds + (int)get_group_id(0); r++) {
            t[l] = mine;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (size_t s = 1; s < n; s *= 2) {
                uint left = l >= s ? t[l - s] : 0u;
                barrier(CLK_LOCAL_MEM_FENCE);
                t[l] += left;
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            mine = t[l] ^ (uint)r;
        }
        v[get_global_id(0)] = mine;
    }""")
    for n, rounds in ((1, 2), (13, 0), (64, 3)):
        v = noise((4, n))
        want = v.copy()
        for g in range(4):
            for r in range(rounds + g):
                want[g] = np.cumsum(want[g], dtype=u32) ^ u32(r)
        d.run(program, (4 * n,), (n,), v, cl.LocalMemory(4 * n), i32(rounds))
        same(v, want)


@case
def test_barrier_in_conditional():
    plans = np.array([0, 0x3FF, 0x155, 0x2AA, 0x1B4, 0x0E7], u32)
    v, visits, leaders = noise((6, 24)), np.zeros((6, 24), i32), np.zeros(6, i32)
    want = v.copy()
    for g, plan in enumerate(plans):
        for step in range(5):
            if plan >> 2 * step & 1:
                want[g] = want[g] + np.roll(want[g], -1)
            if plan >> 2 * step & 2:
                want[g] = want[g][::-1] ^ u32(step)
            else:
                want[g] *= u32(3)
    Device().run(
        """
    kernel void k(global uint *v, global const uint *plans, global int *visits,
                  global int *leaders, int steps) {
        local uint t[24];
        int l = get_local_id(0), i = get_global_id(0);
        uint x = v[i], plan = plans[get_group_id(0)];
        for (int step = 0; step < steps; step++, plan >>= 2) {
            if (plan & 1) {
                t[l] = x;
                barrier(CLK_LOCAL_MEM_FENCE);
                x += t[(l + 1) % 24];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            if (plan & 2) {
                t[23 - l] = x;
                barrier(CLK_LOCAL_MEM_FENCE);
                x = t[l] ^ step;
                barrier(CLK_LOCAL_MEM_FENCE);
            } else {
                x *= 3;
            }
            atomic_inc(visits + i);
            if (l == 0) atomic_inc(leaders + get_group_id(0));
        }
        v[i] = x;
    }""",
        (144,),
        (24,),
        v,
        plans,
        visits,
        leaders,
        i32(5),
    )
    same(v, want)
    same(visits, np.full((6, 24), 5))
    same(leaders, [5] * 6)


@case
def test_early_return():
    """Whole groups leave before a barrier; single work-items leave after the last one."""
    v, out = noise((8, 16), 5000, i32), np.full((8, 16), -1, i32)
    v[2] //= 100
    v[5, 3] = 1 << 20
    want = out.copy()
    for g in (0, 2, 3, 5, 6):
        row, turns = v[g].copy(), 0
        while row.max() >= 60 and turns < 9:
            row, turns = row // 2, turns + 1
        if row.max() < 60:
            want[g] = np.where(row % 2, want[g], row * 100 + turns)
    Device().run(
        """
    kernel void k(global const int *v, global int *out) {
        local int top;
        if (get_group_id(0) % 3 == 1) return;
        int x = v[get_global_id(0)], turns = 0;
        for (;;) {
            if (get_local_id(0) == 0) top = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_max(&top, x);
            barrier(CLK_LOCAL_MEM_FENCE);
            int seen = top;
            if (seen < 60) break;
            if (turns == 9) return;
            barrier(CLK_LOCAL_MEM_FENCE);
            x /= 2;
            turns++;
        }
        if (x & 1) return;
        out[get_global_id(0)] = x * 100 + turns;
    }""",
        (128,),
        (16,),
        v,
        out,
    )
    same(out, want)


@case
def test_private_array_across_barriers():
    v, out = noise((3, 15, 11)), np.zeros((3, 15, 11), u32)
    want = v.copy()
    lane = np.arange(15)
    for g in range(3):
        for r in range(6):
            shown = want[g, lane, (lane + r) % 11].copy()
            want[g, lane, v[g, :, 0] % 11] += shown[(lane + 4) % 15]
    Device().run(
        """
    kernel void k(global const uint *v, global uint *out, int rounds) {
        local uint board[15];
        int l = get_local_id(1) * 5 + get_local_id(0);
        int base = (get_group_id(0) * 15 + l) * 11;
        uint own[11];
        for (int j = 0; j < 11; j++) own[j] = v[base + j];
        uint *slot = &own[own[0] % 11];
        for (int r = 0; r < rounds; r++) {
            board[l] = own[(l + r) % 11];
            barrier(CLK_LOCAL_MEM_FENCE);
            *slot += board[(l + 4) % 15];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        for (int j = 0; j < 11; j++) out[base + j] = own[j];
    }""",
        (15, 3),
        (5, 3),
        v,
        out,
        i32(6),
    )
    same(out, want)


@case
def test_struct_and_vec3_arguments():
    """Padding is filled with junk, and every work-item changes its own copy."""
    probe = bytearray(b"\xa5" * 64)
    struct.pack_into("<b", probe, 0, -7)
    struct.pack_into("<3f", probe, 16, 2, -3, 40)
    struct.pack_into("<3h", probe, 32, 100, -200, 300)
    struct.pack_into("<qB", probe, 40, -(1 << 41) - 5, 250)
    out = np.zeros((12, 8), np.int64)
    Device().run(
        """
    typedef struct { char tag; float3 dir; short taps[3]; long big; uchar last; } probe;
    typedef struct { float re, im; } pair;
    kernel void k(char c, probe p, uchar3 rgb, pair z, int3 at, short s, global long *out) {
        int i = get_global_id(0);
        p.taps[i % 3] += i;
        p.big -= i;
        out += 8 * i;
        out[0] = c * 1000 + p.tag;
        out[1] = (long)(p.dir.x + 10 * p.dir.y + 100 * p.dir.z);
        out[2] = p.taps[0] + 2 * p.taps[1] + 3 * p.taps[2];
        out[3] = p.big + p.last;
        out[4] = rgb.x + 256 * rgb.y + 65536 * rgb.z;
        out[5] = (long)(z.re * z.im);
        out[6] = at.x - at.y * at.z + s;
        out[7] = sizeof(probe) * 100 + sizeof(int3);
    }""",
        (12,),
        (6,),
        np.int8(-3),
        bytes(probe),
        bytes([1, 200, 33, 99]),
        struct.pack("<2f", 1.5, -8),
        struct.pack("<4i", 9, -4, 6, 777),
        np.int16(-1000),
        out,
    )
    same(
        out,
        [
            [
                -3007,
                3972,
                600 + i * (i % 3 + 1),
                -(1 << 41) + 245 - i,
                1 + 256 * 200 + 65536 * 33,
                -12,
                9 + 24 - 1000,
                6416,
            ]
            for i in range(12)
        ],
    )


@case
def test_switch_and_goto():
    """Fall-through, a default in the middle, and a loop with two ways in."""

    def model(word):
        acc, skip = 1, word & 1
        for turn in range(word >> 29, 9):
            if not skip:
                acc += 17
            skip = False
            op = word >> 3 * turn & 7
            if op == 6:
                break
            if op == 0:
                acc ^= 0x5A
            if op in (0, 1):
                acc *= 3
            elif op == 4:
                continue
            elif op != 5:
                acc += op
            acc = (acc * 2 + 1) & 0xFFFFFFFF
        return acc

    v = noise((5, 20))
    want = [[model(int(w)) for w in row[::-1]] for row in v]
    Device().run(
        """
    kernel void k(global uint *v) {
        local uint t[20];
        uint word = v[get_global_id(0)], acc = 1, turn = word >> 29, op;
        if (word & 1) goto decode;
        for (; turn < 9; turn++) {
            acc += 17;
        decode:
            op = word >> 3 * turn & 7;
            switch (op) {
            case 0: acc ^= 0x5a;
            case 1: acc *= 3; break;
            default: acc += op;
            case 5: break;
            case 4: continue;
            case 6: goto done;
            }
            acc = acc * 2 + 1;
        }
    done:
        t[get_local_id(0)] = acc;
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_id(0)] = t[19 - get_local_id(0)];
    }""",
        (100,),
        (20,),
        v,
    )
    same(v, want)


@case
def test_divergent_lanes():
    """Signed guards, per-item loop bounds, wild addresses in idle lanes, a retry loop."""
    table, out, total = noise(64, 1000, i32), np.full((48, 8), -1, i32), np.zeros(1, i32)
    where = np.array([-(1 << 30) if i % 5 == 2 else i for i in range(48)], i32)
    want, want_total = out.copy(), 0
    for i in range(48):
        g, l = divmod(i, 16)
        if 13 - 3 * g - l >= 0:
            for j in range(0 if l == 0 else l % 3, 8 if g == 1 else l // 2):
                want[i, j] = table[i + j] if where[i] >= 0 else j
            want_total += i
    Device().run(
        """
    kernel void k(global const int *table, global const int *where, global int *out,
                  volatile global int *total, int edge) {
        int l = get_local_id(0), g = get_group_id(0), i = get_global_id(0) - 1000;
        if (edge + -3 * g + -1 * l >= 0) {
            for (int j = l == 0 ? 0 : l % 3; j < (g == 1 ? 8 : l / 2); ++j)
                out[8 * i + j] = where[i] >= 0 ? table[where[i] + j] : j;
            int guess = 0, found;
            while ((found = atomic_cmpxchg(total, guess, guess + i)) != guess) guess = found;
        }
    }""",
        (48,),
        (16,),
        table,
        where,
        out,
        total,
        i32(13),
        offset=(1000,),
    )
    same(out, want)
    same(total, [want_total])


def print_vectors():
    Device().run(
        r"""
    kernel void k(int base) {
        int i = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0)
            printf("%d|%v3hld|%.2v4hlf|%#v2hhx|%v8lu|%-4s|\n", i, (int3)(-1, i, base),
                   (float4)(0.25f, -1.5f, 8.0f, (float)i), (uchar2)(200, 17),
                   (ulong8)(0, 1, 2, 3, 4, 5, 6, 7) + ((ulong)base << 33), "ok");
    }""",
        (12,),
        (4,),
        i32(6),
    )


@case
def test_printf_vectors():
    wide = ",".join(str((6 << 33) + j) for j in range(8))
    want = [f"{i}|-1,{i},6|0.25,-1.50,8.00,{i}.00|0xc8,0x11|{wide}|ok  |" for i in (0, 4, 8)]
    got = sorted(output_of(spawn(print_vectors), "printing").splitlines())
    assert got == want, f"printed {got}"


@case
def test_many_barriers_build_in_time():
    """Forty optional stages in a row: 2**40 paths, but only a page of code."""
    stages = "".join(
        f"""
        if (mask >> {s} & 1) {{
            t[l] = x; barrier(CLK_LOCAL_MEM_FENCE);
            x = x * 3u + t[(l + {s}) & 15]; barrier(CLK_LOCAL_MEM_FENCE);
        }}"""
        for s in range(40)
    )
    mask, v = 0xB5_3C_E1_97_6D, noise((2, 16))
    want = v.copy()
    for s in range(40):
        if mask >> s & 1:
            want = want * u32(3) + np.roll(want, -s, axis=1)
    Device().run(
        "kernel void k(global uint *v, ulong mask) { local uint t[16];"
        "int l = get_local_id(0); uint x = v[get_global_id(0)];"
        + stages
        + "v[get_global_id(0)] = x; }",
        (32,),
        (16,),
        v,
        np.uint64(mask),
    )
    same(v, want)


@case
def test_source_encodings():
    d = Device()
    clean = (
        b"#define MIX(a, b) \\\n    ((a) * 5u + (b))\n/* NOTE */\n"
        b"kernel void k(global uint *v) { // NOTE\n"
        b"    size_t i = get_global_id(0);\n    v[i] = MIX(v[i], (uint)i);\n}\n"
    )
    bom, crlf = b"\xef\xbb\xbf", clean.replace(b"\n", b"\r\n")
    latin = "gr\xf6\xdfe \xb1 5\xb5m caf\xe9".encode("latin-1")
    for name, source in (
        ("clean", clean),
        ("CRLF", crlf),
        ("Latin-1", clean.replace(b"NOTE", latin)),
        ("BOM", bom + clean),
        ("all three", bom + crlf.replace(b"NOTE", latin)),
    ):
        try:
            check_affine(d, source)
        except (cl.Error, UnicodeError):
            raise AssertionError(f"{name} source was rejected") from None


# Extreme or invalid input, which the process must outlive.


@case
def test_deep_parentheses():
    Device().refuses(
        "kernel void k(global int *o) { o[0] = " + "(" * 100_000 + "1" + ")" * 100_000 + "; }"
    )


@case
def test_include_cycle():
    with open("again.h", "w") as f:
        f.write('#include "again.h"\n')
    Device().refuses('#include "again.h"\n' + AFFINE, "-I", os.getcwd())


@case
def test_exponential_macro():
    macros = "#define M0 1\n" + "".join(f"#define M{n + 1} (M{n} ^ M{n})\n" for n in range(48))
    Device().refuses(macros + "kernel void k(global int *o) { o[0] = M48; }")


@case
def test_recursion():
    Device().refuses("""
    int paths(int n) { return n < 2 ? 1 : paths(n - 1) + 2 * paths(n - 2); }
    kernel void k(global int *o) { o[0] = paths(o[1]); }""")


@case
def test_integer_division_faults():
    """The faulting lanes may hold anything; their neighbours must be right."""
    d, low = Device(), -(1 << 31)
    pairs = [(7, 0), (-9, 2), (low, -1), (100, -7), (0, 0), (low, 3), (low, 0), (5, -1)] * 4
    a, b = (np.array(column, i32) for column in zip(*pairs))
    q, r = np.zeros(32, i32), np.zeros(32, i32)
    d.run(
        """
    kernel void k(global const int *a, global const int *b, global int *q, global int *r) {
        size_t i = get_global_id(0);
        q[i] = a[i] / b[i];
        r[i] = a[i] % b[i];
    }""",
        (32,),
        (16,),
        a,
        b,
        q,
        r,
    )
    for i, (x, y) in enumerate(pairs):
        if y and (x, y) != (low, -1):
            whole = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
            same([q[i], r[i]], [whole, x - whole * y])
    d.still_works()


@case
def test_one_mib_private_array():
    """Right values or an OpenCL error."""
    d, picks, out = Device(), noise(64, 1 << 18), np.zeros(64, u32)
    try:
        d.run(
            """
        kernel void k(global const uint *picks, global uint *out) {
            local uint t[64];
            uint big[262144], l = get_local_id(0);
            for (uint j = 0; j < 262144; j++) big[j] = j * 7 + l;
            t[l] = picks[l];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[l] = big[t[63 - l]];
        }""",
            (64,),
            (64,),
            picks,
            out,
        )
    except cl.Error as e:
        print("refused with code", e.code)
        Device().still_works()
    else:
        same(out, picks[::-1] * u32(7) + np.arange(64, dtype=u32))


@case
def test_damaged_binary():
    d = Device()
    good = bytes(d.build(AFFINE).binaries[0])
    check_affine(d, d.load(good))
    garbled = bytearray(good)
    for at in range(len(good) // 2, len(good), 5):
        garbled[at] ^= 0x6B
    for name, bad in (
        ("foreign", b"plain words, and no program at all" * 9),
        ("halved", good[: len(good) // 2]),
        ("12-byte", good[:12]),
        ("garbled", garbled),
    ):
        print("loading the", name, "binary", flush=True)
        try:
            d.load(bad)
        except cl.Error:
            continue
        raise AssertionError(f"the {name} binary was accepted")
    d.still_works()


# Living inside someone else's process.


@case
def test_eight_threads():
    """Each thread builds its own program and feeds its own queue."""
    d, start = Device(), threading.Barrier(8)

    def work(t):
        queue, v = cl.CommandQueue(d.ctx), np.arange(64, dtype=u32)
        want, buffer = v.copy(), d.upload(v)
        start.wait()
        kernel = d.kernel(
            "kernel void k(global uint *v, uint add) { size_t i = get_global_id(0);"
            f"v[i] = v[i] * {2 * t + 3}u + add; }}",
            buffer,
        )
        for n in range(200):
            kernel.set_arg(1, u32(n))
            cl.enqueue_nd_range_kernel(queue, kernel, (64,), (8,))
            want = want * u32(2 * t + 3) + u32(n)
        cl.enqueue_copy(queue, v, buffer)
        same(v, want)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@case
def test_host_state_untouched():
    """The host keeps its handlers and rounding mode; kernels still round to nearest."""
    a, out = np.ones(64, np.float32), np.zeros(64, np.float32)
    speck = np.float32(2.0**-30)
    faulthandler.enable()
    before = signal_handlers()
    rounding("up")
    d = Device()
    d.run(
        "kernel void k(global const float *a, global float *out, float speck) {"
        "size_t i = get_global_id(0); out[i] = a[i] + speck; }",
        (64,),
        (4,),
        a,
        out,
        speck,
    )
    mode, after = rounding(), signal_handlers()
    rounding("nearest")
    faults = [f"{name} handler replaced" for name in before if before[name] != after[name]]
    if mode != "up":
        faults.append(f"host rounding became: {mode}")
    if (out != 1).any():
        faults.append("the kernel used the host's rounding mode")
    assert not faults, "; ".join(faults)


@case
def test_20k_launches_without_growth():
    d = Device()
    buffer = d.upload(np.zeros(16, u32))
    kernel = d.kernel("kernel void k(global uint *v) { v[get_global_id(0)] += 3u; }", buffer)

    def burst(count):
        for _ in range(count // 100):
            for _ in range(100):
                d.launch(kernel, (16,), (16,))
            d.queue.finish()

    no_growth(burst)
    same(d.download(buffer, u32), [66_000] * 16)


@case
def test_events_and_callbacks():
    """Each launch's callback opens the gate of the next; a failed gate still calls back."""
    d = Device()
    buffer = d.upload(np.ones(8, u32))
    kernel = d.kernel(
        "kernel void k(global uint *v, uint n) {"
        "size_t i = get_global_id(0); v[i] = v[i] * 2u + n; }",
        buffer,
    )
    gates, want = [cl.UserEvent(d.ctx) for _ in range(21)], 1
    ended, statuses = threading.Event(), []
    on_complete(gates[20], lambda status: ended.set())
    for n in range(20):
        kernel.set_arg(1, u32(n))
        event = d.launch(kernel, (8,), (8,), wait_for=[gates[n]])
        on_complete(event, lambda status, gate=gates[n + 1]: set_status(gate, 0))
        want = want * 2 + n
    d.queue.flush()
    set_status(gates[0], 0)
    assert ended.wait(8), "the chain of callbacks stalled"
    same(d.download(buffer, u32), [want] * 8)

    ended.clear()
    gate = cl.UserEvent(d.ctx)
    doomed = d.launch(kernel, (8,), (8,), wait_for=[gate])
    on_complete(doomed, lambda status: (statuses.append(status), ended.set()))
    d.queue.flush()
    set_status(gate, -5)
    assert ended.wait(3), "no callback for a terminated command"
    assert statuses[0] < 0, f"a terminated command called back with status {statuses[0]}"


@case
def test_fork():
    """A child with a new context gets right values or an error; the parent carries on."""
    d = Device()
    check_affine(d)
    in_fork(lambda: check_affine(Device()))
    check_affine(d)


def leave_early(how):
    d = Device()
    buffer = d.upload(noise(256))
    kernel = d.kernel(AFFINE, buffer)
    for _ in range(300):
        d.launch(kernel, (256,), (8,))
    d.queue.flush()
    if how == "exit":
        libc.exit(0)


@case
def test_exit_with_work_in_flight():
    for how in ("exit", "return", "exit"):
        output_of(spawn(leave_early, how), f"leaving by {how}", 6)


def affine_once():
    check_affine(Device())


@case
def test_shared_and_damaged_cache():
    """Four processes race to fill one cache; its files are then cut short."""
    for child in [spawn(affine_once) for _ in range(4)]:
        output_of(child, "racing build")
    for path in cache_files():
        os.truncate(path, os.path.getsize(path) // 2)
    output_of(spawn(affine_once), "run on a truncated cache")


@case
def test_cpu_affinity():
    allowed = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(0, allowed)
    d = Device()
    check_affine(d)
    assert all(mask == allowed for mask in thread_affinities()), "a thread left the allowed CPU"
    units = d.dev.max_compute_units
    assert units == 1, f"{units} compute units reported with one CPU allowed"
