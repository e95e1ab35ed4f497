"""What the next billet is called and how it is to be judged."""

import hashlib
import math
from collections import deque
from dataclasses import asdict, dataclass

import msgspec

from billetscan.inspection.model import Model
from billetscan.inspection.settings import Recipe

_FINGERPRINT_DIGITS = 16
_REMEMBERED = 256  # orders, between the reference point and the first head


@dataclass(frozen=True, eq=False)
class Standard:
    """A recipe with its model. To change either, order a new one."""

    recipe: Recipe
    model: Model
    name: str = ""
    fingerprint: str = ""


@dataclass(frozen=True, slots=True)
class Order:
    standard: Standard
    piece_id: str = ""


def fingerprint(model: Model) -> str:
    """Hash of the model file's keys and values, independent of its name, key order and whitespace."""
    # `asdict` includes the fields that took their default on decoding. msgspec's own encoding omits them.
    content = msgspec.msgpack.encode(asdict(model), enc_hook=lambda array: array.tolist(), order="sorted")
    return hashlib.sha256(content).hexdigest()[:_FINGERPRINT_DIGITS]


class Orders:
    """Kept by conveyor travel, because a head sees a head end some way after the reference point did."""

    def __init__(self, first: Order) -> None:
        self.latest = first
        self._given: deque[tuple[float, Order]] = deque([(-math.inf, first)], _REMEMBERED)

    def give(self, order: Order, travel_mm: float) -> None:
        if order != self.latest:
            self.latest = order
            self._given.append((travel_mm, order))

    def at(self, travel_mm: float) -> Order:
        standing = (order for given_mm, order in reversed(self._given) if given_mm <= travel_mm)
        return next(standing, self._given[0][1])

    def rewind(self, travel_mm: float) -> None:
        """After a reversal, the orders that were given farther on hold from `travel_mm`."""
        if self._given[-1][0] > travel_mm:
            while len(self._given) > 1 and self._given[-1][0] > travel_mm:
                self._given.pop()
            self._given.append((travel_mm, self.latest))

    def forget_travel(self) -> None:
        self._given.clear()
        self._given.append((-math.inf, self.latest))
