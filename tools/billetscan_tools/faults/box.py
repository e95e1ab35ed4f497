"""`billetscan run` as a user starts it, in a folder of its own, with a simulated head."""

import math
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from billetscan.config.plc import PlcConfig
from billetscan.config.schema import Config, PanelConfig
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.rig import free_port
from billetscan_tools.simulator.serial_head import SimulatedHead, serial_config

BILLETSCAN = str(Path(sys.executable).with_name("billetscan"))


class Box:
    """Its head loses nothing, however busy the machine is. `stack` ends all that it starts."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self._head = serial_config(replace(PAPERS_HEAD, name="top"), folder / "port")
        self.config = Config(
            heads=[msgspec.structs.replace(self._head, timeout_s=30)],
            plc=PlcConfig(port=free_port()),
            panel=PanelConfig(port=free_port()),
            state_dir=str(folder),
        )

    def plug_in(self, buffer_s: float = math.inf) -> SimulatedHead:
        return self._stack.enter_context(closing(SimulatedHead(self._head, buffer_s=buffer_s).start()))

    def start(self, launcher: Sequence[str] = (), **changes: Any) -> None:
        path = self.folder / "box.yaml"
        path.write_bytes(msgspec.yaml.encode(msgspec.structs.replace(self.config, **changes)))
        with (self.folder / "log").open("a") as log:
            self.process = self._stack.enter_context(
                subprocess.Popen([*launcher, BILLETSCAN, "run", path], stderr=log)
            )
        self._stack.callback(self.process.terminate)

    def pid(self, name: str) -> int | None:
        """Of the supervisor, or of its child of this name if that is running."""
        if name == "supervisor":
            return self.process.pid
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_child = f"\nPPid:\t{self.process.pid}\n" in (process / "status").read_text()
                if is_child and f"{name}_main" in (process / "cmdline").read_text():
                    return int(process.name)
        return None

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()


def has_ended(pid: int | None) -> bool:
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True
