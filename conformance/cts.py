#!/usr/bin/env python3
"""Runs an existing build of the Khronos conformance tests, and compares with cts.toml.

Each sub-test runs in a process of its own, on the first device that the loader finds:

    scripts/run.sh conformance/cts.py BUILD [SUITE | SUITE/PATTERN]...

The exit status is 0 if every sub-test that is not excluded passes or skips itself.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).resolve().parent
ACCEPTED = ("pass", "skip", "excluded")


@dataclass(frozen=True)
class Suite:
    """A table of cts.toml."""

    name: str
    program: Path
    whole: bool = False
    only: list[str] = field(default_factory=lambda: ["*"])
    arguments: list[str] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)

    def sub_tests(self) -> list[str]:
        if self.whole:
            return [self.name]
        listed = subprocess.check_output([self.program, "--list"], text=True).split()
        return [test for test in listed if any(fnmatchcase(test, part) for part in self.only)]

    def exclusion(self, test: str) -> str | None:
        reasons = (why for pattern, why in self.excluded.items() if fnmatchcase(test, pattern))
        return next(reasons, None)


@dataclass(frozen=True)
class Outcome:
    test: str
    verdict: str
    detail: str
    seconds: float = 0.0


def read_suites(build: Path) -> list[Suite]:
    tables = tomllib.loads((HERE / "cts.toml").read_text())
    suites = [
        Suite(name, build / "test_conformance" / table.pop("program"), **table)
        for name, table in tables.items()
    ]
    for suite in suites:
        for pattern, reason in suite.excluded.items():
            if not reason.strip():
                sys.exit(f"cts.toml gives no reason for excluding {suite.name}/{pattern}")
    return suites


def select(suites: list[Suite], wanted: list[str]) -> list[tuple[Suite, list[str]]]:
    """The suites that are asked for, each with its chosen sub-tests."""
    chosen: dict[str, tuple[Suite, list[str]]] = {}
    for request in wanted or ["*"]:
        suite_pattern, _, test_pattern = request.partition("/")
        found = False
        for suite in suites:
            if not fnmatchcase(suite.name, suite_pattern):
                continue
            if not suite.program.is_file():
                sys.exit(f"{suite.program} is not there; is this a build of the CTS?")
            tests = [test for test in suite.sub_tests() if fnmatchcase(test, test_pattern or "*")]
            known = chosen.setdefault(suite.name, (suite, []))[1]
            known.extend(test for test in tests if test not in known)
            found |= bool(tests)
        if not found:
            sys.exit(f"no sub-test matches {request}")
    return list(chosen.values())


def run(suite: Suite, test: str, logs: Path, timeout: float) -> Outcome:
    if reason := suite.exclusion(test):
        return Outcome(test, "excluded", reason)
    log, results = (logs / suite.name / f"{test}.{kind}" for kind in ("log", "json"))
    log.parent.mkdir(parents=True, exist_ok=True)
    results.unlink(missing_ok=True)
    variables = {"CL_CONFORMANCE_RESULTS_FILENAME": str(results), "SANDHILL_LOG": "1"}
    name = [] if suite.whole else [test]
    began = time.monotonic()
    try:
        with log.open("wb") as output:
            status = subprocess.run(
                [suite.program, *name, *suite.arguments],
                cwd=suite.program.parent,
                env=variables | dict(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=timeout,
                check=False,
            ).returncode
        verdict = verdict_of(status, results, test)
    except subprocess.TimeoutExpired:
        verdict = "timeout"
    return Outcome(test, verdict, str(log), time.monotonic() - began)


def verdict_of(status: int, results: Path, test: str) -> str:
    if status < 0:
        return signal.Signals(-status).name
    if status > 0 or not results.is_file():
        return "fail"
    return str(json.loads(results.read_text())["results"].get(test, "fail"))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the folder that holds test_conformance/")
    parser.add_argument("tests", nargs="*", help="such as 'api' or 'basic/vload*'; default: all")
    parser.add_argument("--jobs", type=int, default=1, help="sub-tests at a time (default 1)")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for one sub-test")
    parser.add_argument("--logs", type=Path, default=HERE.parent / "target" / "cts")
    parser.add_argument("--verbose", action="store_true", help="show every sub-test")
    options = parser.parse_intermixed_args()

    failures = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for suite, tests in select(read_suites(options.build.resolve()), options.tests):
            logs, counts, began = options.logs.resolve(), Counter[str](), time.monotonic()
            for started in [pool.submit(run, suite, test, logs, options.timeout) for test in tests]:
                outcome = started.result()
                counts[outcome.verdict] += 1
                failures += outcome.verdict not in ACCEPTED
                if options.verbose or outcome.verdict not in ACCEPTED:
                    name = f"{suite.name}/{outcome.test}"
                    print(
                        f"  {outcome.verdict:8} {name} ({outcome.seconds:.1f} s): {outcome.detail}",
                        flush=True,
                    )
            summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
            print(f"{suite.name}: {summary} in {time.monotonic() - began:.0f} s", flush=True)
    print(f"{failures} unexpected results")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
