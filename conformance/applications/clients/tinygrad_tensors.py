"""Compares tinygrad's tensors on the device with NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad import Device, Tensor

random = np.random.default_rng(1)
a, b = random.standard_normal((2, 64, 64), dtype=np.float32)
pictures = random.standard_normal((2, 3, 16, 16), dtype=np.float32)
weights = random.standard_normal((4, 3, 3, 3), dtype=np.float32)
integers = random.integers(-1000, 1000, 999, dtype=np.int32)
windows = sliding_window_view(pictures, (3, 3), axis=(2, 3))


def gradient():
    x = Tensor(a)
    return (x @ Tensor(b)).relu().sum().gradient(x)[0]


CASES = {
    "elementwise": ((Tensor(a).sin() * Tensor(b).exp()).tanh(), np.tanh(np.sin(a) * np.exp(b))),
    "sum": (Tensor(a).sum(), a.sum()),
    "argmax": (Tensor(a).argmax(1), a.argmax(1)),
    "matmul": (Tensor(a) @ Tensor(b), a @ b),
    "softmax": (Tensor(a).softmax(), np.exp(a) / np.exp(a).sum(1, keepdims=True)),
    "convolution": (
        Tensor(pictures).conv2d(Tensor(weights)),
        np.einsum("ncyxij,ocij->noyx", windows, weights),
    ),
    "pooling": (Tensor(pictures).max_pool2d(3, stride=1), windows.max((4, 5))),
    "cumsum": (Tensor(integers).cumsum(), integers.cumsum()),
    "sort": (Tensor(integers[:32]).sort()[0], np.sort(integers[:32])),
    "gradient": (gradient(), (a @ b > 0) @ b.T),
}
# The references are computed in float, from the same halves.
x, y = a.astype(np.float16), b.astype(np.float16)
wide_x, wide_y = x.astype(np.float32), y.astype(np.float32)
HALF_CASES = {
    "half_arithmetic": (Tensor(x) * Tensor(y) + Tensor(x), wide_x * wide_y + wide_x),
    "half_elementwise": (
        Tensor(x).sin() * Tensor(y).sigmoid(),
        np.sin(wide_x) / (1 + np.exp(-wide_y)),
    ),
    "half_matmul": (Tensor(x) @ Tensor(y), wide_x @ wide_y),
    "half_softmax": (Tensor(x).softmax(), np.exp(wide_x) / np.exp(wide_x).sum(1, keepdims=True)),
    "half_maximum": (Tensor(x).max(1), wide_x.max(1)),
    "half_convolution": (
        Tensor(pictures).half().conv2d(Tensor(weights).half()),
        CASES["convolution"][1],
    ),
}

if Device.DEFAULT != "CL":
    raise SystemExit(f"tinygrad uses {Device.DEFAULT}")
for name, (tensor, wanted) in CASES.items():
    is_right = np.allclose(tensor.numpy(), wanted, rtol=1e-4, atol=1e-4)
    print("pass" if is_right else "fail", name, flush=True)
for name, (tensor, wanted) in HALF_CASES.items():
    got = tensor.numpy()
    is_right = got.dtype == np.float16 and np.allclose(got, wanted, rtol=4e-3, atol=1e-2)
    print("pass" if is_right else "fail", name, flush=True)
