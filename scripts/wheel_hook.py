"""Builds the driver and the command for the wheel.

The loader that PyOpenCL bundles reads the .icd files in pyopencl/.libs, and looks there for the
libraries that they name.
"""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildWithCargo(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, profile = Path(self.root), os.environ.get("CARGO_PROFILE", "release")
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        cargo = shutil.which("cargo") or shutil.which(home / "bin/cargo")
        if cargo is None:
            raise SystemExit(
                "Building Sandhill needs Rust 1.100 or later, but cargo was not found."
            )
        target = root / os.environ.get("CARGO_TARGET_DIR", "target")
        build = [cargo, "build", "--locked", "--profile", profile, "--target-dir", str(target)]
        subprocess.run(build, cwd=root, check=True)

        built = target / ("debug" if profile == "dev" else profile)
        library = json.loads((root / "icd/vendors.json").read_text())["library"]
        icd = built / "wheel.icd"
        icd.write_text(f"{library}\n")
        build_data["force_include"] |= {
            str(built / library): f"pyopencl/.libs/{library}",
            str(icd): "pyopencl/.libs/sandhill.icd",
        }
        build_data["shared_scripts"][str(built / "sandhill")] = "sandhill"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
