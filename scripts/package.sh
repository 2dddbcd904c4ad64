#!/usr/bin/env bash
# Makes packages in target/packages, and prints their paths.
#
#   scripts/package.sh [deb] [tarball] [wheel]   default: all three
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

packages=$target/packages
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

tarball() {
    local name
    name=sandhill-$version-linux-$(uname -m)
    stage "$work/$name"
    cp "$root/scripts/install.sh" "$work/$name"
    tar -C "$work" --owner=0 --group=0 -czf "$packages/$name.tar.gz" "$name"
    echo "$packages/$name.tar.gz"
}

deb() {
    local architecture
    architecture=$(dpkg --print-architecture)
    DESTDIR=$work/deb "$root/scripts/install.sh" --prefix /usr --vendors /etc/OpenCL/vendors >/dev/null
    # sandhill.icd is not marked as configuration, which would outlast the driver that it names.
    install -D -m 644 /dev/stdin "$work/deb/DEBIAN/control" <<END
Package: sandhill
Version: $version
Architecture: $architecture
Maintainer: $(jq -r .vendor "$root/icd/vendors.json")
Section: libs
Priority: optional
Installed-Size: $(du -sk "$work/deb" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), libgcc-s1, ocl-icd-libopencl1 | libopencl1
Suggests: binutils
Provides: opencl-icd
Description: $(sed -n 's/^description = "\(.*\)"/\1/p' "$root/Cargo.toml")
END
    dpkg-deb --root-owner-group -Zgzip --build "$work/deb" "$packages/sandhill_${version}_$architecture.deb" >/dev/null
    echo "$packages/sandhill_${version}_$architecture.deb"
}

wheel() {
    need_packages gcc libc6-dev python3-venv
    if [[ ! -x $target/python/bin/pip ]]; then
        python3 -m venv "$target/python"
    fi
    CARGO_TARGET_DIR=$target "$target/python/bin/pip" wheel --quiet --no-deps --wheel-dir "$work" "$root" >&2
    mv "$work"/*.whl "$packages"
    echo "$packages/sandhill-$version"-*.whl
}

if (($# == 0)); then
    set -- deb tarball wheel
fi
mkdir -p "$packages"
for kind in "$@"; do
    case $kind in
    deb) deb ;;
    tarball) tarball ;;
    wheel) wheel ;;
    *)
        echo "Usage: package.sh [deb] [tarball] [wheel]" >&2
        exit 2
        ;;
    esac
done
