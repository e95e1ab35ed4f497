"""What the inspector asks of a head."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from billetscan.arrays import Flags, Floats
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch, TravelSample


class HeadError(Exception):
    """The head delivers nothing usable. The message is one line, and the same while the cause is.

    `last_valid` is set if positions that were already delivered are wrong from that sample on.
    """

    def __init__(
        self, message: str, reason: Reason = Reason.HEAD_FAILED, last_valid: TravelSample | None = None
    ) -> None:
        super().__init__(message)
        self.reason, self.last_valid = reason, last_valid

    def with_prefix(self, prefix: str) -> "HeadError":
        return HeadError(f"{prefix} {self}", self.reason, self.last_valid)

    def to_failure(self, head: str) -> "HeadFailure":
        return HeadFailure(head, str(self), self.reason, self.last_valid)


@dataclass(frozen=True, slots=True)
class HeadFailure:
    """A `HeadError` as it is passed on and recorded. What passes until the head's next batch is unseen."""

    head: str
    cause: str
    reason: Reason = Reason.HEAD_FAILED
    last_valid: TravelSample | None = None


Delivery = ProfileBatch | HeadFailure


class Head(Protocol):
    def read(self) -> ProfileBatch | None:
        """The profiles of the next few milliseconds, if any. After a `HeadError`, a new call reconnects."""

    def close(self) -> None: ...


def no_profiles(head: HeadGeometry) -> ProfileBatch:
    """What a sound head delivers while the line stands, if only the encoder triggers it."""
    return ProfileBatch(head.name, np.empty(0), np.empty((0, head.points), np.float32))


def find_steel_rows(height_mm: Floats, head: HeadGeometry) -> Flags:
    has_steel: Flags = np.count_nonzero(np.isfinite(height_mm), axis=1) >= head.min_steel_points
    return has_steel
