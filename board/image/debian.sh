#!/bin/sh
# The first stage of an image, a plain Debian root: debian.sh BOARD FOLDER
set -eu
board_folder=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=board/image/common.sh
. "$board_folder/image/common.sh"
read_board "$1"
root=$2

packages="linux-image-$architecture grub-efi-$architecture-bin initramfs-tools rauc rauc-service
    systemd-sysv systemd-timesyncd udev dbus e2fsprogs dosfstools tzdata
    openssh-server iproute2 iputils-ping ethtool nano $(cat "$board_folder/appliance/packages")"
modules="squashfs ahci nvme sd_mod mmc_block sdhci_acpi xhci_pci ehci_pci usb_storage uas virtio_pci virtio_blk"

seed=$(mktemp -d)
trap 'rm -r "$seed"' EXIT
mkdir -p "$seed/etc/initramfs-tools/conf.d" "$seed/usr/share/initramfs-tools/modules.d"
printf '%s\n' MODULES=list RESUME=none COMPRESS=gzip COMPRESSLEVEL=1 >"$seed/etc/initramfs-tools/conf.d/billetscan"
echo "$modules $disk_modules" | tr ' ' '\n' >"$seed/usr/share/initramfs-tools/modules.d/billetscan"

sources=$(debian_sources)
# shellcheck disable=SC2016
echo "$sources" | mmdebstrap --mode=root --variant=apt --architectures="$architecture" --include="$packages" \
    --setup-hook="cp -r '$seed/etc' '$seed/usr' \"\$1\"" \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --dpkgopt='path-exclude=/lib/modules/*/kernel/sound/*' \
    --dpkgopt='path-exclude=/lib/modules/*/kernel/drivers/gpu/*' \
    --dpkgopt='path-exclude=/lib/modules/*/kernel/drivers/media/*' \
    --dpkgopt='path-exclude=/lib/modules/*/kernel/drivers/infiniband/*' \
    --dpkgopt='path-exclude=/lib/modules/*/kernel/drivers/net/wireless/*' \
    "$suite" "$root" -
