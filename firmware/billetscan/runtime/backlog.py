"""Keeps a head's thread from falling ever further behind its head."""

from billetscan.config.heads import HeadConfig
from billetscan.heads.head import find_steel_rows
from billetscan.profiles import ProfileBatch

_CAUGHT_UP = 0.1  # of the limit
_LONGEST_SHED_MM = 1000.0  # then one batch goes through, so that the alarms for the others do


class Backlog:
    """The time spent on a head's profiles, less the time that the head needs to take them at its full rate.

    Waiting for a head is no work, so a slow or standing line has no backlog.
    """

    def __init__(self, head: HeadConfig) -> None:
        self._head = head
        self.behind_s = self._shed_mm = 0.0
        self.is_overloaded = False

    def sheds(self, batch: ProfileBatch) -> bool:
        """An empty conveyor is kept: it costs little, and it is what tells one billet from the next."""
        if not (self.is_overloaded and find_steel_rows(batch.height_mm, self._head.geometry).any()):
            return False
        self._shed_mm += len(batch.position_mm) * self._head.dy_mm
        if self._shed_mm > _LONGEST_SHED_MM:
            self._shed_mm = 0.0
        return self._shed_mm > 0

    def note(self, batch: ProfileBatch, busy_s: float) -> None:
        if self._head.type == "replay" and self._head.full_speed:  # a file waits
            return
        taken_s = (len(batch.position_mm) + batch.lost) / self._head.rate_hz
        self.behind_s = max(0.0, self.behind_s + busy_s - taken_s) if taken_s else 0.0
        limit_s = self._head.timeout_s * (_CAUGHT_UP if self.is_overloaded else 1)
        self.is_overloaded = self.behind_s > limit_s
