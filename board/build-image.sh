#!/bin/sh
# Builds a flashable image, a signed update and an offline bundle: sudo board/build-image.sh BOARD FOLDER KEYS
set -eu
umask 022
board_folder=$(cd "$(dirname "$0")" && pwd -P)
recipe=$board_folder/image
# shellcheck source=board/image/common.sh
. "$recipe/common.sh"

[ $# -eq 3 ] || fail "usage: sudo board/build-image.sh x86-64|arm64 FOLDER KEYS"
[ "$(id -u)" -eq 0 ] || fail "building an image needs root"
board=$1 out=$(realpath -m "$2") keys=$(realpath -m "$3")
read_board "$board"
set -- mmdebstrap:mmdebstrap mksquashfs:squashfs-tools genimage:genimage rauc:rauc mcopy:mtools \
    mkfs.vfat:dosfstools mke2fs:e2fsprogs openssl:openssl
[ "$machine" = "$(uname -m)" ] || set -- "$@" "qemu-$machine-static:qemu-user-static"
need_bundling_programs "$@"
case $keys/ in "${board_folder%/board}"/*) fail "keep the keys outside the repository" ;; esac
[ -z "$(git -C "$board_folder" status --porcelain .)" ] || fail "board/ has uncommitted changes"
version=$(git -C "$board_folder" log -1 --date=short --format=%cd-%h)

mkdir -p "$out/cache"
work=$(mktemp -d "$out/scratch.XXXXXX") root=$work/root
trap 'rm -rf --one-file-system "$work"' EXIT
trap 'exit 130' INT TERM

on_board() {
    if [ "$machine" = "$(uname -m)" ]; then "$@"; else "$recipe/emulated.sh" "$machine" "$@"; fi
}

# With neither the host's environment nor its network.
in_root() {
    # shellcheck disable=SC2016
    on_board unshare --mount --net sh -ec 'mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"
        exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 HOME=/root "$@"' "$root" "$@"
}

filled_in() {
    sed -e "s/@BOARD@/$board/" -e "s/@PORTABLE_CPU@/$portable_cpu/" -e "s/@CONSOLES@/$consoles/" "$@"
}

make_keys() {
    if [ ! -e "$keys/key.pem" ] && [ ! -e "$keys/certificate.pem" ]; then
        (umask 077 && mkdir -p "$keys" && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
            -days 36500 -subj "/CN=billetscan updates" -keyout "$keys/key.pem" -out "$keys/certificate.pem")
        echo "Made a signing key in $keys. Keep it: boxes with this image take no update without it."
    fi
    for file in key.pem certificate.pem; do [ -f "$keys/$file" ] || fail "$keys/$file is missing"; done
}

# Kept for a day, so that each image has that day's security fixes.
add_debian() {
    stamp=$({ date -uI; cat "$recipe/debian.sh" "$board_folder/$board.board" "$board_folder/appliance/packages"; } | cksum)
    debian=$out/cache/$board-debian
    if [ "$(cat "$debian.stamp" 2>/dev/null)" != "$stamp" ]; then
        rm -rf --one-file-system "$debian" "$debian.stamp"
        on_board "$recipe/debian.sh" "$board" "$debian"
        echo "$stamp" >"$debian.stamp"
    fi
    cp -a "$debian" "$root"
}

add_appliance() {
    "$board_folder/bundle.sh" "$board" "$out"
    tar -x -f "$out/billetscan-$board.tar" -C "$root/var/tmp"
    kernels=$out/cache/$board-kernels
    mkdir -p "$kernels"
    cp -r "$kernels" "$root/var/tmp/kernels"
    in_root BILLETSCAN_CACHE=/var/tmp/kernels NUMBA_CPU_NAME="$portable_cpu" NUMBA_CPU_FEATURES= \
        "/var/tmp/billetscan-$board/install.sh" appliance
    cp -rT "$root/var/tmp/kernels" "$kernels"
    release=$root$(readlink "$root/opt/billetscan/current")
    mkdir -p "$release/var/cache"
    mv "$root/var/tmp/kernels" "$release/var/cache/billetscan"
}

add_system() {
    cp -r "$recipe/files" "$work"
    chmod -R go+rX "$work/files" # the checkout's modes follow its owner's umask
    cp -r "$work/files/." "$root"
    filled_in -i "$root/etc/rauc/system.conf" "$root/etc/systemd/system/billetscan-setup.service"
    openssl x509 -in "$keys/certificate.pem" -out "$root/etc/rauc/certificate.pem"
    echo "$version" >"$root/etc/billetscan-version"
    mkdir -p "$root/efi" "$root/media/setup" "$work/setup/models"
    mv "$root/etc/billetscan/billetscan.yaml" "$work/setup"
    rm -r "$root/etc/billetscan"
    ln -s /var/config "$root/etc/billetscan"
    rm -rf "$root/root/.cache"
    ln -s /var/cache/root "$root/root/.cache" # or each of root's commands would compile the kernels
    ln -sf /run/billetscan-localtime "$root/etc/localtime"
    ln -sf /run/billetscan-status "$root/etc/issue"
    mv "$root"/boot/vmlinuz-* "$root/boot/vmlinuz"
    mv "$root"/boot/initrd.img-* "$root/boot/initrd.img"
    systemctl --quiet --root="$root" enable billetscan-setup billetscan-confirm systemd-networkd
    systemctl --quiet --root="$root" mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \
        e2scrub_all.timer e2scrub_reap.service systemd-networkd-wait-online.service
}

make_boot_partitions() {
    mkdir -p "$work/boot/EFI/BOOT"
    in_root grub-mkimage --format="$grub_target" --prefix=/EFI/BOOT --output=/var/tmp/grub.efi \
        normal boot linux part_gpt fat squash4 gzio loadenv regexp test echo sleep reboot efi_gop
    in_root grub-editenv /var/tmp/grubenv set ORDER="A B" CONFIRMED=A A_OK=1 A_TRY=0 B_OK=0 B_TRY=0
    mv "$root/var/tmp/grub.efi" "$work/boot/EFI/BOOT/$efi_program"
    mv "$root/var/tmp/grubenv" "$work/boot/EFI/BOOT"
    filled_in "$recipe/grub.cfg" >"$work/boot/EFI/BOOT/grub.cfg"
    mkfs.vfat -C -F 32 -n BOOT "$work/boot.vfat" 65536 >/dev/null
    mcopy -s -i "$work/boot.vfat" "$work/boot/"* ::

    cp "$recipe/setup/"* "$work/setup"
    mkfs.vfat -C -F 32 -n BILLETSCAN "$work/setup.vfat" 2621440 >/dev/null # room for a backup with its journal
    mcopy -s -i "$work/setup.vfat" "$work/setup/"* ::
}

# Nothing of the build host stays, and nothing that each box must have for itself.
scrub() {
    rm -rf --one-file-system "$root/etc/apt" "${root:?}/var" "$root"/etc/ssh/ssh_host_* "$root"/vmlinuz* "$root"/initrd.img*
    mkdir "$root/var"
    echo billetscan >"$root/etc/hostname"
    echo "127.0.0.1 localhost" >"$root/etc/hosts"
    : >"$root/etc/resolv.conf"
    : >"$root/etc/machine-id"
    : >"$root/etc/motd"
    echo LANG=C.UTF-8 >"$root/etc/default/locale"
}

make_keys
add_debian
add_appliance
add_system
make_boot_partitions
# shellcheck disable=SC2016
dpkg-query --root="$root" -W -f '${Package} ${Version}\n' >"$root/etc/billetscan-packages"
scrub
# GRUB reads the kernel from the slot, and knows no zstd there.
mksquashfs "$root" "$work/root.img" -comp gzip -Xcompression-level 3 -quiet -no-progress
mke2fs -q -t ext4 -b 4096 -i 16384 -L data "$work/data.ext4" 256M >/dev/null
genimage --loglevel 0 --config "$recipe/genimage.cfg" --inputpath "$work" --outputpath "$work" \
    --rootpath "$work/setup" --tmppath "$work/genimage"
"$recipe/update.sh" "$board" "$work/root.img" "$version" "$keys" "$out/billetscan-$board.raucb"
mv "$work/disk.img" "$out/billetscan-$board.img"
ls -sh "$out/billetscan-$board".*
