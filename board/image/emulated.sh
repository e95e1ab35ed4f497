#!/bin/sh
# Runs a command where another architecture's programs start through QEMU: emulated.sh aarch64 COMMAND...
# The rule lives in a user namespace (Linux 6.7 or later), so the host stays as it is.
set -eu

if [ "$1" = --inside ]; then
    mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
    cat "/usr/lib/binfmt.d/qemu-$2.conf" >/proc/sys/fs/binfmt_misc/register
    shift 2
    exec "$@"
fi

# Only a process outside the namespace may map every user into it.
(
    while [ "$(readlink /proc/$$/ns/user)" = "$(readlink /proc/self/ns/user)" ]; do sleep 0.1; done
    echo "0 0 65536" >/proc/$$/gid_map
    echo "0 0 65536" >/proc/$$/uid_map
) &
exec unshare --user sh -c 'until grep -q . /proc/self/uid_map; do sleep 0.1; done; exec "$@"' - \
    unshare --pid --fork --kill-child --mount-proc "$0" --inside "$@"
