#!/usr/bin/env python3
"""Installs real applications, runs them unmodified, and checks their results.

They use the first device that the loader finds:

    scripts/run.sh conformance/applications/run.py [APPLICATION | APPLICATION/PATTERN]...

The exit status is 0 if every case passes, skips itself, or fails as expectations.toml says.
"""

import argparse
import subprocess
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import libraries
import media
import suites
import tools
from workspace import HERE, ROOT, Outcome, Workspace

APPLICATIONS: dict[str, Callable[[Workspace], Iterator[Outcome]]] = {
    "clinfo": tools.clinfo,
    "clpeak": tools.clpeak,
    "piglit": suites.piglit,
    "pyopencl": suites.pyopencl,
    "clblast": suites.clblast,
    "hashcat": tools.hashcat,
    "opencv": libraries.opencv,
    "ffmpeg": media.ffmpeg,
    "darktable": media.darktable,
    "tinygrad": libraries.tinygrad,
    "boost": libraries.boost_compute,
    "clfft": libraries.clfft,
    "vkfft": libraries.vkfft,
}
QUICK = [
    "clinfo",
    "piglit/api@*",
    "piglit/custom@*",
    "piglit/program@build@*",
    "pyopencl/test_wrapper.py::*",
    "piglit/program@execute@atomic_add*",
    "piglit/program@execute@image*",
    "pyopencl/test_enqueue_copy.py::*",
    "clblast/xaxpy",
    "clblast/xdot",
    "clblast/xgemv",
]
ACCEPTED = ("pass", "skip", "expected failure", "excluded")


def select(requests: list[str]) -> dict[str, list[str]]:
    """The applications that are asked for, each with the patterns of its chosen cases."""
    chosen: dict[str, list[str]] = {}
    for request in requests:
        name, _, pattern = request.partition("/")
        if name not in APPLICATIONS:
            sys.exit(f"there is no application {name}; choose from {', '.join(APPLICATIONS)}")
        chosen.setdefault(name, []).append(pattern or "*")
    return chosen


def judge(outcome: Outcome, expected_failures: dict[str, str]) -> str:
    """A crash is never expected, and an expectation that no longer holds must go."""
    if outcome.case not in expected_failures:
        return outcome.verdict
    verdicts = {"fail": "expected failure", "pass": "unexpected pass"}
    return verdicts.get(outcome.verdict, outcome.verdict)


def outcomes(name: str, space: Workspace) -> Iterator[Outcome]:
    try:
        yield from APPLICATIONS[name](space)
        yield from space.exclusions()
    except (OSError, subprocess.SubprocessError) as error:
        yield Outcome("", "not run", f"{error} (see {space.folder})")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(APPLICATIONS)}")
    parser.add_argument("--quick", action="store_true", help="a part that takes about a minute")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for one process")
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "applications")
    parser.add_argument("--verbose", action="store_true", help="show every case")
    options = parser.parse_intermixed_args()
    requests = options.cases + (QUICK if options.quick else [])
    expectations = tomllib.loads((HERE / "expectations.toml").read_text())

    failures = 0
    for name, patterns in select(requests or list(APPLICATIONS)).items():
        failing, excluded = (expectations.get(name, {}).get(k, {}) for k in ("failing", "excluded"))
        space = Workspace(options.work.resolve() / name, patterns, excluded, options.timeout)
        counts, began = Counter[str](), time.monotonic()
        for outcome in outcomes(name, space):
            verdict = judge(outcome, failing)
            counts[verdict] += 1
            failures += verdict not in ACCEPTED
            if options.verbose or verdict not in ACCEPTED:
                print(f"  {verdict:8} {name}/{outcome.case}: {outcome.detail}", flush=True)
        failures += not counts
        summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        seconds = time.monotonic() - began
        print(f"{name}: {summary or 'no case matches'} in {seconds:.0f} s", flush=True)
    print(f"{failures} unexpected results")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
