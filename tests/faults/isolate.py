"""Runs each test in a process of its own, and wraps the OpenCL calls they share.

A test marked @case gets a fresh interpreter, an empty working directory and an
empty cache directory. Its failure message starts with FAIL, CRASH, TIME-OUT or
MEMORY. Linux only.
"""

import contextlib
import ctypes
import functools
import importlib.util
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import pyopencl as cl

TIME_LIMIT = 20
RSS_LIMIT = 2 << 30
FINISHED = "finished.mark"
libc = ctypes.CDLL(None)


def rss(pid="self"):
    with open(f"/proc/{pid}/statm") as f:
        return int(f.read().split()[1]) * resource.getpagesize()


def _command(fn, *args):
    return [
        sys.executable,
        "-B",
        os.path.abspath(__file__),
        os.path.abspath(fn.__code__.co_filename),
        fn.__name__,
        *map(str, args),
    ]


def _status(code):
    return signal.Signals(-code).name if code < 0 else f"exit status {code}"


def _watch(child):
    deadline = time.monotonic() + TIME_LIMIT
    # WNOWAIT keeps the id reserved until the whole group has been ended.
    while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if time.monotonic() > deadline:
            return f"TIME-OUT: still running after {TIME_LIMIT} s"
        if rss(child.pid) > RSS_LIMIT:
            return f"MEMORY: grew past {RSS_LIMIT >> 20} MiB"
        time.sleep(0.02)
    return None


def case(fn):
    @functools.wraps(fn)
    def run():
        __tracebackhide__ = True
        with tempfile.TemporaryDirectory() as work, tempfile.TemporaryFile() as log:
            env = dict(
                os.environ,
                PYOPENCL_NO_CACHE="1",
                OPENBLAS_NUM_THREADS="1",
                XDG_CACHE_HOME=os.path.join(work, "cache"),
                TMPDIR=work,
            )
            os.mkdir(env["XDG_CACHE_HOME"])
            child = subprocess.Popen(
                _command(fn),
                cwd=work,
                env=env,
                process_group=0,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            try:
                verdict = _watch(child)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                code = child.wait()
            log.seek(0)
            output = log.read().decode(errors="replace")[-3000:]
            if not verdict and code < 0:
                verdict = f"CRASH: {_status(code)}"
            elif not verdict and code:
                verdict = "FAIL: " + (output.strip().splitlines() or [_status(code)])[-1]
            elif not verdict and not os.path.exists(os.path.join(work, FINISHED)):
                verdict = "CRASH: the process ended before the test did"
        if verdict:
            raise AssertionError(f"{verdict}\n{output}")
        print(output, end="")

    return run


def spawn(fn, *args):
    """Starts a module-level function in a further process; arguments arrive as strings."""
    return subprocess.Popen(
        _command(fn, *args), stdout=subprocess.PIPE, env=dict(os.environ, ISOLATE_NESTED="1")
    )


def output_of(child, what, seconds=15):
    try:
        out = child.communicate(timeout=seconds)[0]
    except subprocess.TimeoutExpired:
        child.kill()
        raise AssertionError(f"{what}: hung for {seconds} s") from None
    assert child.returncode == 0, f"{what}: ended with {_status(child.returncode)}"
    return out.decode()


def in_fork(fn, seconds=6):
    """Runs fn in a forked child, which must finish or get an OpenCL error, then exit."""
    pid = os.fork()
    if pid == 0:
        code = 0
        try:
            fn()
        except cl.Error as e:
            print("the forked child was refused with code", e.code, flush=True)
        except BaseException as e:  # noqa: BLE001 - a forked child must never return
            print(repr(e), file=sys.stderr, flush=True)
            code = 1
        libc.exit(code)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        done, status = os.waitpid(pid, os.WNOHANG)
        if done:
            code = os.waitstatus_to_exitcode(status)
            assert code == 0, f"forked child ended with {_status(code)}"
            return
        time.sleep(0.02)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    raise AssertionError(f"forked child hung for {seconds} s")


def no_growth(burst):
    """Runs 2,000 launches to warm up, then 20,000. A one-off step in memory is not a leak."""

    def settled():
        # Free heap left over from the build would otherwise soak up a leak unseen.
        if hasattr(libc, "malloc_trim"):
            libc.malloc_trim(0)
        return rss()

    burst(2000)
    sizes, began = [settled()], time.monotonic()
    for _ in range(10):
        burst(2000)
        sizes.append(settled())
    total, steady = sizes[-1] - sizes[0], np.median(np.diff(sizes)) / 2000
    print(f"{(time.monotonic() - began) * 50:.1f} us a launch, {total >> 10} KiB growth")
    assert steady < 16 and total < 4 << 20, (
        f"resident memory grew by {total >> 10} KiB, typically {steady:.0f} bytes a launch"
    )


def same(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"
    bad = np.flatnonzero(got != want)
    assert not bad.size, (
        f"{bad.size} of {got.size} values wrong; at {bad[0]}: "
        f"{got.flat[bad[0]]}, expected {want.flat[bad[0]]}"
    )


class Device:
    """A context and an in-order queue on the first device of the first platform."""

    def __init__(self):
        self.dev = cl.get_platforms()[0].get_devices()[0]
        self.ctx = cl.Context([self.dev])
        self.queue = cl.CommandQueue(self.ctx)

    def build(self, source, *options):
        return cl.Program(self.ctx, source).build(["-cl-std=CL1.2", *options])

    def load(self, binary):
        return cl.Program(self.ctx, [self.dev], [bytes(binary)]).build()

    def upload(self, array):
        return cl.Buffer(
            self.ctx, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=array
        )

    def download(self, buffer, dtype):
        out = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self.queue, out, buffer)
        return out

    def kernel(self, program, *args, name="k"):
        if isinstance(program, (str, bytes)):
            program = self.build(program)
        kernel = cl.Kernel(program, name)
        for i, arg in enumerate(args):
            kernel.set_arg(i, arg)
        return kernel

    def launch(self, kernel, size, local=None, **more):
        return cl.enqueue_nd_range_kernel(self.queue, kernel, size, local, **more)

    def run(self, program, size, local, *args, name="k", offset=None):
        """Arrays become buffers and are updated in place; the rest is passed by value."""
        sent = [self.upload(a) if isinstance(a, np.ndarray) else a for a in args]
        kernel = self.kernel(program, *sent, name=name)
        self.launch(kernel, size, local, global_work_offset=offset).wait()
        for arg, buffer in zip(args, sent):
            if isinstance(arg, np.ndarray):
                cl.enqueue_copy(self.queue, arg, buffer)

    def still_works(self):
        out = np.zeros(4, np.int32)
        self.run("kernel void k(global int *o) { o[get_global_id(0)] = 9; }", (4,), None, out)
        same(out, [9] * 4)

    def refuses(self, source, *options):
        """The build must fail with a log, and leave the context usable."""
        program = cl._cl._Program(self.ctx, source)
        try:
            program._build(" ".join(["-cl-std=CL1.2", *options]).encode(), [self.dev])
        except cl.Error as e:
            assert e.code == cl.status_code.BUILD_PROGRAM_FAILURE, f"error code {e.code}"
        else:
            raise AssertionError("the build succeeded")
        log = program.get_build_info(self.dev, cl.program_build_info.LOG)
        assert log.strip(), "the build log is empty"
        self.still_works()


_callbacks = []


def on_complete(event, fn):
    """Calls fn(status) from the driver's own callback, with no relay thread between."""
    kind = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    _callbacks.append(kind(lambda _event, status, _data: fn(status)))
    code = ctypes.CDLL(cl._cl.__file__).clSetEventCallback(
        ctypes.c_void_p(event.int_ptr), 0, _callbacks[-1], None
    )
    assert code == 0, f"clSetEventCallback returned {code}"


def set_status(user_event, status):
    """clSetUserEventStatus with the interpreter lock released, so callbacks can run."""
    code = ctypes.CDLL(cl._cl.__file__).clSetUserEventStatus(
        ctypes.c_void_p(user_event.int_ptr), status
    )
    assert code == 0, f"clSetUserEventStatus returned {code}"


def signal_handlers():
    found = {}
    for name in ("SIGFPE", "SIGSEGV", "SIGBUS", "SIGILL", "SIGINT"):
        action = (ctypes.c_size_t * 32)()
        assert libc.sigaction(int(signal.Signals[name]), None, action) == 0
        found[name] = action[0]
    return found


def rounding(mode=None):
    """Sets the host rounding mode if one is named, and returns the mode in force."""
    libm = ctypes.CDLL("libm.so.6")
    up, down = {"x86_64": (0x800, 0x400), "aarch64": (0x400000, 0x800000)}[os.uname().machine]
    if mode:
        assert libm.fesetround({"nearest": 0, "up": up, "down": down}[mode]) == 0
    one, speck, smallest = map(float.fromhex, ("1", "0x1p-80", "0x1p-1074"))
    if (smallest * one).hex() != smallest.hex():
        return "subnormals flushed"
    seen = "up" if one + speck > one else "down" if one - speck < one else "nearest"
    flag = {0: "nearest", up: "up", down: "down"}.get(libm.fegetround())
    return seen if seen == flag else f"{seen} in arithmetic, {flag} by fegetround"


def cache_files():
    return [
        os.path.join(folder, name)
        for folder, _, names in os.walk(os.environ["XDG_CACHE_HOME"])
        for name in names
    ]


def thread_affinities():
    masks = []
    for task in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            masks.append(os.sched_getaffinity(int(task)))
    return masks


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore", cl.CompilerWarning)
    spec = importlib.util.spec_from_file_location("cases", sys.argv[1])
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    target = getattr(module, sys.argv[2])
    getattr(target, "__wrapped__", target)(*sys.argv[3:])
    if "ISOLATE_NESTED" not in os.environ:
        open(FINISHED, "w").close()
