#!/bin/sh
# Installs, upgrades or removes billetscan as a system service. Reached through `./install.sh appliance`.
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd)
top=${here%/board/appliance}
home=/opt/billetscan
config=/etc/billetscan/billetscan.yaml
refusal=/run/billetscan/refusal

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

systemd_runs() {
    [ -d /run/systemd/system ]
}

install_system_packages() {
    cp "$here/packages" "$scratch"
    [ -d "$top/wheels" ] || echo gcc libc6-dev python3-dev >>"$scratch/packages" # for wheels.sh
    # shellcheck disable=SC2016
    installed=$(xargs dpkg-query -W -f '${db:Status-Status}\n' <"$scratch/packages" 2>&1 | sort -u)
    [ "$installed" != installed ] || return 0
    set --
    if [ -d "$top/debs" ]; then
        mkdir -p "$scratch/lists/partial"
        ln -s "$top/debs" "$scratch/debs" # a name without spaces
        echo "deb [trusted=yes] file:$scratch/debs ./" >"$scratch/sources.list"
        set -- -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
            -o Dir::State::Lists="$scratch/lists" -o APT::Sandbox::User=root
    fi
    apt-get -qq "$@" update
    DEBIAN_FRONTEND=noninteractive xargs apt-get -qq "$@" install --no-install-recommends <"$scratch/packages"
}

# Beside the running release, which a failure here leaves as it is.
build_release() {
    wheels=$top/wheels
    if [ ! -d "$wheels" ]; then
        wheels=$scratch/wheels
        "$here/wheels.sh" "$top" "$wheels"
    fi
    release=$home/releases/$(date -u +%Y%m%dT%H%M%S)
    unfinished=$release
    echo "Installing into $release"
    python3 -m venv --without-pip "$release"
    pip=$(echo /usr/share/python-wheels/pip-*.whl)/pip
    "$release/bin/python" "$pip" install --quiet --no-index --no-deps --no-compile --no-cache-dir "$wheels"/*.whl
    # What is still valid of the last release's kernels need not be compiled again.
    [ ! -d "$home/current/var" ] || cp -r "$home/current/var" "$release"
    cp -r "$here/files" "$release/system"
    echo "Compiling the kernels for this CPU"
    "$release/bin/python" -P -m billetscan.appliance.warm
    sync # or a power cut could leave the link to the current release pointing at empty files
}

refuse_to_break_a_working_config() {
    [ -x "$home/current/bin/billetscan" ] || return 0
    "$release/bin/billetscan" check "$config" >/dev/null && return
    "$home/current/bin/billetscan" check "$config" >/dev/null 2>&1 || return 0
    fail "the new version refuses $config, so the old one stays"
}

files_in() {
    find "$1" -type f -printf '/%P\n'
}

# A release has its own unit and rules, so that going back to it undoes a change to those too.
switch_to() {
    for file in $([ ! -d "$1/system" ] || files_in "$1/system"); do
        install -D -m "$([ -x "$1/system$file" ] && echo 755 || echo 644)" "$1/system$file" "$file" || return
    done
    ln -sfn "$1" "$home/next" && mv -T "$home/next" "$home/current" && systemctl --quiet enable billetscan || return
    sync
    systemd_runs || return 0
    systemctl daemon-reload
    systemctl restart systemd-sysctl
    udevadm control --reload && udevadm trigger --subsystem-match=tty --subsystem-match=usb-serial
    systemctl restart billetscan
}

install_or_upgrade() {
    if [ -f "$top/built-for" ]; then
        # shellcheck source=/dev/null
        this="$(dpkg --print-architecture) $(. /etc/os-release && echo "$VERSION_CODENAME")"
        [ "$(cat "$top/built-for")" = "$this" ] || fail "this bundle is for $(cat "$top/built-for"), not $this"
    fi
    scratch=$(mktemp -d -p /var/tmp) unfinished=
    trap 'rm -rf "$scratch" ${unfinished:+"$unfinished"}' EXIT
    trap 'exit 130' HUP INT TERM
    install_system_packages
    build_release
    refuse_to_break_a_working_config

    id billetscan >/dev/null 2>&1 ||
        useradd --system --user-group --groups dialout --home-dir /var/lib/billetscan --shell /usr/sbin/nologin billetscan
    install -d -o billetscan -g billetscan -m 750 /var/lib/billetscan
    install -d -g billetscan -m 2750 /etc/billetscan /etc/billetscan/models
    [ -e "$config" ] || install -g billetscan -m 640 "$top/board/billetscan.yaml" "$config"

    previous=$(readlink "$home/current" || true)
    unfinished=
    was_refusing=$(cat "$refusal" 2>/dev/null || true)
    if ! switch_to "$release" || { [ -n "$previous" ] && [ -z "$was_refusing" ] && [ -e "$refusal" ]; }; then
        [ -n "$previous" ] || fail "the service did not start; see journalctl -u billetscan"
        switch_to "$previous" || fail "neither the new version nor the old one starts; see journalctl -u billetscan"
        unfinished=$release
        fail "the new version did not start, so the old one is back; see journalctl -u billetscan"
    fi
    find "$home/releases" -mindepth 1 -maxdepth 1 ! -path "$release" ! -path "$previous" -exec rm -rf {} +
    [ ! -e "$refusal" ] || echo "Not inspecting: $(cat "$refusal")"
    echo "Installed. Edit $config, then: sudo systemctl restart billetscan; sudo billetscan doctor"
}

uninstall() {
    [ -d "$home" ] || fail "billetscan is not installed"
    ! systemd_runs || systemctl stop billetscan || true
    systemctl --quiet disable billetscan || true
    files_in "$here/files" | xargs rm -f
    rm -rf "$home"
    ! systemd_runs || systemctl daemon-reload
    echo "Removed. /etc/billetscan, /var/lib/billetscan and their user billetscan are kept."
}

case $* in
"") action=install_or_upgrade ;;
uninstall) action=uninstall ;;
*) fail "usage: sudo ./install.sh appliance [uninstall]" ;;
esac
[ "$(id -u)" -eq 0 ] || fail "the appliance needs root: sudo ./install.sh appliance"
if ! command -v apt-get >/dev/null || ! command -v systemctl >/dev/null; then
    fail "the appliance needs Debian 12 or later, with systemd"
fi
[ -w /opt ] || fail "this system is read-only. A box that runs the image is updated with rauc install"
exec 9</opt
flock -n 9 || fail "another install is running"
$action
