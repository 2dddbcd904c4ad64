#!/usr/bin/env bash
# Runs every lint and every test, installing what they need.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

need_packages binutils clang-15 clinfo g++ gcc libc6-dev libopenmpi-dev llvm-spirv-15 m4 make \
    ocl-icd-opencl-dev opencl-clhpp-headers openmpi-bin python3-venv qemu-user shellcheck spirv-tools
if ! cargo clippy --version >/dev/null 2>&1 || ! cargo fmt --version >/dev/null 2>&1; then
    rustup component add clippy rustfmt
fi
tools=$target/python/bin
if [[ ! -x $tools/ruff || ! -x $tools/mypy || ! -x $tools/hatchling || ! -x $tools/pytest ]]; then
    python3 -m venv "$target/python"
    "$tools/pip" install --quiet ruff mypy hatchling pytest pyopencl
fi

cargo fmt --check
shellcheck --external-sources scripts/*.sh .ci/run
"$tools/ruff" check --no-cache .
"$tools/ruff" format --no-cache --check .
"$tools/mypy" --strict --cache-dir "$target/mypy" --exclude /clients/ conformance scripts
cargo clippy --locked --all-targets -- -D warnings

cargo test --locked --no-fail-fast
CARGO_PROFILE=dev scripts/run.sh
CARGO_PROFILE=dev scripts/run.sh "$tools/python" -B -m pytest -q -p no:cacheprovider tests/faults
CARGO_PROFILE=dev scripts/test-packages.sh
CARGO_PROFILE=dev scripts/run.sh conformance/applications/run.py --quick --work "$target/applications"
