"""The functions of opencv_filters.py on a UMat. OPENCV_OPENCL_DEVICE=disabled times native code."""

import os

import cv2
import timing
from opencv_filters import cases

if not cv2.ocl.useOpenCL() and os.environ["OPENCV_OPENCL_DEVICE"] != "disabled":
    raise SystemExit("OpenCV does not use OpenCL")
for name, (data, function, _) in cases(4 if timing.IS_TIMED else 1).items():
    # PoCL 7.1 never finishes it.
    if name == "gemm":
        continue
    picture = cv2.UMat(data)
    timing.case(name, lambda f=function, x=picture: (f(x), cv2.ocl.finish()))
