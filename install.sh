#!/bin/sh
# Makes .venv from the locked versions and compiles the kernels. Then runs the demo or all checks, if asked.
# `sudo ./install.sh appliance` installs the system service instead.
set -eu
cd "$(dirname "$0")"

python=${PYTHON:-python3}
action=${1:-install}
[ $# -eq 0 ] || shift

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

has_venv_module() {
    "$python" -c 'import ensurepip' 2>/dev/null
}

install_system_packages() {
    missing=
    [ -x .venv/bin/pip ] || has_venv_module || missing=" python3-venv"
    # cobs is published only as source, with a part in C.
    command -v gcc >/dev/null || missing="$missing gcc libc6-dev"
    "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
        missing="$missing python3-dev"
    for program in mbpoll shellcheck; do
        command -v "$program" >/dev/null || missing="$missing $program"
    done
    command -v arv-tool-0.8 >/dev/null || missing="$missing libaravis-0.8-0 aravis-tools-cli"
    if [ "$action" = test ]; then
        command -v chromium >/dev/null || missing="$missing chromium fonts-dejavu-core"
        command -v openssl >/dev/null || missing="$missing openssl"
    fi
    [ -n "$missing" ] || return 0

    apt="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y$missing"
    if [ "$(id -u)" -eq 0 ]; then
        sh -c "$apt" && return
    elif sudo -n true 2>/dev/null; then
        sudo -n sh -c "$apt" && return
    fi
    echo "Some system packages are missing. To install them: sudo apt-get install$missing" >&2
}

pip_install() {
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps "$@"
}

install_python_packages() {
    # The folder is part of the stamp, because the installed command points into it.
    stamp=$({ pwd -P; cat requirements.lock pyproject.toml; } | cksum)
    [ "$(cat .venv/installed 2>/dev/null)" != "$stamp" ] || return 0

    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Python 3.11 or later is needed; name it as in PYTHON=python3.11 ./install.sh"
    has_venv_module || fail "$python cannot make a virtual environment without python3-venv"
    echo "Installing the Python packages into .venv"
    "$python" -m venv .venv
    pip_install --requirement requirements.lock
    pip_install --no-build-isolation --editable .
    echo "$stamp" >.venv/installed
    echo "Compiling the kernels for this CPU"
}

shell_scripts() {
    grep -rlE '^#(!/bin/sh$| shellcheck shell=)' install.sh .ci board
}

run_checks() {
    .venv/bin/ruff check
    .venv/bin/ruff format --check
    .venv/bin/python -m mypy
    if command -v shellcheck >/dev/null || [ "${CI:-}" = true ]; then
        shell_scripts | xargs shellcheck --external-sources
    else
        echo "Skipped shellcheck. To install it: sudo apt-get install shellcheck"
    fi
    # Whole files, because the tests of a file may share a running box.
    .venv/bin/python -m pytest --numprocesses 2 --dist loadfile "$@"
}

case $action in
install | demo | test) [ -f pyproject.toml ] || fail "an offline bundle offers only: sudo ./install.sh appliance" ;;
appliance) exec board/appliance/install.sh "$@" ;;
check-images) ;;
*) fail "usage: ./install.sh [demo [OPTION...] | test [PYTEST-OPTION...] | appliance [uninstall] | check-images]" ;;
esac

install_system_packages
install_python_packages
.venv/bin/python -m billetscan.precompile billetscan billetscan_tools

case $action in
install) echo "Ready: .venv/bin/billetscan --help" ;;
demo) exec .venv/bin/billetscan demo "$@" ;;
test) run_checks "$@" ;;
check-images) exec .venv/bin/python -m pytest -v -s tests/images/check_*.py "$@" ;;
esac
