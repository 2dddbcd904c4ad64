"""Command-line tools, checked by what they print: clinfo, clpeak and hashcat."""

import json
import re
from collections.abc import Iterator

from workspace import Outcome, Workspace

CLPEAK_TESTS = (
    "global-bandwidth",
    "compute-sp",
    "compute-dp",
    "compute-integer",
    "compute-intfast",
    "transfer-bandwidth",
    "kernel-latency",
)
MD5_OF_ABCD = "e2fc714c4727ee9395f324cd2e7f331f"
HASHCAT_MODES = {
    "sha1": 100,
    "md5crypt": 500,
    "ntlm": 1000,
    "sha256": 1400,
    "sha512": 1700,
    "bcrypt": 3200,
    "ripemd160": 6000,
    "whirlpool": 6100,
    "des": 14000,
    "sha3": 17400,
}


def clinfo(space: Workspace) -> Iterator[Outcome]:
    space.need_packages("clinfo")
    for case in space.chosen(["properties"]):
        process = space.run(case, "clinfo")
        built_its_kernel = re.search(r"size multiple \(kernel\) +\d+", process.output)
        has_error = re.search(r"<.*(error|size mismatch).*>", process.output)
        yield process.outcome(bool(built_its_kernel) and not has_error)


def clpeak(space: Workspace) -> Iterator[Outcome]:
    """clpeak checks no values, so a test passes if it gives figures and no error."""
    space.need_packages("clpeak")
    for case in space.chosen(CLPEAK_TESTS):
        process = space.run(case, "clpeak", "--use-event-timer", f"--{case}")
        has_figures = re.search(r"\d\.\d\d( us)?$", process.output, re.MULTILINE)
        has_error = re.search(r"\(-\d+\)|Tests skipped|Build Log", process.output)
        yield process.outcome(bool(has_figures) and not has_error)


def hashcat(space: Workspace) -> Iterator[Outcome]:
    """Each mode must pass hashcat's self-test, and then find the password of its example hash."""
    space.need_packages("hashcat")

    def crack(case: str, mode: int, digest: str, mask: str, password: str) -> Outcome:
        # One small workload spares the time that hashcat would spend on tuning.
        options = ["-a3", "-D1", "--potfile-disable", "--quiet", "--force", "-n1", "-u8"]
        process = space.run(case, "hashcat", f"-m{mode}", *options, digest, mask)
        found = f"{digest}:{password}" in process.output
        return process.outcome(found and "self-test failed" not in process.output)

    for case in space.chosen(["md5"]):
        digest = MD5_OF_ABCD
        process = space.run(
            case, "hashcat", "-m0", "-a3", "-D1", "--potfile-disable", digest, "?l?l?l?l"
        )
        yield process.outcome(f"{digest}:abcd" in process.output)
    for case in space.chosen(HASHCAT_MODES):
        mode = HASHCAT_MODES[case]
        about = space.run(case, "hashcat", f"-m{mode}", "--hash-info", "--mach", "--quiet")
        example = json.loads(about.output)[str(mode)]
        password = example["example_pass"]
        yield crack(case, mode, example["example_hash"], f"?l{password[1:]}", password)
