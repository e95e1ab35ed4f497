"""Checks the disk and the clock, on which the journal depends."""

import ctypes
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from billetscan.config.schema import Config
from billetscan.doctor.findings import Finding, Grade
from billetscan.journal.schema import FILE_NAME

_LEAST_FREE_MB = 20
_TIME_ERROR = 5  # from adjtimex(2), while nothing keeps the clock
_TIMEX_BYTES = 512  # more than any architecture's struct timex. All zeros only asks
_CLOCK_TOLERANCE_S = 60


def disk(config: Config) -> Iterator[Finding]:
    state_dir = Path(config.state_dir)
    nearest = next(folder for folder in (state_dir, *state_dir.parents) if os.access(folder, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        remedy = (
            "give it to the box's user, or mend state_dir. The appliance writes only in /var/lib/billetscan"
        )
        yield Finding("disk", Grade.FAULT, f"this user cannot write to {state_dir}", remedy)
        return
    journal = state_dir / FILE_NAME
    growth_mb = max(0.0, config.journal.max_mb - (journal.stat().st_size / 1e6 if journal.exists() else 0))
    free_mb = shutil.disk_usage(nearest).free / 1e6
    grade = Grade.FAULT if free_mb < _LEAST_FREE_MB else Grade.WARNING if free_mb < growth_mb else Grade.OK
    text = f"{free_mb:,.0f} MB are free in {state_dir}, and the journal may grow by {growth_mb:,.0f} MB"
    yield Finding("disk", grade, text, "remove recordings and old backups, or lower journal.max_mb")


def clock(config: Config) -> Iterator[Finding]:
    shown = time.strftime("%F %T %Z")
    remedy = (
        "name a time_server in box.yaml (on Debian, in timesyncd.conf), "
        "or set the clock: date -s 'YYYY-MM-DD hh:mm' && hwclock --systohc --utc --noadjfile"
    )
    written = (Path(__file__), Path(config.state_dir, FILE_NAME))
    latest_s = max(path.stat().st_mtime for path in written if os.access(path, os.F_OK))
    if time.time() < latest_s - _CLOCK_TOLERANCE_S:
        yield Finding("clock", Grade.FAULT, f"{shown} is earlier than the box's own files", remedy)
    elif ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) in (_TIME_ERROR, -1):
        yield Finding(
            "clock", Grade.WARNING, f"{shown}, kept by no time server: the journal will drift", remedy
        )
    else:
        yield Finding("clock", Grade.OK, f"{shown}, kept by a time server")
