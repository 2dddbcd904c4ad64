#!/usr/bin/env bash
# Fuzzes the readers of untrusted input, all at once. Fails if any has a finding.
#
#   scripts/fuzz.sh SECONDS [TARGET]...
#
# Logs, corpora and findings go in target/fuzz. FUZZ_OPTIONS are passed to libFuzzer.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

seconds=${1:?"usage: $0 SECONDS [TARGET]..."}
shift
if (($# == 0)); then
    set -- preprocessor parser options spirv binary
fi
work=$target/fuzz
seeds=$work/seeds

# A length and then the bytes of a file, as a program binary holds them.
counted() {
    local size
    size=$(stat -c %s "$1")
    while ((size >= 128)); do
        printf '%b' "\\0$(printf %o $((size & 127 | 128)))"
        size=$((size >> 7))
    done
    printf '%b' "\\0$(printf %o "$size")"
    cat "$1"
}

make_seeds() {
    local source name module
    mkdir -p "$seeds"/{preprocessor,parser,options,spirv,binary}
    cp -r tests/language/{values,diagnostics} benches/workloads/kernels "$seeds/parser"
    cp tests/language/values/preprocessor.cl "$seeds/preprocessor"
    printf '#include "a.h"\n#if F(1, 2)\nconstant char S(x)[] = T(F(a, "b"));\n#endif\n\0%s' \
        $'#pragma once\n#define F(a, ...) a + __VA_ARGS__\n#define S(x) x##1\n#define T(x) #x' \
        >"$seeds/preprocessor/included"
    echo "-D 'A=int f(void);' -UB -I \"a b\" -cl-std=CL3.0 -cl-mad-enable -w" >"$seeds/options/build"
    echo "-create-library -enable-link-options -cl-no-signed-zeros" >"$seeds/options/link"
    tail -c +45 tests/language/fixtures/format-1.bin >"$seeds/binary/format-1"
    for source in tests/language/values/*.cl benches/workloads/kernels/*.cl; do
        name=$(basename "$source" .cl)
        module=$seeds/spirv/$name
        # A source that needs options, or that the translator refuses, gives no seed.
        if clang-15 --target=spir64 -cl-std=CL2.0 -O1 -emit-llvm -c -o - "$source" 2>/dev/null |
            llvm-spirv-15 -o "$module" - 2>/dev/null; then
            { printf '\0\1\1\0' && counted "$module" && printf '\0\0'; } >"$seeds/binary/$name.spv"
        fi
        { printf '\2\1\0\0' && counted "$source" && printf '\0'; } >"$seeds/binary/$name"
    done
}

need_packages clang-15 g++ llvm-spirv-15
# Naming the target keeps the flags from build scripts, which have no libFuzzer to link with.
host=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module $(printf -- '-Cllvm-args=-sanitizer-coverage-%s ' \
    level=4 inline-8bit-counters pc-table trace-compares)" \
    cargo build --release --locked --manifest-path fuzz/Cargo.toml --target "$host" --target-dir "$work"
make_seeds

read -ra options <<<"${FUZZ_OPTIONS:-}"
programs=$work/$host/release
running=()
for name in "$@"; do
    mkdir -p "$work/corpus/$name"
    "$programs/$name" -max_total_time="$seconds" -timeout=30 -rss_limit_mb=2048 -max_len=8192 \
        -dict=fuzz/source.dict -artifact_prefix="$work/$name-" -print_final_stats=1 "${options[@]}" \
        "$work/corpus/$name" "$seeds/$name" >"$work/$name.log" 2>&1 &
    running+=($!)
done
status=0
for name in "$@"; do
    verdict="no finding"
    if ! wait "${running[0]}"; then
        verdict="a finding; see $work/$name.log"
        status=1
    fi
    running=("${running[@]:1}")
    echo "$name: $(sed -n 's/^stat::number_of_executed_units: *//p' "$work/$name.log") runs, $verdict"
done
exit $status
