#!/usr/bin/env python3
"""Times one application on the first device that the loader finds, and prints JSON, in seconds.

`cold` is from a process's start to its first results, with empty caches; `warm` is the same with the
caches that the cold run left; `steady` has each case's time once it is running. The benchmark's
section `applications` runs this for every driver.
"""

import argparse
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import libraries
import media
import tools
from workspace import ROOT, SYSTEM_PYTHON, Workspace

TIMED = libraries.CLIENTS / "timed"
Command = list[str | Path]


@dataclass
class Times:
    cold: float
    warm: float
    steady: dict[str, float]


def output(space: Workspace, case: str, *command: str | Path, **variables: str) -> str:
    process = space.run(case, *command, **variables)
    if process.status != 0:
        sys.exit(f"{case} has failed; see {process.log}")
    return process.output


def starts(space: Workspace, *commands: Command, **variables: str) -> tuple[float, float]:
    """How long the commands take in all, the first time and the second."""

    def duration() -> float:
        began = time.perf_counter()
        for command in commands:
            output(space, "start", *command, **variables)
        return time.perf_counter() - began

    return duration(), duration()


def client(space: Workspace, *command: str | Path, **variables: str) -> Times:
    """A client runs each of its cases once on small data, or times those that it is given."""
    cold, warm = starts(space, list(command), **variables)
    text = output(space, "steady", *command, *space.patterns, **variables)
    found = re.findall(r"^time (\S+) (\S+)$", text, re.MULTILINE)
    return Times(cold, warm, {case: float(seconds) for case, seconds in found})


def compiled(source: str, package: str, *flags: str) -> Callable[[Workspace], Times]:
    return lambda space: client(space, libraries.compile(space, TIMED / source, package, *flags))


def pyopencl(space: Workspace) -> Times:
    return client(space, space.python_with("pyopencl", "mako"), TIMED / "pyopencl_algorithms.py")


def opencv(space: Workspace) -> Times:
    space.need_packages("python3-opencv")
    device = os.environ.get("OPENCV_OPENCL_DEVICE", ":CPU:")
    variables = {"OPENCV_OPENCL_DEVICE": device, "PYTHONPATH": str(libraries.CLIENTS)}
    return client(space, SYSTEM_PYTHON, TIMED / "opencv_frames.py", **variables)


def tinygrad(space: Workspace) -> Times:
    python = space.python_with("tinygrad", "numpy")
    return client(space, python, TIMED / "tinygrad_network.py", DEV="CL")


def hashcat(space: Workspace) -> Times:
    space.need_packages("hashcat")
    common: Command = ["hashcat", "-D1", "--quiet", "--force", "-O"]
    crack: Command = ["-m0", "-a3", "--potfile-disable", "-n1", "-u8", tools.MD5_OF_ABCD, "?lbcd"]
    times = Times(*starts(space, common + crack), {})
    modes = {"md5": 0} | tools.HASHCAT_MODES
    for case in space.chosen(name for name in modes if name != "ntlm"):
        text = output(space, case, *common, "--benchmark", "--machine-readable", f"-m{modes[case]}")
        times.steady[case] = 1 / float(text.strip().rpartition(":")[2])
    return times


def ffmpeg(space: Workspace) -> Times:
    """A case is the upload of one frame, a filter, and the download."""
    space.need_packages("ffmpeg")
    filters = {
        "transpose": ("rgba", "transpose_opencl"),
        "erosion": ("yuv420p", "erosion_opencl"),
        "avgblur": ("yuv420p", "avgblur_opencl=3"),
        "sobel": ("gray", "sobel_opencl"),
        "unsharp": ("yuv420p", "unsharp_opencl"),
        "convolution": ("nv12", "convolution_opencl=0 -1 0 -1 5 -1 0 -1 0"),
        "colorkey": ("rgba", "colorkey_opencl=green:0.3:0.1"),
        "nlmeans": ("yuv420p", "nlmeans_opencl=r=5"),
    }

    def command(case: str, size: str, frames: int) -> Command:
        pixels, on_device = filters[case]
        source = f"testsrc2=size={size}:duration=0.04,format={pixels},loop={frames}:1"
        steps = f"bench=start,hwupload,{on_device},hwdownload,format={pixels},bench=stop"
        arguments = ["-f", "lavfi", "-i", source, *media.DEVICE, "-vf", steps, "-f", "null", "-"]
        return ["ffmpeg", *arguments]

    times = Times(*starts(space, *(command(case, "320x240", 0) for case in filters)), {})
    for case in space.chosen(filters):
        text = output(space, case, *command(case, "1280x720", 24 if case == "nlmeans" else 120))
        frames = [float(seconds) for seconds in re.findall(r"\] t:(\S+)", text)]
        times.steady[case] = statistics.median(frames[len(frames) // 2 :])
    return times


def darktable(space: Workspace) -> Times:
    """A case is the pixel pipeline of one export, with any compilation that it waits for."""
    exporter = media.Darktable(space, "testsrc2=size=1200x800")

    def command(case: str, width: int) -> Command:
        return [*exporter.command(case, space.home / "export.ppm", width), *exporter.on_device]

    times = Times(*starts(space, command("sharpen", 200)), {})
    for case in space.chosen(media.DARKTABLE_MODULES):
        # The first export lets a driver fill its cache.
        text = [output(space, case, *command(case, 1200)) for _ in range(2)][1]
        if set(re.findall(r"processed `.*' on (\w+)", text)) != {"GPU"}:
            sys.exit(f"{case} has not run on the device")
        times.steady[case] = float(re.findall(r"pipeline processing took (\S+) secs", text)[-1])
    return times


def existing_build(variable: str) -> Path:
    if variable not in os.environ:
        sys.exit(f"set {variable} to the folder of a build")
    return Path(os.environ[variable]).resolve()


def shoc(space: Workspace) -> Times:
    """A case is the time for one unit of the rate that a program reports, in its best pass."""
    folder = existing_build("SHOC_BUILD") / "src/opencl"
    programs = {
        "FFT": ("-s 2 -n 30", "SP-FFT DP-FFT"),
        "GEMM": ("-s 2 -n 8", "SGEMM-N DGEMM-T"),
        "Sort": ("-s 2 -n 8", "Sort-Rate"),
        "Reduction": ("-s 2 -n 4 --iterations 100", "Reduction"),
        "BFS": ("-s 3 -n 20", "BFS_teps"),
        "S3D": ("-s 2 -n 1", "S3D-SP S3D-DP"),
        "Scan": ("-s 2 -n 4 --iterations 40", "Scan"),
        "MD5Hash": ("-s 1 -n 6", "MD5Hash"),
        "Spmv": ("-s 2 -n 4 --iterations 20", "CSR-Scalar-SP CSR-Vector-SP ELLPACKR-SP"),
        "Stencil2D": ("-s 1 -n 5 --num-iters 100", "SP_Sten2D"),
    }
    paths = {name: next(folder.glob(f"*/*/{name}")) for name in programs}
    # The other programs spend most of a first pass on the host.
    first: list[Command] = [[paths[name], "-s", "1", "-n", "1"] for name in ("FFT", "Sort", "BFS")]
    times = Times(*starts(space, *first), {})
    for name in space.chosen(programs):
        options, cases = programs[name]
        text = output(space, name, paths[name], *options.split())
        for row in (line.split("\t") for line in text.splitlines()):
            if row[0] in cases.split():
                times.steady[row[0]] = 1 / float(row[7])
    return times


def rodinia(space: Workspace) -> Times:
    """A case is the kernel time that a program reports, with any compilation that it waits for."""
    folder = existing_build("RODINIA_BUILD") / "opencl"
    programs = {
        "backprop": ("-n {}", 1024, 2097152),
        "gaussian": ("-s {}", 32, 1024),
        "hybridsort": ("r", 0, 0),
        "lavaMD": ("-boxes1d {}", 2, 12),
        "lud": ("-s {}", 64, 2048),
        "nw": ("{} 10 nw.cl", 64, 6144),
        "particlefilter/OCL_particlefilter_double": ("-x 128 -y 128 -z 10 -np {}", 1000, 30000),
        "pathfinder": ("-c {} -r 100 -h 20", 1000, 100000),
        "srad": ("-n {} -l 0.5 -s 502 458", 1, 200),
        "streamcluster": ("10 20 64 {0} {0} 1000 none out.txt 1 -d 0", 256, 8192),
    }

    def command(name: str, is_large: bool) -> Command:
        options, *sizes = programs[name]
        home, _, program = name.partition("/")
        arguments = options.format(sizes[is_large]).split()
        return ["env", "--chdir", folder / home, f"./{program or home}.out", *arguments]

    times = Times(*starts(space, *(command(name, False) for name in programs)), {})
    for name in space.chosen(programs):
        case = name.partition("/")[0]
        texts = [output(space, case, *command(name, True)) for _ in range(2)]
        times.steady[case] = min(float(re.findall(r"Exec: (\S+)", it)[-1]) for it in texts) / 1000
    return times


APPLICATIONS: dict[str, Callable[[Workspace], Times]] = {
    "hashcat": hashcat,
    "clblast": compiled("clblast.cpp", "libclblast-dev", "-lclblast"),
    "pyopencl": pyopencl,
    "opencv": opencv,
    "ffmpeg": ffmpeg,
    "darktable": darktable,
    "tinygrad": tinygrad,
    "clfft": compiled("transforms.cpp", "libclfft-dev", '-DLIBRARY="../clfft.h"', "-lclFFT"),
    "vkfft": compiled("transforms.cpp", "libvkfft-dev", '-DLIBRARY="../vkfft.h"'),
    "shoc": shoc,
    "rodinia": rodinia,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("application", choices=APPLICATIONS)
    parser.add_argument("cases", nargs="*", default=["*"], help="patterns; default: all")
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "applications")
    options = parser.parse_args()
    space = Workspace(options.work.resolve() / options.application, options.cases, {}, 300)
    print(json.dumps(asdict(APPLICATIONS[options.application](space))))


if __name__ == "__main__":
    main()
