#!/usr/bin/env bash
# The long searches for faults of the runtime, which scripts/test.sh runs only briefly or not at all.
#
#   scripts/stress.sh soak [SECONDS]      mixed work from 16 threads, and 10,000 build cycles  [600]
#   scripts/stress.sh model [SCHEDULES]   the model check of the pool  [100000]
#   scripts/stress.sh valgrind            the API tests under memcheck
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

case ${1:-} in
soak)
    need_packages m4 make ocl-icd-libopencl1
    SOAK_SECONDS=${2:-600} cargo test --locked --test api endurance -- --nocapture
    ;;
model)
    SCHEDULES=${2:-100000} cargo test --locked --manifest-path tests/model/Cargo.toml \
        --target-dir "$target/model"
    ;;
valgrind)
    need_packages clinfo m4 make ocl-icd-libopencl1 valgrind
    runner="valgrind --quiet --error-exitcode=1 --fair-sched=yes --smc-check=all-non-file"
    # Optimised safe Rust branches on the unused payloads of enums.
    runner+=" --undef-value-errors=no"
    runner+=" --trace-children=yes --trace-children-skip=/usr/*"
    runner+=" --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite"
    # What is left out measures the process's own memory, or would take hours.
    cargo test --locked --config "target.'cfg(all())'.runner='$runner'" --test api -- \
        --skip endurance:: --skip limits:: --skip host_process:: --skip cache:: --skip graphs:: \
        --skip mebibyte
    ;;
*)
    echo "usage: $0 soak [SECONDS] | model [SCHEDULES] | valgrind" >&2
    exit 2
    ;;
esac
