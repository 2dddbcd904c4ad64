"""One application's folder, in which it is installed and run.

Every process leaves its output in a log there, and keeps its settings and caches in a home folder
that starts empty, so no run sees the user's files or a kernel that an earlier driver built.
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# Debian's Python packages are only visible to Debian's own interpreter.
SYSTEM_PYTHON = Path("/usr/bin/python3")


@dataclass(frozen=True)
class Outcome:
    case: str
    verdict: str
    detail: str


@dataclass(frozen=True)
class Process:
    """A process that has ended. `status` is None if it ran out of time."""

    case: str
    status: int | None
    log: Path

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def outcome(self, is_right: bool = True) -> Outcome:
        if self.status is None:
            verdict = "timeout"
        elif self.status < 0:
            verdict = signal.Signals(-self.status).name
        else:
            verdict = "pass" if self.status == 0 and is_right else "fail"
        return Outcome(self.case, verdict, str(self.log))


class Workspace:
    def __init__(
        self, folder: Path, patterns: list[str], excluded: dict[str, str], timeout: float
    ) -> None:
        self.folder, self.patterns, self.excluded, self.timeout = (
            folder,
            patterns,
            excluded,
            timeout,
        )
        self.home = folder / "home"
        shutil.rmtree(self.home, ignore_errors=True)
        (self.home / ".cache").mkdir(parents=True)

    def is_wanted(self, case: str) -> bool:
        return any(fnmatchcase(case, pattern) for pattern in self.patterns)

    def chosen(self, cases: Iterable[str]) -> list[str]:
        return [case for case in cases if self.is_wanted(case) and case not in self.excluded]

    def exclusions(self) -> list[Outcome]:
        cases = filter(self.is_wanted, self.excluded)
        return [Outcome(case, "excluded", self.excluded[case]) for case in cases]

    def need_packages(self, *packages: str) -> None:
        script = 'source "$0" && need_packages "$@"'
        subprocess.run(["bash", "-c", script, ROOT / "scripts/common.sh", *packages], check=True)

    def python_with(self, *requirements: str) -> Path:
        """The interpreter of a virtual environment that has these packages from PyPI."""
        self.need_packages("python3-venv")
        python = self.folder / "python/bin/python"
        if not python.exists():
            self.prepare(SYSTEM_PYTHON, "-m", "venv", "python")
        self.prepare(python, "-m", "pip", "install", "--quiet", *requirements)
        return python

    def prepare(self, *command: str | Path) -> None:
        """Runs a step that does not involve the driver, and so must succeed."""
        subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, check=True)

    def run(self, case: str, *command: str | Path, **variables: str) -> Process:
        log = self.folder / f"{case}.log"
        inherited = {name: text for name, text in os.environ.items() if not name.startswith("XDG_")}
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=inherited | {"HOME": str(self.home), "LC_ALL": "C.UTF-8"} | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        # A wait with a timeout polls in steps of up to 50 ms, which is longer than some runs.
        with ThreadPoolExecutor(1) as waiter:
            try:
                return Process(case, waiter.submit(process.wait).result(self.timeout), log)
            except TimeoutError:
                return Process(case, None, log)
            finally:
                process.kill()
