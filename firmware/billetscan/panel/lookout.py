"""Follows the line through the link and the tap, once for all browsers and only as far as someone asks."""

import asyncio
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from billetscan.arrays import Floats
from billetscan.config.schema import Config
from billetscan.journal.entries import HeadReading
from billetscan.panel.gauging import Gauge, gauge
from billetscan.panel.liaison import Liaison, LinkSilentError
from billetscan.panel.recording import NOTICE_MM, Recording
from billetscan.panel.strips import Strip
from billetscan.plc.requests import View
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.runtime.tap import Tap

GAUGE_HOLDS_S = 150.0

_TICK_S = 0.05
_WATCHED_FOR_S = 3.0
_GAUGE_INTERVAL_S = 0.4
_GAUGES_POOLED = 5  # so that one patch of glare or scale does not change the answer
_GAUGED_PROFILES = 64
_SPOT_CHECK_INTERVAL_S = 60.0
_SPOT_CHECK_S = 1.5
_RECENT_TICKS = 6  # the link tells of a billet a little after its first profiles


@dataclass
class Sight:
    """The latest from one head."""

    head: HeadGeometry
    profile_mm: Floats | None = None
    profile_monotonic_s: float = -math.inf
    gauged_monotonic_s: float = -math.inf
    strip: Strip | None = None
    recent: deque[ProfileBatch] = field(default_factory=lambda: deque(maxlen=_RECENT_TICKS))
    gauges: deque[Gauge] = field(default_factory=lambda: deque(maxlen=_GAUGES_POOLED))

    @property
    def gauge(self) -> Gauge | None:
        if time.monotonic() - self.gauged_monotonic_s > GAUGE_HOLDS_S:
            return None
        return Gauge(*np.median([structs.astuple(each) for each in self.gauges], axis=0).tolist())

    def see(self, batch: ProfileBatch, now_s: float) -> None:
        self.profile_mm, self.profile_monotonic_s = batch.height_mm[-1].copy(), now_s
        self.recent.append(batch)
        while batch.position_mm[-1] - self.recent[0].position_mm[-1] > NOTICE_MM:  # the ticks were slow
            self.recent.popleft()
        if now_s - self.gauged_monotonic_s > _GAUGE_INTERVAL_S and (new := gauge(self._run(), self.head)):
            if now_s - self.gauged_monotonic_s > _SPOT_CHECK_INTERVAL_S / 2:
                self.gauges.clear()
            self.gauges.append(new)
            self.gauged_monotonic_s = now_s

    def _run(self) -> ProfileBatch:
        """A slow head needs several ticks for enough profiles."""
        if len(self.recent[-1].position_mm) >= _GAUGED_PROFILES:
            return self.recent[-1]
        position_mm = np.concatenate([batch.position_mm for batch in self.recent])
        return ProfileBatch(
            self.head.name, position_mm, np.vstack([batch.height_mm for batch in self.recent])
        )


class Lookout:
    def __init__(self, config: Config, liaison: Liaison, taps: dict[str, Tap], recording: Recording) -> None:
        self.sights = {head.name: Sight(head.geometry) for head in config.heads}
        self.mapped_billet = 0
        self._liaison, self._taps, self._recording = liaison, taps, recording
        self._watched_until_s = self._mapped_until_s = self._spot_check_s = -math.inf
        self._spot_check_is_open = False

    def watch(self, mapping: bool) -> None:
        self._watched_until_s = time.monotonic() + _WATCHED_FOR_S
        if mapping:
            self._mapped_until_s = self._watched_until_s

    async def run(self) -> None:
        while True:
            with suppress(LinkSilentError):
                view = await self._liaison.look(self._spot_check())
                batches = self._take(view)
                if self._recording.is_on:
                    await asyncio.to_thread(self._recording.follow, batches, view)
            await asyncio.sleep(_TICK_S)

    def _take(self, view: View) -> list[ProfileBatch]:
        now_s = time.monotonic()
        if not (now_s < self._watched_until_s or self._spot_check_is_open or self._recording.is_on):
            for sight in self.sights.values():
                sight.recent.clear()
            return []
        is_mapping = now_s < self._mapped_until_s
        if is_mapping and view.billets and (latest := view.billets[-1]).record.billet != self.mapped_billet:
            self.mapped_billet = latest.record.billet
            for sight in self.sights.values():
                sight.strip = Strip(sight.head, latest.head_end_mm)
                for earlier in sight.recent:
                    sight.strip.add(earlier)
        batches = [batch for tap in self._taps.values() if (batch := tap.take(self._recording.is_on))]
        for batch in batches:
            sight = self.sights[batch.head]
            sight.see(batch, now_s)
            if is_mapping and sight.strip and view.billets:
                record = view.billets[-1].record
                sight.strip.add(batch, record.length_mm if record.verdict else math.inf)
        return batches

    def _spot_check(self) -> list[HeadReading]:
        """Once a minute, on a passing billet: for the trends and the metrics."""
        now_s, view = time.monotonic(), self._liaison.view
        if self._spot_check_is_open and now_s > self._spot_check_s + _SPOT_CHECK_S:
            self._spot_check_is_open = False
            return [
                HeadReading(
                    time.time(), name, seen.height_mm, seen.noise_mm, seen.missing_share, seen.jolt_mm
                )
                for name, sight in self.sights.items()
                if sight.gauged_monotonic_s > self._spot_check_s and (seen := sight.gauge)
            ]
        is_passing = view and view.billets and not view.billets[-1].record.verdict
        if is_passing and now_s > self._spot_check_s + _SPOT_CHECK_INTERVAL_S:
            self._spot_check_is_open, self._spot_check_s = True, now_s
        return []
