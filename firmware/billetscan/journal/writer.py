"""The journal's one writer: a thread that the link hands entries to, and never waits for."""

import logging
import math
import secrets
import shutil
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from billetscan.config.schema import Config
from billetscan.journal.entries import Event, Setup
from billetscan.journal.schema import FILE_NAME, connect
from billetscan.journal.store import Delivery, Entry, store
from billetscan.plc.messages import Parcel
from billetscan.plc.states import Reason

BACKLOG = 50_000  # entries that wait in memory while the journal cannot be written

_BATCH = 500
_RETRY_S = 0.5
_FAREWELL_S = 2.0
_FULL_BYTES = 1 << 16
SET_ASIDE = "damaged-"

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, config: Config) -> None:
        self.trouble = Reason.NONE
        self._path = Path(config.state_dir, FILE_NAME)
        self._inodes: list[int | None] = []  # of the database, and of its log files while connected
        self.was_missing = self._get_inodes()[0] is None
        self.replaced_monotonic_s = -math.inf
        self._setup, self._max_bytes = Setup.of(config), config.journal.max_mb * 1e6
        self._database: sqlite3.Connection | None = None
        self._backlog: deque[Entry] = deque()
        self._dropped = self._dropped_and_told = 0
        self._taken = self._filed = (0, 0)  # run and parcel
        self._woken, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        return bool(self._backlog)

    def file(self, entry: Entry) -> None:
        if len(self._backlog) < BACKLOG:
            self._backlog.append(entry)
            self._woken.set()
        else:
            self._dropped += 1

    def file_parcel(self, run: int, parcel: Parcel) -> None:
        """The inspector repeats a parcel until it is filed, and only then sends the next."""
        if (run, parcel.number) != self._taken:
            self._taken = run, parcel.number
            self._backlog.append(Delivery(run, parcel))
            self._woken.set()

    def last_filed(self, run: int) -> int:
        filed_run, number = self._filed
        return number if filed_run == run else 0

    def close(self) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join(_FAREWELL_S)

    def _work(self) -> None:
        while not self._closing.is_set():
            self._woken.clear()
            (self._woken if self._attempt() else self._closing).wait(_RETRY_S)
        self._attempt()
        self._disconnect()

    def _attempt(self) -> bool:
        try:
            try:
                self._write_backlog()
            except sqlite3.Error as error:
                if _code(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                self._set_aside(error)
                self._write_backlog()
            damaged = any(self._path.parent.glob(f"{SET_ASIDE}*"))
        except Exception as error:  # noqa: BLE001  whatever it is, the state must say so and alarms go on
            self._disconnect()
            trouble = Reason.DISK_FULL if self._disk_is_full(error) else Reason.JOURNAL_FAILED
            if trouble != self.trouble:
                log.error("cannot write %s: %s", self._path, error)
            self.trouble = trouble
            return False
        self.trouble = Reason.JOURNAL_DAMAGED if damaged else Reason.NONE
        return True

    def _write_backlog(self) -> None:
        if self._inodes != self._get_inodes()[: len(self._inodes)]:
            self._release_replaced_files()
        if self._database is None:
            self._database = connect(self._path, writing=True)
            store(self._database, [self._setup], self._max_bytes)
            self._inodes = self._get_inodes()
        if dropped := self._dropped - self._dropped_and_told:
            self._dropped_and_told += dropped
            self._backlog.append(Event(time.time(), "journal", f"{dropped} entries could not be kept"))
        while batch := [self._backlog[at] for at in range(min(len(self._backlog), _BATCH))]:
            store(self._database, batch, self._max_bytes)
            for entry in batch:
                self._backlog.popleft()
                if isinstance(entry, Delivery):
                    self._filed = entry.run, entry.parcel.number

    def _get_inodes(self) -> list[int | None]:
        """Of the database and its two log files. None for a missing file or an empty database."""
        inodes: list[int | None] = []
        for suffix in ("", "-wal", "-shm"):
            try:
                status = Path(f"{self._path}{suffix}").stat()
                inodes.append(status.st_ino if suffix or status.st_size else None)
            except OSError:
                inodes.append(None)
        return inodes

    def _release_replaced_files(self) -> None:
        is_emptied = self._path.is_file() and self._get_inodes()[0] is None
        if is_emptied:
            self._path.unlink()  # or the checkpoint would fill it with a fragment
        if self._database:
            # Saves the log's rows into the old database, and keeps SQLite from applying them to a new one.
            with suppress(sqlite3.Error):
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._disconnect()
        self._inodes, self.replaced_monotonic_s = [], time.monotonic()
        self._log_loss("the journal or its log was removed, replaced or emptied, and was opened again")

    def _log_loss(self, text: str) -> None:
        log.error("%s: %s", self._path, text)
        self._backlog.append(Event(time.time(), "journal", text))

    def _set_aside(self, error: sqlite3.Error) -> None:
        """Much of it can usually be recovered, so it is never deleted."""
        self._disconnect()
        prefix = f"{SET_ASIDE}{time.strftime('%Y%m%d')}-{secrets.token_hex(2)}-"
        for suffix in ("-wal", "-shm", ""):  # its log first
            with suppress(FileNotFoundError):
                self._path.with_name(FILE_NAME + suffix).rename(
                    self._path.with_name(prefix + FILE_NAME + suffix)
                )
        self._inodes = []
        self._log_loss(f"{error}; set aside as {prefix}{FILE_NAME}")

    def _disk_is_full(self, error: Exception) -> bool:
        # On a full disk SQLite may also say that it cannot open a file, or map one.
        with suppress(OSError):
            return (
                _code(error) == sqlite3.SQLITE_FULL or shutil.disk_usage(self._path.parent).free < _FULL_BYTES
            )
        return False

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database, self._inodes = None, self._inodes[:1]


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
