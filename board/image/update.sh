#!/bin/sh
# Signs a root file system as an update: update.sh BOARD ROOT.img VERSION KEYS OUT.raucb
set -eu
content=$(mktemp -d "$5.XXXXXX")
trap 'rm -rf "$content"' EXIT

cp "$2" "$content/root.img"
cat >"$content/manifest.raucm" <<MANIFEST
[update]
compatible=billetscan-$1
version=$3

[bundle]
format=verity

[image.rootfs]
filename=root.img
MANIFEST
rm -f "$5"
rauc bundle --cert="$4/certificate.pem" --key="$4/key.pem" --mksquashfs-args=-noD "$content" "$5" >/dev/null
