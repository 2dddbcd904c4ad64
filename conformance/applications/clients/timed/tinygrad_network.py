"""A small convolutional network in tinygrad: inference, and a step of training."""

import numpy as np
import timing
from tinygrad import Device, Tensor, TinyJit, nn

batch = 64 if timing.IS_TIMED else 4
random = np.random.default_rng(1)
pictures = Tensor(random.standard_normal((batch, 1, 28, 28), dtype=np.float32)).realize()
labels = Tensor(random.integers(0, 10, batch, dtype=np.int32)).realize()
first, second, last = nn.Conv2d(1, 16, 3), nn.Conv2d(16, 32, 3), nn.Linear(800, 10)
weights = nn.state.get_parameters([first, second, last])
Tensor.realize(*weights)


def scores(x: Tensor) -> Tensor:
    return last(second(first(x).relu().max_pool2d()).relu().max_pool2d().flatten(1))


@TinyJit
def forward(x: Tensor) -> Tensor:
    return scores(x).softmax().realize()


@TinyJit
def backward(x: Tensor) -> list[Tensor]:
    gradients = scores(x).sparse_categorical_crossentropy(labels).gradient(*weights)
    Tensor.realize(*gradients)
    return gradients


for name, step in {"forward": forward, "backward": backward}.items():
    timing.case(name, lambda step=step: (step(pictures), Device["CL"].synchronize()), warm_up=2)
