# shellcheck shell=sh disable=SC2034
# What the update scripts share. GRUB's variables are explained in its grub.cfg.

grubenv=/efi/EFI/BOOT/grubenv
booted=$(sed -n 's/.*rauc\.slot=\([AB]\).*/\1/p' /proc/cmdline)

grub_value() {
    grub-editenv "$grubenv" list | sed -n "s/^$1=//p"
}

note() {
    echo "$1"
    echo "$1" >/var/updates/outcome
    sync
}
