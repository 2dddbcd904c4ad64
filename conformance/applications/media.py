"""ffmpeg and darktable, whose pictures on the device are compared with their own software's."""

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from workspace import Outcome, Process, Workspace

# The pixel format, the filter on the device, its software twin, and the largest mean difference.
FFMPEG_FILTERS = {
    "transpose-nv12": ("nv12", "transpose_opencl", "transpose", 0.0),
    "transpose-yuv420p": ("yuv420p", "transpose_opencl", "transpose", 0.0),
    "transpose-gray16": ("gray16le", "transpose_opencl", "transpose", 0.0),
    "transpose-rgba": ("rgba", "transpose_opencl", "transpose", 0.0),
    "transpose-bgra": ("bgra", "transpose_opencl", "transpose", 0.0),
    "transpose-argb": ("argb", "transpose_opencl", "transpose", 0.0),
    "transpose-abgr": ("abgr", "transpose_opencl", "transpose", 0.0),
    "erosion": ("yuv420p", "erosion_opencl", "erosion", 0.0),
    "dilation": ("yuv420p", "dilation_opencl", "dilation", 0.0),
    "avgblur": ("yuv420p", "avgblur_opencl=3", "avgblur=3", 1.0),
    "sobel": ("gray", "sobel_opencl", "sobel", 1.0),
    "unsharp": ("yuv420p", "unsharp_opencl", "unsharp", 1.0),
}
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
DEVICE = ["-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o"]
PICTURE = ["-f", "lavfi", "-i", "testsrc2=size=320x240:rate=3:duration=1"]

# The version of each module's parameters, and their values.
DARKTABLE_MODULES = {
    "sharpen": (1, struct.pack("3f", 2, 1, 0.5)),
    "velvia": (2, struct.pack("2f", 25, 1)),
    "nlmeans": (2, struct.pack("4f", 2, 50, 0.5, 1)),
    "bilat": (3, struct.pack("i4f", 1, 0.5, 0.5, 0.25, 0.5)),
}
# The module, the input and output colour profiles, and the scaling.
DARKTABLE_STEPS = 4
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4"
    darktable:history_end="1" darktable:iop_order_version="2">
<darktable:history><rdf:Seq>
<rdf:li darktable:num="0" darktable:operation="{module}" darktable:enabled="1"
    darktable:modversion="{version}" darktable:params="{hex}" darktable:multi_priority="0"/>
</rdf:Seq></darktable:history>
</rdf:Description></rdf:RDF></x:xmpmeta>
"""


def compare(process: Process, found: Path, wanted: Path, tolerance: float) -> Outcome:
    """Passes if the files' bytes differ by no more than `tolerance` on average."""
    if process.status != 0:
        return process.outcome()
    ours, theirs = found.read_bytes(), wanted.read_bytes()
    difference = math.inf
    if ours and len(ours) == len(theirs):
        difference = sum(abs(a - b) for a, b in zip(ours, theirs, strict=True)) / len(ours)
    verdict = "pass" if difference <= tolerance else "fail"
    return Outcome(process.case, verdict, f"mean difference {difference:.3f}; {process.log}")


def ffmpeg(space: Workspace) -> Iterator[Outcome]:
    space.need_packages("ffmpeg")
    start = [*FFMPEG, *PICTURE, "-f", "rawvideo"]
    found, wanted = space.home / "device.raw", space.home / "software.raw"
    for case in space.chosen(FFMPEG_FILTERS):
        pixels, on_device, in_software, tolerance = FFMPEG_FILTERS[case]
        form = f"format={pixels}"
        space.prepare(*start, "-vf", f"{form},{in_software},{form}", wanted)
        filters = f"{form},hwupload,{on_device},hwdownload,{form}"
        process = space.run(case, *start, *DEVICE, "-vf", filters, found)
        yield compare(process, found, wanted, tolerance)


class Darktable:
    """Makes the commands that export one picture, which ffmpeg draws."""

    def __init__(self, space: Workspace, picture: str) -> None:
        space.need_packages("darktable", "clinfo", "ffmpeg")
        self.source = space.home / "picture.pfm"
        space.prepare(*FFMPEG, "-f", "lavfi", "-i", picture, "-frames", "1", self.source)
        # darktable leaves a CPU device unused, unless the settings under its name say otherwise.
        device = space.run("device", "clinfo", "--list").output.partition("Device #0:")[2]
        name = re.sub(r"[^a-z0-9]", "", device.partition("\n")[0].lower())
        enable = f"cldevice_v4_{name}=0 250 0 16 16 128 0 0 0.001 0.0"
        self.on_device = ["-d", "opencl", "-d", "perf", "--conf", "opencl=true", "--conf", enable]

    def command(self, module: str, result: Path, width: int) -> list[str | Path]:
        version, parameters = DARKTABLE_MODULES[module]
        edits = self.source.with_name(f"{module}.xmp")
        edits.write_text(SIDECAR.format(module=module, version=version, hex=parameters.hex()))
        return ["darktable-cli", self.source, edits, result, "--width", str(width), "--core"]


def darktable(space: Workspace) -> Iterator[Outcome]:
    exporter = Darktable(space, PICTURE[-1])

    def export(module: str, case: str, *settings: str) -> tuple[Process, Path]:
        picture, pixels = space.home / f"{case}.ppm", space.home / f"{case}.raw"
        process = space.run(case, *exporter.command(module, picture, 200), *settings)
        if process.status == 0:
            space.prepare(*FFMPEG, "-i", picture, "-pix_fmt", "rgb24", "-f", "rawvideo", pixels)
        return process, pixels

    for case in space.chosen(DARKTABLE_MODULES):
        _, wanted = export(case, f"{case}-software", "--disable-opencl")
        process, found = export(case, case, *exporter.on_device)
        # It falls back on software in silence, which would give the right picture too.
        places = re.findall(r"processed `.*' on (\w+)", process.output)
        if places == ["GPU"] * DARKTABLE_STEPS:
            yield compare(process, found, wanted, 0.5)
        else:
            yield process.outcome(is_right=False)
