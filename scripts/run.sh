#!/usr/bin/env bash
# Builds Sandhill and runs a program on it, without touching the system's vendors folder.
#
#   scripts/run.sh                   shows the platform, and runs an example that checks itself
#   scripts/run.sh PROGRAM ARGS...   runs any OpenCL program; the options of `sandhill run` may come first
#
# CARGO_PROFILE=dev chooses the quicker, less optimised build.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

build

if (($# > 0)); then
    if [[ $1 == clinfo || $1 == clpeak ]] && ! command -v "$1" >/dev/null; then
        need_packages "$1"
    fi
    exec "$folder/sandhill" run "$@"
fi

need_packages clinfo ocl-icd-opencl-dev
"$folder/sandhill" run clinfo --list
cc -O2 -o "$target/vector_add" "$root/examples/vector_add.c" -lOpenCL
"$folder/sandhill" run "$target/vector_add"
