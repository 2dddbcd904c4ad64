#!/usr/bin/env bash
# Runs the kernel and language tests on an emulated CPU. Each takes some minutes.
#
#   scripts/test-cpus.sh aarch64 [CARGO TEST ARGUMENTS...]
#   scripts/test-cpus.sh Nehalem [...]    or any other model of qemu-x86_64 -cpu help
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

cpu=${1:?give aarch64, or a model of x86-64 such as Nehalem}
shift
if (($# == 0)); then
    set -- --test kernels --test language
fi
need_packages gcc libc6-dev clang-15 llvm-spirv-15 m4 make ocl-icd-libopencl1 qemu-user spirv-tools

if [[ $cpu != aarch64 ]]; then
    export SANDHILL_TEST_RUNNER=qemu-x86_64 QEMU_CPU=$cpu
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER=qemu-x86_64 exec cargo test --locked "$@"
fi

need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
rustup target add aarch64-unknown-linux-gnu
# Debian's loader for that CPU, fetched without changing the system's own list of architectures.
loader=$target/loader-arm64
if [[ ! -d $loader/usr ]]; then
    mkdir -p "$loader/lists/partial"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State::Lists="$loader/lists" -o Dir::Cache="$loader" -o APT::Sandbox::User="$(id -un)")
    (cd "$loader" && "${apt[@]}" update && "${apt[@]}" download ocl-icd-libopencl1 && dpkg-deb --extract ./*.deb .)
fi
export SANDHILL_TEST_RUNNER=qemu-aarch64 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
export QEMU_SET_ENV=LD_LIBRARY_PATH=$loader/usr/lib/aarch64-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS='--cfg without_mpfr'
exec cargo test --locked --target aarch64-unknown-linux-gnu "$@"
