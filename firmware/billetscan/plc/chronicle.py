"""Turns what changes about the link into events for the journal."""

from billetscan.journal.entries import Event
from billetscan.plc.link import Link
from billetscan.plc.states import Fault

_CLOCK_STEP_S = 2.0


class Chronicle:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._faults: set[Fault] = set()
        self._plc_silent = True
        self._clock_offset_s: float | None = None

    def news(self, monotonic_s: float, unix_s: float) -> list[Event]:
        """What has changed since the previous call."""
        link, news = self._link, []
        faults = set(link.get_faults(monotonic_s))
        for kind, changed in (("raised", faults - self._faults), ("cleared", self._faults - faults)):
            news += [
                (kind, reason.key + (f", head {head}" if head else "")) for reason, head in sorted(changed)
            ]
        if (silent := link.inbox.silent(monotonic_s)) != self._plc_silent:
            news.append(("plc", "its heartbeat stopped" if silent else "its heartbeat runs"))
        offset_s = unix_s - monotonic_s
        if self._clock_offset_s is not None and abs(offset_s - self._clock_offset_s) > _CLOCK_STEP_S:
            news.append(("clock", f"stepped by {offset_s - self._clock_offset_s:+.0f} s"))
        self._faults, self._plc_silent, self._clock_offset_s = faults, silent, offset_s
        return [Event(unix_s, kind, text) for kind, text in news]
