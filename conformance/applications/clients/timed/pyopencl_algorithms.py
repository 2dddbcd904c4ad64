"""PyOpenCL's array arithmetic and its generated algorithms."""

from collections.abc import Callable

import numpy as np
import pyopencl as cl
import timing
from pyopencl import algorithm, array, clmath, clrandom, scan

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
count = 1 << 21 if timing.IS_TIMED else 1 << 12
random = np.random.default_rng(1)
x, y = (array.to_device(queue, random.random(count, dtype=np.float32)) for _ in range(2))
keys = array.to_device(queue, random.integers(0, 1 << 16, count, dtype=np.int32))
some_keys, sums, noise = keys[: count // 8], array.empty_like(keys), array.empty_like(x)
prefix_sums = scan.InclusiveScanKernel(context, np.int32, "a+b", neutral="0")
sort = algorithm.RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
philox = clrandom.PhiloxGenerator(context, seed=1)
threefry = clrandom.ThreefryGenerator(context, seed=1)

CASES: dict[str, Callable[[], object]] = {
    "arithmetic": lambda: 2 * x + y,
    "functions": lambda: clmath.exp(clmath.sin(x)),
    "sum": lambda: array.sum(x),
    "dot": lambda: array.dot(x, y),
    "scan": lambda: prefix_sums(keys, sums),
    "sort": lambda: sort(some_keys, key_bits=16, queue=queue),
    "uniform": lambda: philox.fill_uniform(noise),
    "normal": lambda: threefry.fill_normal(noise),
}
for name, enqueue in CASES.items():
    timing.case(name, lambda enqueue=enqueue: (enqueue(), queue.finish()))
