"""A preallocated file that always holds one whole version of the queues.

A save never overwrites the page of the save before it, nor a page that a power cut would fall back on.
"""

import fcntl
import math
import os
import struct
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from pathlib import Path

from billetscan.errors import InputError
from billetscan.journal.reader import has_history

PAGE_BYTES = 1 << 20
PAGES = 4  # the latest, the one being flushed, the one flushed before, and one to write
VERSION = 1

_MAGIC = b"billetsq"
_PREAMBLE = struct.Struct("<8sII")  # magic, version, checksum of header and content
_HEADER = struct.Struct("<QI")  # generation, length of the content

MAX_CONTENT_BYTES = PAGE_BYTES - _PREAMBLE.size - _HEADER.size


class QueueFile:
    """One thread saves, and another may `sync` and `verify`."""

    def __init__(self, path: Path) -> None:
        self.unsynced = threading.Event()
        self.warnings: deque[str] = deque()  # for the journal: what was lost or repaired
        self.restored_monotonic_s = -math.inf
        self._path = path
        self._generation = 0
        self._latest = self._flushing = self._flushed = 0
        self._saved_page = self._newest_page = b""  # they differ after a failed save
        self._pages_lock = threading.Lock()
        self._sync_failed = self._is_lost = False
        try:
            existed = path.exists()
            self._descriptor = _open_locked(path)
            try:
                self._initialize(existed)
            except BaseException:
                if not existed:
                    path.unlink()  # the next start would refuse it as blank
                self.close()
                raise
        except BlockingIOError as error:
            raise InputError(f"{path}: in use by another billetscan; each needs its own state_dir") from error
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; state_dir must be a writable folder") from error

    @property
    def failing(self) -> bool:
        return self._saved_page is not self._newest_page or self._sync_failed or self._is_lost

    def load(self) -> bytes | None:
        """The latest whole save, or None in a new file."""
        pages = self._read_pages()
        saves = {index: save for index, page in enumerate(pages) if (save := self._parse(page))}
        damaged_indices = [
            index for index, page in enumerate(pages) if index not in saves and not _is_blank(page)
        ]
        if not saves:
            raise self._refusal("damaged")
        self._latest = max(saves, key=saves.__getitem__)
        self._generation, content = saves[self._latest]
        if self._generation > 1 and len(saves) == 1 and not damaged_indices:
            damaged_indices = [(self._latest + 1) % PAGES]  # two saves use two pages, so one was zeroed
        is_damaged = bool(damaged_indices) or self._is_truncated()
        if is_damaged and not content:
            raise self._refusal("damaged")
        self._saved_page = self._newest_page = _pack_page(self._generation, content)
        if is_damaged:
            with suppress(OSError):  # `verify` repeats it, and sets `failing`
                self._allocate()
            self.warnings.append("a save in the queue file was damaged; the latest intact one is in use")
        for index in damaged_indices:
            self._write_page(self._saved_page, index)  # so that it is reported once
        self.sync()
        return content or None

    def save(self, content: bytes) -> None:
        """Survives the death of this process at once, and a power cut after the next `sync`.

        A disk that fails must not stop the alarms, so that only sets `failing`.
        """
        assert len(content) <= MAX_CONTENT_BYTES
        self._generation += 1
        page = _pack_page(self._generation, content)
        with self._pages_lock:
            self._save_page(page)

    def verify(self) -> None:
        """Repeats a failed save, and writes the file again if it was removed, replaced or overwritten."""
        try:
            if self._is_lost or not self._is_intact():
                self._is_lost = True
                self._restore()
        except OSError:
            return  # `failing` shows it, and the next call tries again
        with self._pages_lock:
            if self._saved_page is not self._newest_page:
                self._save_page(self._newest_page)
        if self._sync_failed:
            self.sync()

    def sync(self) -> None:
        self.unsynced.clear()
        with self._pages_lock:
            self._flushing = self._latest
        try:
            os.fdatasync(self._descriptor)
        except OSError:
            self._sync_failed = True
        else:
            self._flushed, self._sync_failed = self._flushing, False

    def close(self) -> None:
        os.close(self._descriptor)

    def _initialize(self, existed: bool) -> None:
        """Gives a new file an empty first save, so that a blank file is evidence of damage."""
        is_blank = all(map(_is_blank, self._read_pages()))
        was_used = is_blank and has_history(str(self._path.parent))
        if was_used and existed:
            raise self._refusal("blank")
        if is_blank:  # otherwise `load` needs the size, as evidence of truncation
            self._allocate()
            self._saved_page = self._newest_page = _pack_page(0, b"")
            os.pwrite(self._descriptor, self._saved_page, 0)
            os.fdatasync(self._descriptor)
        if is_blank and (was_used or existed):
            self.warnings.append(
                f"the queue file was {'blank' if existed else 'missing'}, so the queues start empty, "
                "numbers start at 1, and any recipe selection of the PLC is discarded"
            )

    def _is_truncated(self) -> bool:
        return os.fstat(self._descriptor).st_size < PAGES * PAGE_BYTES

    def _allocate(self) -> None:
        if self._is_truncated():
            os.posix_fallocate(self._descriptor, 0, PAGES * PAGE_BYTES)

    def _is_linked(self) -> bool:
        """Whether the path still names the open file."""
        try:
            return os.path.samestat(self._path.stat(), os.fstat(self._descriptor))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _is_intact(self) -> bool:
        if not self._is_linked() or self._is_truncated():
            return False
        with self._pages_lock:
            page, index = self._saved_page, self._latest
        # Outside the lock, so that a slow read delays no save. Later saves may reuse the page meanwhile.
        return (
            os.pread(self._descriptor, len(page), index * PAGE_BYTES) == page or page is not self._saved_page
        )

    def _restore(self) -> None:
        if not self._is_linked():
            descriptor = _open_locked(self._path)
            os.dup2(descriptor, self._descriptor, inheritable=False)  # atomic for a concurrent save
            os.close(descriptor)
        self._allocate()
        with self._pages_lock:
            # All pages, because those of a replacement may have later generations.
            if not all(self._write_page(self._newest_page, index) for index in range(PAGES)):
                return
            self._saved_page = self._newest_page
        self.restored_monotonic_s, self._is_lost = time.monotonic(), False
        self.warnings.append(
            "the queue file was removed, replaced or overwritten, and was saved again from memory"
        )
        self.sync()

    def _save_page(self, page: bytes) -> None:
        """The caller holds `_pages_lock`."""
        index = min(set(range(PAGES)) - {self._latest, self._flushing, self._flushed})
        is_written = self._write_page(page, index)
        self._newest_page = page
        if is_written:
            self._latest, self._saved_page = index, page
            self.unsynced.set()

    def _write_page(self, page: bytes, index: int) -> bool:
        try:
            return os.pwrite(self._descriptor, page, index * PAGE_BYTES) == len(page)
        except OSError:
            return False

    def _read_pages(self) -> list[bytes]:
        pages = (os.pread(self._descriptor, PAGE_BYTES, index * PAGE_BYTES) for index in range(PAGES))
        return [page.ljust(PAGE_BYTES, b"\0") for page in pages]

    def _parse(self, page: bytes) -> tuple[int, bytes] | None:
        magic, version, checksum = _PREAMBLE.unpack_from(page)
        if magic != _MAGIC:
            return None
        if version != VERSION:
            raise self._refusal(f"of version {version}, not {VERSION}")
        generation, length = _HEADER.unpack_from(page, _PREAMBLE.size)
        body = page[_PREAMBLE.size : _PREAMBLE.size + _HEADER.size + length]
        return (generation, body[_HEADER.size :]) if zlib.crc32(body) == checksum else None

    def _refusal(self, condition: str) -> InputError:
        return InputError(
            f"{self._path}: the alarm queue is {condition}; remove it to start with an empty one"
        )


def _open_locked(path: Path) -> int:
    """Creates the file and its directory if needed. Raises BlockingIOError if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _pack_page(generation: int, content: bytes) -> bytes:
    body = _HEADER.pack(generation, len(content)) + content
    return _PREAMBLE.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def _is_blank(page: bytes) -> bool:
    return page == bytes(len(page))
