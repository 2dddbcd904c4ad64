#!/usr/bin/env bash
# Installs Sandhill by each route into a temporary folder, and runs a real program on it from there.
#
#   --git      also pip install git+file://..., which builds the last commit from nothing
#   --system   also install.sh and the .deb system-wide, removing each at once; needs root
#
# CARGO_PROFILE=dev chooses the quicker, less optimised build.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need_packages binutils gcc libc6-dev ocl-icd-opencl-dev python3-venv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset OCL_ICD_VENDORS OCL_ICD_FILENAMES
cc -O2 -o vector_add "$root/examples/vector_add.c" -lOpenCL

fail() {
    echo "test-packages.sh: $*" >&2
    exit 1
}

# Runs a command that must succeed, with a kernel on Sandhill: only its driver prints a profile.
runs_on_sandhill() {
    local output
    output=$(XDG_CACHE_HOME=$work/cache SANDHILL_PROFILE=1 "$@" 2>&1) || fail "$* failed: $output"
    grep -q '^kernel ' <<<"$output" || fail "$* ran on another driver: $output"
}

check_prefix() {
    local prefix=$1 installer=$2 library needed
    "$installer" --prefix "$prefix" >/dev/null
    read -r library <"$prefix/etc/OpenCL/vendors/sandhill.icd"
    (($(stat -c %s "$library") < 15000000)) || fail "the driver has over 15 MB"
    needed=$(readelf -d "$library" | grep NEEDED | grep -Ev '\[(libc|libm|libgcc_s|ld-linux[^.]*)\.so' || true)
    [[ -z $needed ]] || fail "the driver links more than the C runtime: $needed"
    runs_on_sandhill "$prefix/bin/sandhill" run ./vector_add
    OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors runs_on_sandhill ./vector_add
    OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors "$prefix/bin/sandhill" doctor >doctor.log || fail "$(<doctor.log)"
    "$installer" --prefix "$prefix" --uninstall >/dev/null
    [[ -z $(find "$prefix" -type f) ]] || fail "uninstalling left files in $prefix"
}

check_python() {
    python3 -m venv --clear python
    python/bin/pip install --quiet --disable-pip-version-check "$1"
    PYOPENCL_CTX=Sandhill runs_on_sandhill python/bin/python "$root/examples/saxpy.py"
    runs_on_sandhill python/bin/sandhill run ./vector_add
    python/bin/pip uninstall --quiet --yes sandhill
    [[ -z $(find python -iname '*sandhill*') ]] || fail "pip left files behind"
}

# Takes the command that uninstalls, and runs it whatever the outcome.
check_system() {
    local is_listed=0
    clinfo --list | grep 'Platform.*Sandhill' >/dev/null && is_listed=1
    (runs_on_sandhill sandhill run ./vector_add) && sandhill doctor >doctor.log || is_listed=0
    "$@" >/dev/null
    hash -r
    ((is_listed)) || fail "the system-wide installation does not work"
    [[ ! -e /etc/OpenCL/vendors/sandhill.icd ]] || fail "$* left the driver registered"
}

check_prefix "$work/my prefix" "$root/scripts/install.sh"
echo "install.sh --prefix works"

tar -xzf "$("$root/scripts/package.sh" tarball)"
check_prefix "$work/unpacked" sandhill-*/install.sh
echo "the tarball works"

deb=$("$root/scripts/package.sh" deb)
dpkg-deb --extract "$deb" deb
OCL_ICD_VENDORS=$work/deb$(<deb/etc/OpenCL/vendors/sandhill.icd) runs_on_sandhill ./vector_add
runs_on_sandhill deb/usr/bin/sandhill run ./vector_add
echo "the .deb works, unpacked"

check_python "$("$root/scripts/package.sh" wheel)"
echo "the wheel works"

for option in "$@"; do
    case $option in
    --git)
        check_python "git+file://$root@$(git -C "$root" rev-parse HEAD)"
        echo "pip install git+file:// works"
        ;;
    --system)
        [[ ! -e /etc/OpenCL/vendors/sandhill.icd ]] || fail "Sandhill is installed already"
        need_packages clinfo
        "$root/scripts/install.sh" >/dev/null
        check_system "$root/scripts/install.sh" --uninstall
        dpkg --install "$deb" >/dev/null
        check_system dpkg --remove sandhill
        echo "install.sh and the .deb work system-wide"
        ;;
    *) fail "unknown option $option" ;;
    esac
done
