"""Libraries, each driven by a small program in clients/ that checks it against the host.

A client prints `pass CASE` or `fail CASE` for each of its cases.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from workspace import HERE, SYSTEM_PYTHON, Outcome, Workspace

CLIENTS = HERE / "clients"


def run_client(space: Workspace, *command: str | Path, **variables: str) -> Iterator[Outcome]:
    process = space.run("client", *command, **variables)
    for verdict, case in re.findall(r"^(pass|fail) (\S+)", process.output, re.MULTILINE):
        if space.is_wanted(case):
            yield Outcome(case, verdict, str(process.log))
    if process.status != 0:
        yield process.outcome()


def compile(space: Workspace, source: Path, package: str, *flags: str) -> Path:
    space.need_packages("g++", "ocl-icd-opencl-dev", package)
    version = "-DCL_TARGET_OPENCL_VERSION=120"
    space.prepare("g++", version, "-o", "client", source, *flags, "-lOpenCL")
    return space.folder / "client"


def run_compiled(space: Workspace, source: str, package: str, *flags: str) -> Iterator[Outcome]:
    return run_client(space, compile(space, CLIENTS / source, package, *flags))


def opencv(space: Workspace) -> Iterator[Outcome]:
    space.need_packages("python3-opencv")
    return run_client(
        space,
        SYSTEM_PYTHON,
        CLIENTS / "opencv_filters.py",
        OPENCV_OPENCL_DEVICE=":CPU:",
        OPENCV_OPENCL_RAISE_ERROR="1",
    )


def tinygrad(space: Workspace) -> Iterator[Outcome]:
    space.need_packages("ocl-icd-opencl-dev")
    python = space.python_with("tinygrad", "numpy")
    return run_client(space, python, CLIENTS / "tinygrad_tensors.py", DEV="CL")


def boost_compute(space: Workspace) -> Iterator[Outcome]:
    return run_compiled(space, "boost_compute.cpp", "libboost-dev")


def clfft(space: Workspace) -> Iterator[Outcome]:
    return run_compiled(space, "transforms.cpp", "libclfft-dev", '-DLIBRARY="clfft.h"', "-lclFFT")


def vkfft(space: Workspace) -> Iterator[Outcome]:
    return run_compiled(space, "transforms.cpp", "libvkfft-dev", '-DLIBRARY="vkfft.h"')
