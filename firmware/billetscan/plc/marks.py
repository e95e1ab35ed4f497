"""From an alarm, which is a flaw's own extent, to a mark, which is what the gun should paint."""

import math

from msgspec.structs import replace

from billetscan.config.plc import MarksConfig
from billetscan.plc.registers import ALL_HEADS, KIND_CODES, AlarmSlot, as_mm, as_word
from billetscan.results import Alarm, Kind

_UNINSPECTED = KIND_CODES[Kind.UNINSPECTED]
_NO_FLAWS = _UNINSPECTED, KIND_CODES[Kind.TEST]


def mark_of(alarm: Alarm, head_number: int, config: MarksConfig) -> AlarmSlot:
    def margin_mm(position_mm: float) -> float:
        return config.margin_mm + abs(position_mm) * config.slip_percent / 100

    start_mm, end_mm = alarm.start_mm - margin_mm(alarm.start_mm), alarm.end_mm + margin_mm(alarm.end_mm)
    lacking_mm = max(0.0, config.min_length_mm - (end_mm - start_mm))
    return AlarmSlot(
        sequence=0,
        kind=KIND_CODES[alarm.kind],
        billet=alarm.billet,
        start_mm=as_mm(math.floor(start_mm - lacking_mm / 2)),  # outwards, so that the mark covers the flaw
        end_mm=as_mm(math.ceil(end_mm + lacking_mm / 2)),
        head=head_number,
        depth_um=as_word(alarm.depth_mm * 1000 + 0.5),
    )


def whole_billet(billet: int, end_mm: int) -> AlarmSlot:
    return AlarmSlot(0, _UNINSPECTED, billet, 0, end_mm, ALL_HEADS, 0)


def lane(mark: AlarmSlot) -> tuple[int, int, int]:
    """Only marks of one lane merge, so that an uninspected stretch or a test mark stays a kind of its own."""
    return mark.billet, mark.head, mark.kind if mark.kind in _NO_FLAWS else 0


def gap_mm(one: AlarmSlot, other: AlarmSlot) -> int:
    return max(one.start_mm - other.end_mm, other.start_mm - one.end_mm)


def bridged(mark: AlarmSlot, earlier: AlarmSlot) -> AlarmSlot:
    """Stretched to touch a mark that the PLC may already hold, and that therefore must not change."""
    return replace(
        mark, start_mm=min(mark.start_mm, earlier.end_mm), end_mm=max(mark.end_mm, earlier.start_mm)
    )


def merged(earlier: AlarmSlot, mark: AlarmSlot) -> AlarmSlot:
    """One mark that covers both, of the deeper one's kind."""
    deeper = max(earlier, mark, key=lambda each: each.depth_um)
    return replace(
        earlier,
        kind=deeper.kind,
        depth_um=deeper.depth_um,
        start_mm=min(earlier.start_mm, mark.start_mm),
        end_mm=max(earlier.end_mm, mark.end_mm),
        head=earlier.head if earlier.head == mark.head else ALL_HEADS,
    )
