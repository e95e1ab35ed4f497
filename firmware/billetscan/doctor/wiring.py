"""Checks the ways to the heads and the PLC, without disturbing a box that is running."""

import errno
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import closing
from ipaddress import IPv4Address
from pathlib import Path

from billetscan.config.heads import HeadConfig
from billetscan.config.schema import Config, PanelConfig
from billetscan.doctor.findings import Finding, Grade
from billetscan.errors import InputError
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.gige.probe import Probe
from billetscan.heads.sources import open_sources
from billetscan.plc.registers import Status
from billetscan.plc.states import Reason, State

_SOCKET_BUFFER_BYTES = 4 << 20
_PROBES, _PROBE_PATIENCE_S = 3, 0.3
_PANEL_PATIENCE_S = 3
_BIND_REMEDIES = {
    errno.EADDRINUSE: "stop the program that holds the port (ss -ltnp names it), or choose another",
    errno.EADDRNOTAVAIL: "give one of the box's network ports this address, or mend it in the configuration",
    errno.EACCES: "choose a port from 1024, or run as the appliance's service, which may use any",
}


def heads(config: Config, is_running: bool) -> Iterator[Finding]:
    try:
        open_sources(config.heads, Conveyor())
    except InputError as error:
        yield Finding("heads", Grade.FAULT, str(error), "supply what is missing")
    for head in config.heads:
        subject = f"head {head.name}"
        if head.type == "serial":
            yield _serial_port(subject, head.port)
        elif head.type == "gige":
            yield from _gige_head(subject, head, is_running)
        else:
            yield Finding(subject, Grade.WARNING, f"is played from {head.file}", "set its type for the line")
    if any(head.type == "gige" for head in config.heads):
        allowed = int(Path("/proc/sys/net/core/rmem_max").read_text())
        grade = Grade.OK if allowed >= _SOCKET_BUFFER_BYTES else Grade.FAULT
        remedy = f"or frames get lost: sudo sysctl net.core.rmem_max={_SOCKET_BUFFER_BYTES}"
        yield Finding("network", grade, f"a socket may buffer {allowed >> 10} KiB", f"raise it, {remedy}")


def plc(config: Config, status: Status | None, refusal: str) -> Iterator[Finding]:
    """`refusal` is why the service does not start, if it has said so."""
    place = f"{config.plc.address}:{config.plc.port}"
    if status:
        reason = Reason(status.reason)
        lenient = status.state in (State.MAINTENANCE_REQUIRED, State.FUNCTION_CHECK)
        grade = Grade.OK if reason == Reason.NONE else Grade.WARNING if lenient else Grade.FAULT
        remedy = "`billetscan status` names the head and the cause; docs/registers.md lists the reasons"
        yield Finding("box", grade, f"answers on {place}. {reason.meaning}", remedy)
        yield _running_panel(config.panel)
    else:
        yield _stopped_box(refusal)
        yield _tcp_port("plc", config.plc.address, config.plc.port, Grade.FAULT)
        yield _tcp_port("panel", config.panel.address, config.panel.port, Grade.WARNING)
    if config.panel.has_unreadable_certificate():
        remedy = "copy it there, and let the box read it: chgrp billetscan and chmod 640"
        yield Finding(
            "panel", Grade.WARNING, f"cannot start without reading {config.panel.certificate}", remedy
        )
    if IPv4Address(config.plc.address).is_loopback and not config.plc.rtu:
        remedy = "set plc.address to the box's address on the PLC's network, and list the PLC in plc.clients"
        yield Finding("plc", Grade.WARNING, f"no PLC can reach {place}", remedy)
    if config.plc.rtu:
        yield _serial_port("plc.rtu", config.plc.rtu.port)


def _stopped_box(refusal: str) -> Finding:
    if refusal:
        remedy = "mend that, then: sudo systemctl restart billetscan"
        return Finding("box", Grade.FAULT, f"does not start: {refusal}", remedy)
    remedy = "sudo systemctl start billetscan, or billetscan run; then the profiles are checked too"
    return Finding("box", Grade.WARNING, "is not running", remedy)


def _running_panel(panel: PanelConfig) -> Finding:
    try:
        socket.create_connection((panel.address, panel.port), _PANEL_PATIENCE_S).close()
    except OSError:
        remedy = "the box's log says why: journalctl -u billetscan | grep panel"
        return Finding("panel", Grade.WARNING, f"nothing listens at {panel.url}", remedy)
    return Finding("panel", Grade.OK, f"listens at {panel.url}")


def _tcp_port(section: str, address: str, port: int, if_unusable: Grade) -> Finding:
    try:
        socket.create_server((address, port)).close()
    except OSError as error:
        code = error.errno or 0
        remedy = _BIND_REMEDIES.get(code, f"mend {section}.address and {section}.port")
        return Finding(
            section, if_unusable, f"cannot listen on {address}:{port}: {os.strerror(code)}", remedy
        )
    return Finding(section, Grade.OK, f"{address}:{port} is free")


def _serial_port(subject: str, port: str) -> Finding:
    # It is not opened: that would take bytes from the running box, and resets some devices.
    if not os.access(port, os.F_OK) or not stat.S_ISCHR(Path(port).stat().st_mode):
        found = ", ".join(map(str, sorted(Path("/dev/serial/by-id").glob("*")))) or "none"
        return Finding(
            subject, Grade.FAULT, f"{port} is no serial port", f"plug it in; USB ports now: {found}"
        )
    if not os.access(port, os.R_OK | os.W_OK):
        return Finding(subject, Grade.FAULT, f"this user may not use {port}", "add it to the group dialout")
    return Finding(subject, Grade.OK, f"{port} is there")


def _gige_head(subject: str, head: HeadConfig, is_running: bool) -> Iterator[Finding]:
    try:
        probe = Probe(head.address)
    except OSError as error:
        remedy = "give the network port that it is plugged into an address in its subnet"
        yield Finding(subject, Grade.FAULT, f"{head.address}: {error.strerror}", remedy)
        return
    with closing(probe):
        for _ in range(_PROBES):
            probe.ask(_PROBE_PATIENCE_S)
    if probe.answered_monotonic_s < 0:
        yield Finding(
            subject, Grade.FAULT, f"{head.address} does not answer", "check power, cable and address"
        )
    elif probe.is_controlled and not is_running:
        yield Finding(subject, Grade.FAULT, "another program controls it", "close the maker's viewer")
    else:
        yield Finding(subject, Grade.OK, f"{head.address} answers")
    yield Finding(
        subject,
        Grade.OK if head.packet_bytes <= probe.mtu_bytes else Grade.FAULT,
        f"packets of {head.packet_bytes} bytes, on a link whose MTU is {probe.mtu_bytes}",
        "lower packet_bytes, or raise the MTU of the port and of every switch on the way",
    )
