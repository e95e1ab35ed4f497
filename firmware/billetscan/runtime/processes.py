"""What Linux says about another process, as proc(5) describes it."""

import os
from contextlib import suppress
from pathlib import Path

SPINNING_S = 2.0  # of processor time. What has had that much, and shows nothing for it, is not starved

_STATE, _USER_TICKS, _SYSTEM_TICKS = 0, 11, 12


def is_busy(pid: int) -> bool:
    """Whether one of its threads runs, waits for a CPU or waits for a disk."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):  # it has just ended
            if _fields(thread)[_STATE] in "RD":
                return True
    return False


def cpu_s(pid: int) -> float:
    """Of all its threads."""
    fields = _fields(Path(f"/proc/{pid}"))
    return (int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])) / os.sysconf("SC_CLK_TCK")


def _fields(folder: Path) -> list[str]:
    """Those after the name, which may hold anything."""
    return (folder / "stat").read_text().rpartition(") ")[2].split()
