#!/bin/sh
# Makes an offline bundle of the last commit, for Debian 12: board/bundle.sh BOARD FOLDER
set -eu
board_folder=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=board/image/common.sh
. "$board_folder/image/common.sh"

[ $# -eq 2 ] || fail "usage: board/bundle.sh x86-64|arm64 FOLDER"
read_board "$1"
# shellcheck disable=SC2119
need_bundling_programs
mkdir -p "$2"
out=$(cd "$2" && pwd)
scratch=$(mktemp -d "$out/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/billetscan-$1

fetch_debian_packages() {
    mkdir -p "$bundle/debs/partial" "$scratch/lists/partial"
    debian_sources >"$scratch/sources.list"
    # With no package counted as installed, apt fetches all that even the barest system lacks.
    set -- -qq -o Dir::State::status=/dev/null -o Dir::State::Lists="$scratch/lists" \
        -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::Cache="$scratch" -o Dir::Cache::Archives="$bundle/debs" -o APT::Sandbox::User="$(id -un)" \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
    apt-get "$@" update
    xargs apt-get "$@" install --download-only --no-install-recommends <"$board_folder/appliance/packages"
    rm -rf "$bundle/debs/partial" "$bundle/debs/lock"
    (cd "$bundle/debs" && apt-ftparchive packages . >Packages)
    (cd "$scratch" && apt-get "$@" download "libpython$python_version-dev" && dpkg-deb -x libpython*.deb headers)
}

mkdir -p "$bundle/board" "$scratch/source"
git -C "$board_folder/.." archive HEAD | tar -x -C "$scratch/source"
cp "$scratch/source/install.sh" "$bundle"
cp -r "$scratch/source/docs" "$bundle"
cp -r "$scratch/source/board/appliance" "$scratch/source/board/"*.yaml "$bundle/board"
echo "$architecture $suite" >"$bundle/built-for"

fetch_debian_packages
headers=$scratch/headers/usr/include
platforms=$(seq -f "--platform=manylinux_2_%g_$machine" 17 "$glibc_minor")
# shellcheck disable=SC2086
CC=$compiler LDSHARED="$compiler -shared" CFLAGS="-O2 -I$headers/python$python_version -I$headers" \
    _PYTHON_HOST_PLATFORM=linux-$machine SETUPTOOLS_EXT_SUFFIX=.so \
    "$board_folder/appliance/wheels.sh" "$scratch/source" "$bundle/wheels" \
    --platform="linux_$machine" --platform="manylinux2014_$machine" $platforms
tar -c -f "$scratch/bundle.tar" -C "$scratch" --owner=0 --group=0 "billetscan-$1"
mv "$scratch/bundle.tar" "$out/billetscan-$1.tar"
echo "$out/billetscan-$1.tar"
