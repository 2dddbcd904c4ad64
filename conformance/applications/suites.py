"""Projects that bring tests of their own: piglit, PyOpenCL and CLBlast."""

import bz2
import json
import re
from collections.abc import Iterator
from pathlib import Path

from workspace import Outcome, Workspace

PYOPENCL_VERSION = "2026.1.5"
PYTEST_VERDICTS = {"PASSED": "pass", "XPASS": "pass", "SKIPPED": "skip", "XFAIL": "skip"}
CLBLAST_REPORT = (
    r"Starting tests for the \S*'(\w+)'(.*?)(\d+) test\(s\) passed.*?(\d+) test\(s\) failed"
)


def piglit(space: Workspace) -> Iterator[Outcome]:
    space.need_packages("piglit")
    listing = space.run("list", "piglit", "print-cmd", "--format", "{name}", "cl")
    cases = space.chosen(listing.output.splitlines())
    if not cases:
        return
    (space.folder / "cases").write_text("\n".join(cases))
    options = ["--no-concurrency", "--timeout", "120", "--overwrite", "--test-list", "cases"]
    process = space.run("run", "piglit", "run", *options, "cl", "results")
    if process.status != 0:
        yield process.outcome()
        return
    results = space.folder / "results/results.json.bz2"
    for case, test in json.loads(bz2.decompress(results.read_bytes()))["tests"].items():
        yield Outcome(case, test["result"], test["command"])


def pyopencl(space: Workspace) -> Iterator[Outcome]:
    requirement = f"pyopencl=={PYOPENCL_VERSION}"
    python = space.python_with(requirement, "pytest", "mako")
    source = space.folder / f"pyopencl-{PYOPENCL_VERSION}"
    if not source.exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary", "pyopencl", requirement]
        space.prepare(python, "-m", "pip", *download)
        space.prepare("tar", "-xf", f"{source}.tar.gz", f"{source.name}/test")
    tests = source / "test"
    files = sorted(tests.glob("test_*.py"))
    functions = space.chosen(
        f"{file.name}::{name}"
        for file in files
        for name in re.findall(r"^(?:def )?(test_\w+)", file.read_text(), re.MULTILINE)
    )
    # A process for each file keeps a crash from hiding the other files' results.
    for file in files:
        chosen = [tests / name for name in functions if name.startswith(f"{file.name}::")]
        if not chosen:
            continue
        pytest: list[str | Path] = [python, "-m", "pytest", "--verbose", "--durations=5", *chosen]
        process = space.run(file.stem, *pytest, PYOPENCL_TEST="0")
        line = r"^\S*?(test_\w+\.py::\w+).* (PASSED|XPASS|SKIPPED|XFAIL|FAILED|ERROR)\b"
        for case, word in re.findall(line, process.output, re.MULTILINE):
            yield Outcome(case, PYTEST_VERDICTS.get(word, "fail"), str(process.log))
        if process.status not in (0, 1):
            yield process.outcome()


def clblast(space: Workspace) -> Iterator[Outcome]:
    """Each program compares one routine with a host BLAS, in each precision of the device."""
    space.need_packages("clblast-tests")
    prefix = "clblast_test_"
    programs = sorted(Path("/usr/bin").glob(f"{prefix}x*"))
    for case in space.chosen(program.name.removeprefix(prefix) for program in programs):
        process = space.run(case, prefix + case, "-q")
        reports = re.findall(CLBLAST_REPORT, process.output, re.DOTALL)
        for routine, report, passed, failed in reports:
            # A kernel that does not build only counts as skipped, and shows as a backslash.
            has_build_error = re.search(r"^ .*\\(?!.*->)", report, re.MULTILINE)
            is_right = int(passed) > 0 and int(failed) == 0 and not has_build_error
            yield Outcome(f"{case}::{routine}", "pass" if is_right else "fail", str(process.log))
        if not reports or process.status != any(int(failed) for *_, failed in reports):
            yield process.outcome(is_right=False)
