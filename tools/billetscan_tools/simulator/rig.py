"""The real runtime between simulated heads and a simulated PLC, at line speed, on loopback."""

import random
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from pymodbus.exceptions import ModbusException

from billetscan.config.heads import HeadConfig
from billetscan.config.plc import PlcConfig
from billetscan.config.schema import Config, PanelConfig
from billetscan.errors import InputError
from billetscan.inspection.settings import Recipe
from billetscan.plc.registers import Status
from billetscan.plc.states import State
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.runtime.supervisor import supervised
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import PAPERS_HEAD, SimulatedBillet
from billetscan_tools.simulator.gige.head import SimulatedGigeHead, gige_config
from billetscan_tools.simulator.outcome import Passage, finding_of
from billetscan_tools.simulator.plc import SimulatedPlc
from billetscan_tools.simulator.serial_head import PROFILES_PER_WRITE, SimulatedHead, serial_config

CONFIG_NAME = "box.yaml"

_PLC_CYCLE_S = 0.004  # delays are measured at the PLC, so they include up to one cycle
_PATIENCE_S = 30
_HEAD_SPACING_MM = 150  # apart, so that no head sees another's laser
_JUMBO_PACKET_BYTES = 9000
_SERVER_PORTS, _PORT_ATTEMPTS = range(10_000, 32_768), 20  # below the ephemeral ports of Linux


class Rig:
    def __init__(self, config: Config, belt: Belt, plc: SimulatedPlc, revive: Callable[[], None]):
        self.config = config
        self._belt, self._plc, self._revive = belt, plc, revive
        self._lost_profiles = 0
        self._cycle_until(lambda _: is_listening(config.panel), "serve its panel")
        self._cycle_until(lambda status: status.state == State.NORMAL, "start inspecting")

    def convey(
        self, *corners: SimulatedBillet, piece_id: str = "", stored: Sequence[ProfileBatch] = ()
    ) -> Passage:
        """Pass one billet, given as each head sees it, and wait for its verdict. `stored` is it, rendered."""
        plc, heads = self._plc, self.config.heads
        speed_mm_s = heads[0].speed_mm_s
        scans = {head.name: scan for head, scan in zip(heads, stored or map(rendered, corners), strict=True)}
        head_end_s = self._belt.load(scans, 1.1 * self.config.tracking.min_spacing_mm)
        plc.marks.clear()
        passing_s = corners[0].length_mm / speed_mm_s
        plc.announce(piece_id, head_end_s, head_end_s + passing_s)
        self._cycle_until(lambda _: time.monotonic() > head_end_s + passing_s, "answer", passing_s)
        status = self._cycle_until(self._judged, "give a verdict")
        lost_profiles = max(0, status.lost_profiles - self._lost_profiles)  # a new inspector counts from 0
        self._lost_profiles = status.lost_profiles

        findings = tuple(
            finding_of(number, flaw, plc.marks, head_end_s + head.offset_mm / speed_mm_s, speed_mm_s)
            for number, (head, corner) in enumerate(zip(heads, corners, strict=True), start=1)
            for flaw in corner.flaws
        )
        other_marks = tuple(mark for mark in plc.marks if not any(mark in each.marks for each in findings))
        judgement = plc.judgements[-1]
        plc.judgements.clear()
        return Passage(judgement, findings, other_marks, lost_profiles)

    def _judged(self, status: Status) -> bool:
        judgements = self._plc.judgements
        return bool(judgements) and judgements[-1].billet >= status.billet and not status.alarms_waiting

    def _cycle_until(self, done: Callable[[Status], bool], what: str, expected_s: float = 0) -> Status:
        deadline_s = time.monotonic() + expected_s + _PATIENCE_S
        while time.monotonic() < deadline_s:
            self._revive()
            with suppress(ModbusException, ConnectionError):  # a PLC just tries again
                if done(status := self._plc.cycle()):
                    return status
            time.sleep(_PLC_CYCLE_S)
        raise InputError(f"the box did not {what} within {_PATIENCE_S} s")


@contextmanager
def running_rig(
    modbus_port: int = 0,
    geometry: HeadGeometry = PAPERS_HEAD,
    kind: str = "serial",
    heads: int = 1,
    loss: float = 0,
    panel_port: int = 0,
    model: str = "default",
) -> Iterator[Rig]:
    """Port 0 takes any free one. `loss` is the share of a GigE head's packets to drop."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="billetscan-")))
        config = Config(
            heads=_head_configs(kind, corner_geometries(geometry, heads), folder),
            plc=PlcConfig(port=modbus_port or free_port()),
            panel=PanelConfig(port=free_port(panel_port)),
            recipes={"default": Recipe(str(Path(model).resolve()) if Path(model).is_file() else model)},
            state_dir=str(folder),
        )
        (folder / CONFIG_NAME).write_bytes(msgspec.yaml.encode(config))  # for commands that name this box
        belt, serial_heads = Belt(config.heads[0].speed_mm_s), []
        for head in config.heads:
            if head.type == "gige":
                stack.enter_context(closing(SimulatedGigeHead(head, belt, loss=loss)))
            else:
                serial_heads.append((head, stack.enter_context(closing(SimulatedHead(head)))))
        revive = stack.enter_context(supervised(config, "WARNING"))
        now_s = time.monotonic()
        for head, simulated in serial_heads:  # only now, as a pty would fill up without its reader
            simulated.show(belt.batches(head.geometry, head.rate_hz, PROFILES_PER_WRITE, now_s))
            simulated.start(now_s)
        yield Rig(config, belt, stack.enter_context(closing(SimulatedPlc(config.plc))), revive)


def rendered(corner: SimulatedBillet) -> ProfileBatch:
    return next(corner.batches(corner.profiles))


def corner_geometries(geometry: HeadGeometry, heads: int) -> list[HeadGeometry]:
    return [
        replace(geometry, name=f"corner{at + 1}", offset_mm=at * float(_HEAD_SPACING_MM))
        for at in range(heads)
    ]


def _head_configs(kind: str, geometries: Sequence[HeadGeometry], folder: Path) -> list[HeadConfig]:
    if kind == "serial":
        return [serial_config(each, folder / each.name) for each in geometries]
    # GigE Vision's port is fixed, so two rigs differ in their loopback addresses.
    network = f"127.{random.randint(1, 254)}.{random.randint(0, 255)}"
    return [
        gige_config(each, f"{network}.{number}", packet_bytes=_JUMBO_PACKET_BYTES)
        for number, each in enumerate(geometries, start=1)
    ]


def free_port(requested: int = 0) -> int:
    """The requested port, or else one that no outgoing connection can take before its server starts."""
    for port in [requested] if requested else random.SystemRandom().sample(_SERVER_PORTS, _PORT_ATTEMPTS):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            cause = error.strerror
        else:
            return port
    raise InputError(f"cannot use port {port}: {cause}")


def is_listening(panel: PanelConfig) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((panel.address, panel.port)) == 0
