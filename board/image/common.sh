# shellcheck shell=sh disable=SC2034
# What the offline bundle and the image share. Sourced with $board_folder set.

suite=bookworm
python_version=3.11
glibc_minor=36

fail() {
    echo "${0##*/}: $1" >&2
    exit 2
}

read_board() {
    [ -f "${board_folder:?}/$1.board" ] || fail "there is no board '$1'; expected x86-64 or arm64"
    # shellcheck source=board/x86-64.board
    . "$board_folder/$1.board"
}

# Takes pairs such as mksquashfs:squashfs-tools.
need_programs() {
    missing=
    for pair; do
        command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
    done
    [ -z "$missing" ] || fail "programs are missing. To install them: sudo apt-get install$missing"
}

# For the board that was read, and any further pairs. Sets $compiler.
need_bundling_programs() {
    compiler=$machine-linux-gnu-gcc compiler_package=crossbuild-essential-$architecture
    [ "$machine" != "$(uname -m)" ] || compiler_package=build-essential
    need_programs git:git apt-ftparchive:apt-utils "$compiler:$compiler_package" "$@"
    python3 -V | grep -qF " $python_version." || fail "python3 must be $python_version, as on Debian 12"
}

# Lines for sources.list, with the mirrors that this host uses.
debian_sources() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(LABEL) $(REPO_URI)' 'Origin: Debian' | awk -v suite="$suite" '
        seen[$1]++ { next }
        $1 == "Debian" { print "deb", $2, suite, "main" }
        $1 == "Debian-Security" { print "deb", $2, suite "-security", "main" }' | grep . ||
        fail "this host knows no Debian mirror; build on Debian, after apt-get update"
}
