# shellcheck shell=bash
# What the scripts share. They source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

# Installs those of the named Debian packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    if ((EUID != 0)); then
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    {
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}"
    } >&2 </dev/null
}

# Builds with CARGO_PROFILE, release by default. Sets `folder`, and the `library` that is in it.
build() {
    local profile=${CARGO_PROFILE:-release}
    need_packages gcc libc6-dev jq ocl-icd-libopencl1
    (cd "$root" && CARGO_TARGET_DIR=$target cargo build --quiet --locked --profile "$profile")
    folder=$target/${profile/#dev/debug}
    library=$(jq -r .library "$root/icd/vendors.json")
}

# Builds, and lays out all that is installed in a new folder.
stage() {
    local to=$1 folder library
    echo "Building Sandhill; the first time takes some minutes." >&2
    build
    rm -rf "$to"
    mkdir -p "$to"/{bin,lib,share/doc/sandhill}
    strip --strip-unneeded -o "$to/bin/sandhill" "$folder/sandhill"
    strip --strip-unneeded -o "$to/lib/$library" "$folder/$library"
    cp -r "$root"/{README.md,LICENSE-*,docs,examples} "$to/share/doc/sandhill"
}
