"""Shared memory through which the panel sees the heads' profiles. The inspector never waits for it.

Each head has a short ring for looking and a long one for recording, which must miss nothing. While the panel
keeps a ring's deadline fresh, the head's thread copies its batches in; otherwise it only compares that
deadline with the clock. A panel that falls behind loses profiles, and knows.
"""

import mmap
import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billetscan.config.heads import HeadConfig
from billetscan.profiles import ProfileBatch

_LOOKING_S, _RECORDING_S = 0.5, 4.0
_MOST_RING_BYTES = 64 << 20
_WANTED_FOR_S = 3.0
_BEGUN, _WRITTEN, _HAS_REFLECTANCE = range(3)


def _layout(head: HeadConfig, held_s: float) -> np.dtype[np.void]:
    rows = max(256, min(round(held_s * head.rate_hz), _MOST_RING_BYTES // (5 * head.points)))
    fields = [
        ("wanted_until_monotonic_s", "f8", (1,)),
        ("counts", "i8", (3,)),
        ("position_mm", "f8", (rows,)),
        ("height_mm", "f4", (rows, head.points)),
        ("reflectance", "u1", (rows, head.points)),
    ]
    return np.dtype(fields, align=True)


class Ring:
    """One thread offers, and one thread of another process takes. It ends at `end_byte` of the file."""

    def __init__(self, head: HeadConfig, held_s: float, descriptor: int, start_byte: int) -> None:
        layout = _layout(head, held_s)
        self.end_byte = start_byte + -(-layout.itemsize // mmap.PAGESIZE) * mmap.PAGESIZE
        os.posix_fallocate(descriptor, self.end_byte - 1, 1)  # lengthens the file, and never shortens it
        self._memory = mmap.mmap(descriptor, self.end_byte - start_byte, offset=start_byte)
        shared = np.frombuffer(self._memory, layout, 1)[0]
        self._head = head.name
        self._wanted_until, self._counts = shared["wanted_until_monotonic_s"], shared["counts"]
        self._position_mm, self._height_mm = shared["position_mm"], shared["height_mm"]
        self._reflectance = shared["reflectance"]
        self._taken, self._has_gap = 0, False

    def offer(self, batch: ProfileBatch) -> None:
        if time.monotonic() > self._wanted_until[0] or not len(batch.position_mm):
            return
        counts = self._counts
        stop = counts[_BEGUN] = int(counts[_WRITTEN]) + len(batch.position_mm)
        _put(self._position_mm, batch.position_mm, stop)
        _put(self._height_mm, batch.height_mm, stop)
        counts[_HAS_REFLECTANCE] = batch.reflectance is not None
        if batch.reflectance is not None:
            _put(self._reflectance, batch.reflectance, stop)
        counts[_WRITTEN] = stop

    def take(self) -> ProfileBatch | None:
        """What came since the last call, and asks for more. `lost` is not 0 after a gap."""
        size, counts, now_s = len(self._position_mm), self._counts, time.monotonic()
        had_lapsed, self._wanted_until[0] = now_s > self._wanted_until[0], now_s + _WANTED_FOR_S
        stop = int(counts[_WRITTEN])
        if had_lapsed:  # what it holds is from an earlier look, and `rest` may have wiped a batch under way
            self._taken, self._has_gap = int(counts[_BEGUN]), True
        first = max(self._taken, stop - size)
        rows = np.arange(first, stop) % size
        position_mm, height_mm = self._position_mm[rows], self._height_mm[rows]
        shine = self._reflectance[rows] if counts[_HAS_REFLECTANCE] else None
        torn = max(0, int(counts[_BEGUN]) - size - first)  # overwritten while they were copied
        if torn >= len(rows):
            return None
        lost = max(first + torn - self._taken, self._has_gap)
        self._taken, self._has_gap = stop, False
        shine = None if shine is None else shine[torn:]
        return ProfileBatch(self._head, position_mm[torn:], height_mm[torn:], shine, lost)

    def rest(self) -> None:
        """The taker asks for no more, and gives back all memory but the page with the counts."""
        if self._wanted_until[0]:
            self._wanted_until[0] = 0
            self._memory.madvise(mmap.MADV_REMOVE, mmap.PAGESIZE)


def _put(ring: NDArray[Any], rows: NDArray[Any], stop: int) -> None:
    """So that the last of them is row `stop - 1` of all that the ring was ever given."""
    rows = rows[-len(ring) :]
    at = (stop - len(rows)) % len(ring)
    fitting = min(len(rows), len(ring) - at)
    ring[at : at + fitting], ring[: len(rows) - fitting] = rows[:fitting], rows[fitting:]


class Tap:
    """One head's rings."""

    def __init__(self, head: HeadConfig, descriptor: int, start_byte: int) -> None:
        self._looking = Ring(head, _LOOKING_S, descriptor, start_byte)
        self._recording = Ring(head, _RECORDING_S, descriptor, self._looking.end_byte)
        self.end_byte = self._recording.end_byte

    def offer(self, batch: ProfileBatch) -> None:
        self._looking.offer(batch)
        self._recording.offer(batch)

    def take(self, is_recording: bool) -> ProfileBatch | None:
        (self._looking if is_recording else self._recording).rest()
        return (self._recording if is_recording else self._looking).take()


def open_taps(descriptor: int, heads: Sequence[HeadConfig]) -> dict[str, Tap]:
    """Pages take memory only once a panel has looked."""
    taps, start_byte = {}, 0
    for head in heads:
        taps[head.name] = Tap(head, descriptor, start_byte)
        start_byte = taps[head.name].end_byte
    return taps
