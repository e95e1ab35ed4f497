"""Writes a recording as the profiles arrive."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from billetscan.errors import InputError
from billetscan.heads import recording_format as layout
from billetscan.heads.head import Delivery
from billetscan.profiles import HeadGeometry

_SYNC_INTERVAL_S = 1.0  # about what a power loss can cost


class Recorder:
    """Never overwrites a file. One thread at a time may `write`."""

    def __init__(self, path: Path, heads: Sequence[HeadGeometry]) -> None:
        self._path, self._started_monotonic_s = path, time.monotonic()
        self._is_sound, self._closing = True, threading.Event()
        self._sync_error: OSError | None = None  # Linux tells it only once
        with self._refusing():
            self._file = path.open("xb")
        self._append(layout.start_bytes(heads))
        # Apart from the writer, because a disk can take longer to sync than a head can wait.
        self._syncer = threading.Thread(target=self._sync, name="recording sync", daemon=True)
        self._syncer.start()

    def write(self, delivery: Delivery) -> None:
        self._append(layout.entry_bytes(time.monotonic() - self._started_monotonic_s, delivery))

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        with self._refusing(), self._file:
            if self._is_sound:  # after a full disk it stays a cut recording, and so readable
                self._append(layout.END)
            os.fsync(self._file)

    def _append(self, data: bytes) -> None:
        with self._refusing():
            if self._sync_error:
                raise self._sync_error
            self._file.write(data)
            self._file.flush()

    def _sync(self) -> None:
        try:
            while not self._closing.wait(_SYNC_INTERVAL_S):
                os.fsync(self._file)
        except OSError as error:
            self._sync_error = error

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._is_sound = False
            raise InputError(f"{self._path}: {error.strerror}") from error
