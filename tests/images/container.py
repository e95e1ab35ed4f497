"""A Debian root under its own systemd, at this host's speed. Booted, it has no network but its loopback."""

import ctypes
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.images.machine import Machine

_ENVIRONMENT = "env", "-i", "HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"
_CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"


class Container(Machine):
    def __init__(self, root):
        if not shutil.which("systemd-nspawn"):
            raise RuntimeError("sudo apt-get install systemd-container")
        self.root, self.console, self.process = root, root.with_name("console.txt"), None
        self._nspawn = "systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--directory", root

    def power_on(self):
        with self.console.open("a") as console:
            self.process = subprocess.Popen(
                [*self._nspawn, "--private-network", "--link-journal=no", "--console=read-only", "--boot"],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            )
        self.wait_for("systemctl is-system-running | grep -qE 'running|degraded'")

    def shut_down(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def run_online(self, command):
        """While it is shut down: with this host's network and certificates, and without systemd."""
        shutil.copy(Path("/", _CERTIFICATES), self.root / _CERTIFICATES)
        names = "--resolv-conf=replace-host", "--bind-ro=/etc/hosts"
        subprocess.run(
            [*self._nspawn, *names, "--console=pipe", *_ENVIRONMENT, "sh", "-ec", command],
            stdin=subprocess.DEVNULL,
            check=True,
        )

    @contextmanager
    def tunnel(self, port):
        """For the length of the block, this thread's loopback is the container's."""
        with Path("/proc/self/ns/net").open() as home, Path(f"/proc/{self._init()}/ns/net").open() as there:
            assert ctypes.CDLL(None).setns(there.fileno(), 0) == 0
            try:
                yield port
            finally:
                assert ctypes.CDLL(None).setns(home.fileno(), 0) == 0

    def _init(self):
        """Only once it is systemd: until then it may still see this host's root."""
        pid = self.process.pid
        found = subprocess.run(["pgrep", f"--parent={pid}", "--exact", "systemd"], capture_output=True)
        assert found.stdout, "the container has not booted"
        return int(found.stdout)

    def _shell(self, command):
        return ["nsenter", f"--target={self._init()}", "--all", *_ENVIRONMENT, "sh", "-ec", command]
