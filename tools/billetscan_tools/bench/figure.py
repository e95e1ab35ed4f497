"""What passes between the benchmark and its parts. A part is a module with `figures(effort)`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    billets: int  # to time in memory
    live_billets: int  # to pass at line speed


@dataclass(frozen=True)
class Figure:
    """One row of the table. A target is in the unit of the value."""

    name: str
    value: float
    unit: str
    remark: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool | None:
        """None without a target."""
        if self.at_least is not None:
            return float(self.value) >= self.at_least
        return None if self.at_most is None else float(self.value) <= self.at_most


class LackingError(Exception):
    """This machine lacks something that a part needs. The message says what."""
