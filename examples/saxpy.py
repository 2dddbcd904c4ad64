"""Computes a * x + y with PyOpenCL, and checks the result.

With several drivers installed, PYOPENCL_CTX=Sandhill chooses this one.
"""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""


def main() -> int:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    saxpy = cl.Kernel(cl.Program(queue.context, SOURCE).build(), "saxpy")
    numbers = np.arange(100_000, dtype=np.float32)
    x, y = (cl.array.to_device(queue, numbers) for _ in range(2))
    saxpy(queue, x.shape, None, np.float32(2), x.data, y.data)
    right = np.count_nonzero(y.get() == 3 * numbers)
    print(f"saxpy on {queue.device.name}: {right} of {len(numbers)} values are right")
    return 0 if right == len(numbers) else 1


if __name__ == "__main__":
    sys.exit(main())
