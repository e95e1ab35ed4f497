"""A box in QEMU. Its network leads nowhere: the one way in is SSH, from loopback."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

from billetscan_tools.simulator.rig import free_port
from tests.images.machine import Machine

MACHINES = {
    "x86-64": "qemu-system-x86_64 -machine q35 -cpu Nehalem -device i6300esb -drive if=pflash,format=raw,"
    "readonly=on,file=/usr/share/OVMF/OVMF_CODE.fd -drive if=pflash,format=raw,snapshot=on,"
    "file=/usr/share/OVMF/OVMF_VARS.fd",
    "arm64": "qemu-system-aarch64 -machine virt -cpu cortex-a53 "
    "-bios /usr/share/qemu-efi-aarch64/QEMU_EFI.fd",
}
ADDRESS, HOST_ADDRESS, MAC = "10.0.2.77", "10.0.2.2", "52-54-00-AB-CD-EF"  # DHCP would give another address
DISK_BYTES = 8 << 30

BOOT_PARTITION, SETUP_PARTITION = "1M", "65M"  # where they start


class Emulator(Machine):
    def __init__(self, board, image, folder):
        self.board, self.folder, self.process = board, folder, None
        self.disk, self.key, self.console = folder / "disk.img", folder / "id", folder / "console.txt"
        if not shutil.which(MACHINES[board].split()[0]):
            raise RuntimeError("sudo apt-get install qemu-system-x86 qemu-system-arm ovmf qemu-efi-aarch64")
        self.flash(image)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        self.put("authorized_keys.txt", self.key.with_suffix(".pub").read_bytes().replace(b"\n", b"\r\n"))

    def flash(self, image):
        subprocess.run(["cp", "--sparse=always", image, self.disk], check=True)
        os.truncate(self.disk, DISK_BYTES)
        (self.folder / "hosts").unlink(missing_ok=True)

    def put(self, name, content, partition=SETUP_PARTITION):
        """As from a laptop."""
        (self.folder / "upload").write_bytes(content)
        self._mtools("mcopy", partition, "-o", self.folder / "upload", f"::{name}")

    def get(self, name):
        return self._mtools("mtype", SETUP_PARTITION, f"::{name}")

    def _mtools(self, program, partition, *words):
        return subprocess.check_output([program, "-i", f"{self.disk}@@{partition}", *words], text=True)

    def power_on(self):
        self.ssh_port = free_port()
        network = f"user,id=n,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.ssh_port}-{ADDRESS}:22"
        self.process = subprocess.Popen(
            [
                *MACHINES[self.board].split(),
                *("-accel", "tcg", "-m", "2048", "-display", "none", "-monitor", "none"),
                # The box's clock counts instructions, so that it keeps up with its heads on a loaded host.
                *("-icount", "shift=0"),
                *("-chardev", f"file,id=c,append=on,path={self.console}", "-serial", "chardev:c"),
                *("-drive", f"if=none,id=d,format=raw,file={self.disk}"),
                *("-device", "virtio-blk-pci,drive=d,bootindex=0", "-device", "virtio-rng-pci"),
                *(
                    "-nic",
                    "none",
                    "-netdev",
                    network,
                    "-device",
                    f"virtio-net-pci,netdev=n,mac={MAC},romfile=",
                ),
            ]
        )
        self.await_boot(after="none")

    def pull_the_plug(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def reboot(self):
        boot = self.run("cat /proc/sys/kernel/random/boot_id").strip()
        self.run("systemctl reboot", check=False)
        self.await_boot(after=boot)

    def await_boot(self, after):
        """Until a boot has reported how it went, which a slot that fails its self-test never does."""
        started_s = time.monotonic()
        self.wait_for(
            f"! grep -q {after} /proc/sys/kernel/random/boot_id && "
            "grep -qE '^(Started|NOT INSPECTING)' /media/setup/STATUS.txt && "
            "grep -qE '^(Started|NOT INSPECTING)' /run/billetscan-status"
        )
        print(f"[{self.board} reported after {time.monotonic() - started_s:.0f} s]", flush=True)

    @contextmanager
    def tunnel(self, port):
        """A loopback port that leads to this port at the box's address."""
        near = free_port()
        command = self._shell("echo; cat", "-L", f"127.0.0.1:{near}:{ADDRESS}:{port}")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ssh:
            try:
                assert ssh.stdout.readline()
                yield near
            finally:
                ssh.terminate()

    def _shell(self, command, *options):
        settings = "BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=10", "LogLevel=error"
        hosts = (
            "StrictHostKeyChecking=accept-new",
            "HostKeyAlias=box",
            f"UserKnownHostsFile={self.folder}/hosts",
        )
        quick = "KexAlgorithms=curve25519-sha256", "IdentitiesOnly=yes"
        return [
            *("ssh", "-F", "none", "-i", self.key, "-p", str(self.ssh_port), *options),
            *(f"-o{setting}" for setting in (*settings, *hosts, *quick)),
            *("root@127.0.0.1", command),
        ]
