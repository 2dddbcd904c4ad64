"""Gives OpenCV's functions a UMat, which runs on the device, and an array, which does not."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np


def cases(scale: int) -> dict[str, tuple[Any, Callable[[Any], Any], float]]:
    """The input, the function, and the largest mean difference."""
    width, height = 320 * scale, 240 * scale
    random = np.random.default_rng(1)
    colour = cv2.GaussianBlur(
        random.integers(0, 256, (height, width, 3), dtype=np.uint8), (5, 5), 0
    )
    grey = cv2.equalizeHist(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))
    real = random.random((128 * scale, 128 * scale), dtype=np.float32)
    rotation = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 1.1)
    square = np.ones((5, 5), np.uint8)
    return {
        "add": (colour, lambda x: cv2.add(x, x), 0),
        "transpose": (colour, cv2.transpose, 0),
        "threshold": (grey, lambda x: cv2.threshold(x, 99, 255, cv2.THRESH_BINARY)[1], 0),
        "hsv": (colour, lambda x: cv2.cvtColor(x, cv2.COLOR_BGR2HSV), 0.01),
        "gaussian": (colour, lambda x: cv2.GaussianBlur(x, (7, 7), 1.5), 0.5),
        "box": (grey, lambda x: cv2.blur(x, (5, 5)), 0.5),
        "median": (grey, lambda x: cv2.medianBlur(x, 5), 0),
        "bilateral": (grey, lambda x: cv2.bilateralFilter(x, 5, 30, 3), 0.5),
        "sobel": (grey, lambda x: cv2.Sobel(x, cv2.CV_32F, 1, 0), 0),
        "erode": (grey, lambda x: cv2.erode(x, square), 0),
        "canny": (grey, lambda x: cv2.Canny(x, 200, 400), 0.5),
        "resize": (colour, lambda x: cv2.resize(x, (500 * scale, 300 * scale)), 0.5),
        "warp": (colour, lambda x: cv2.warpAffine(x, rotation, (width, height)), 0.5),
        "pyramid": (colour, cv2.pyrDown, 0.5),
        "equalize": (grey // 2, cv2.equalizeHist, 0),
        "integral": (grey, cv2.integral, 0),
        "sum": (colour, cv2.sumElems, 0),
        "extremes": (real, lambda x: cv2.minMaxLoc(x)[:2], 0),
        "exp": (real, cv2.exp, 1e-6),
        "gemm": (real, lambda x: cv2.gemm(x, x, 1, x, 1), 1e-4),
        "dft": (real, lambda x: cv2.dft(x, flags=cv2.DFT_COMPLEX_OUTPUT), 1e-3),
        "harris": (real, lambda x: cv2.cornerHarris(x, 3, 3, 0.04), 1e-6),
    }


if __name__ == "__main__":
    if not cv2.ocl.useOpenCL():
        raise SystemExit("OpenCV does not use OpenCL")
    for name, (data, function, tolerance) in cases(1).items():
        found = function(cv2.UMat(data))
        found = found.get() if isinstance(found, cv2.UMat) else found
        difference = np.abs(np.float64(found) - np.float64(function(data))).mean()
        print("pass" if difference <= tolerance else "fail", name, difference, flush=True)
