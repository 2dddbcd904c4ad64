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

# Builds the driver with a Cargo profile, and makes it the only one that the loader sees.
use_driver() {
    local profile=$1 folder=$target/${1/#dev/debug} library
    need_packages gcc libc6-dev jq ocl-icd-libopencl1
    (cd "$root" && CARGO_TARGET_DIR=$target cargo build --quiet --locked --lib --profile "$profile")
    library=$(jq -r .library "$root/icd/vendors.json")
    mkdir -p "$folder/vendors"
    # Renamed into place, since another run may be reading it.
    printf '%s\n' "$folder/$library" >"$folder/vendors/new.$$"
    mv "$folder/vendors/new.$$" "$folder/vendors/sandhill.icd"
    export OCL_ICD_VENDORS=$folder/vendors
}
