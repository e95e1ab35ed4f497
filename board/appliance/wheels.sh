#!/bin/sh
# Gathers billetscan and its locked dependencies as wheels: wheels.sh SOURCE FOLDER [PIP-DOWNLOAD-OPTION...]
set -eu
source=$1 wheels=$2
shift 2

builder=$(mktemp -d)
trap 'rm -rf "$builder"' EXIT
python3 -m venv "$builder"
pip() {
    "$builder/bin/pip" --quiet --disable-pip-version-check "$@" --constraint "$source/requirements.lock"
}

pip install hatchling
(cd "$source" && "$builder/bin/hatchling" build --target wheel --directory "$wheels")
# It is published only as source, with a part in C.
pip wheel --no-deps --no-cache-dir --wheel-dir "$wheels" cobs
# With the tools, so that the box can teach a model.
pip download --only-binary=:all: --find-links "$wheels" --dest "$wheels" "$@" "$(echo "$wheels"/billetscan-*.whl)[tools]"
