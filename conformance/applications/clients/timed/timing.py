"""With no arguments, runs each case once on small data. Otherwise times the cases that they match."""

import statistics
import sys
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import pairwise

WARM_UP, SAMPLING = 0.5, 0.25
IS_TIMED = len(sys.argv) > 1


def median_time(run: Callable[[], object], seconds: float) -> float:
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < seconds or len(marks) < 3:
        run()
        marks.append(time.perf_counter())
    return statistics.median(b - a for a, b in pairwise(marks))


def case(name: str, run: Callable[[], object], warm_up: float = WARM_UP) -> None:
    """`run` returns when its work is complete."""
    if not IS_TIMED:
        run()
    elif any(fnmatchcase(name, pattern) for pattern in sys.argv[1:]):
        # Builds do not count towards the warm-up.
        median_time(run, 0)
        median_time(run, warm_up)
        print("time", name, median_time(run, SAMPLING), flush=True)
