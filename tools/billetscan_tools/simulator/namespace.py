"""A network namespace with only loopback up, as `unshare -rn` makes: nothing in it reaches a real network."""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_FLAGS, _UP = 0x8914, 1


class NoNamespaceError(Exception):
    pass


def enter_namespace() -> None:
    """For good, and only while the process has one thread."""
    user, group = os.getuid(), os.getgid()
    try:
        if ctypes.CDLL(None, use_errno=True).unshare(_NEW_USER | _NEW_NETWORK):
            raise OSError(os.strerror(ctypes.get_errno()))
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
        configure_loopback(_SET_FLAGS, "h", _UP)
    except OSError as error:
        raise NoNamespaceError(f"this user may not make a network namespace: {error}") from error


def configure_loopback(request: int, kind: str, value: int) -> None:
    """`request` is an ioctl of netdevice(7), and `kind` the struct code of its value."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, request, struct.pack(f"16s{kind}", b"lo", value).ljust(40, b"\0"))
