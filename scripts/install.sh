#!/usr/bin/env bash
# Installs Sandhill from a checkout, which it builds first, or from an unpacked tarball.
set -euo pipefail

usage() {
    cat <<'END'
Usage: install.sh [--prefix FOLDER] [--vendors FOLDER] [--uninstall]

With no options, installs into /usr/local and registers the driver for every program; that uses sudo.

  --prefix FOLDER    install there instead, without root
  --vendors FOLDER   where sandhill.icd goes [/etc/OpenCL/vendors, or PREFIX/etc/OpenCL/vendors]
  --uninstall        remove what was installed with the same options

DESTDIR is put before every path that is written.
END
}

prefix='' vendors='' action=add
while (($# > 0)); do
    case $1 in
    --prefix=* | --vendors=*) set -- "" "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --prefix | --vendors)
        if [[ -z ${2:-} ]]; then
            echo "install.sh: $1 needs a folder" >&2
            exit 2
        fi
        printf -v "${1#--}" %s "$(realpath -ms -- "$2")"
        shift
        ;;
    --uninstall) action=remove ;;
    -h | --help)
        usage
        exit
        ;;
    *)
        echo "install.sh: unknown option $1" >&2
        usage >&2
        exit 2
        ;;
    esac
    shift
done

as_root=()
if [[ -z $prefix && -z ${DESTDIR:-} ]] && ((EUID != 0)); then
    as_root=(sudo)
fi
vendors=${vendors:-$prefix/etc/OpenCL/vendors}
prefix=${prefix:-/usr/local}
to=${DESTDIR:-}$prefix
icd=${DESTDIR:-}$vendors/sandhill.icd

add() {
    local from library file
    from=$(cd "$(dirname "$0")" && pwd)
    if [[ -f $from/common.sh ]]; then
        # shellcheck source=scripts/common.sh
        source "$from/common.sh"
        from=$target/staged
        stage "$from"
    fi
    library=$(basename "$from"/lib/*.so)
    while IFS= read -r -d '' file; do
        "${as_root[@]}" install -D -m "$([[ $file == bin/* ]] && echo 755 || echo 644)" "$from/$file" "$to/$file"
    done < <(cd "$from" && find bin lib share -type f -print0)
    "${as_root[@]}" install -D -m 644 /dev/stdin "$icd" <<<"$prefix/lib/$library"
    echo "Installed Sandhill into $to, and registered it in $icd."
    if [[ $vendors != /etc/OpenCL/vendors ]]; then
        printf 'Start programs with %q run PROGRAM, or first: export OCL_ICD_VENDORS=%q\n' \
            "$prefix/bin/sandhill" "$vendors"
    fi
}

remove() {
    local library
    if [[ ! -f $icd ]] || ! read -r library <"$icd" || [[ ${library%/*} != "$prefix/lib" ]]; then
        echo "install.sh: $icd does not name a driver in $prefix/lib" >&2
        exit 1
    fi
    "${as_root[@]}" rm -rf -- "$icd" "${DESTDIR:-}$library" "$to/bin/sandhill" "$to/share/doc/sandhill"
    echo "Removed Sandhill from $to."
}

case $action in
add) add ;;
remove) remove ;;
esac
