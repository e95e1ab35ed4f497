"""Plays a recording in the place of its heads."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from billetscan.config.heads import HeadConfig
from billetscan.errors import InputError
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import Delivery, HeadFailure, no_profiles
from billetscan.heads.recording import RecordedTravelCheck, Recording, read_recording
from billetscan.profiles import ProfileBatch

_POLL_S = 0.05


def matching_recording(heads: Sequence[HeadConfig]) -> Recording:
    """It may hold more heads than these."""
    recording = read_recording(Path(heads[0].file))
    for head in heads:
        if head.geometry not in recording.heads:
            held = "; ".join(
                f"{each.name}: points {each.points}, dx_mm {each.dx_mm}, dy_mm {each.dy_mm}, "
                f"offset_mm {each.offset_mm}"
                for each in recording.heads
            )
            raise InputError(f"{recording.path} has no head like {head.name!r}. It has {held}")
    return recording


def validate_recording(heads: Sequence[HeadConfig]) -> None:
    """Decodes every entry. Raises `InputError` if one is damaged, or if a head has no profiles."""
    recording = matching_recording(heads)
    recorded_names = {delivery.head for delivery in recording if isinstance(delivery, ProfileBatch)}
    for head in heads:
        if head.name not in recorded_names:
            raise InputError(f"{recording.path} contains no profiles of head {head.name!r}")


def played(
    recording: Recording, heads: Sequence[HeadConfig], conveyor: Conveyor
) -> Generator[Delivery | None, None, None]:
    """All heads from one thread, in the recorded order. At the end or at a read error, all heads fail."""
    try:
        yield from _pace_deliveries(recording, heads, conveyor)
        cause = f"{recording.path} has ended"
    except InputError as error:
        cause = str(error)
    while True:
        yield from (HeadFailure(head.name, cause) for head in heads)
        time.sleep(_POLL_S)


def _pace_deliveries(
    recording: Recording, heads: Sequence[HeadConfig], conveyor: Conveyor
) -> Iterator[Delivery | None]:
    geometries = {head.name: head.geometry for head in heads}
    working: set[str] = set()
    travel_check = RecordedTravelCheck(recording.heads, None if heads[0].full_speed else conveyor)
    started_s = time.monotonic()
    for time_s, delivery in _laps(recording, heads[0].loop):
        if delivery.head not in geometries:
            yield None  # lets the thread stop, even if every entry belongs to another head
            continue
        while not heads[0].full_speed and (early_s := started_s + time_s - time.monotonic()) > 0:
            time.sleep(min(early_s, _POLL_S))
            if early_s > _POLL_S:  # the line stood
                yield from (no_profiles(geometries[name]) if name in working else None for name in geometries)
        delivery = travel_check.check_delivery(delivery, started_s + time_s)
        if isinstance(delivery, ProfileBatch):
            delivery = replace(
                delivery, monotonic_s=time.monotonic() if heads[0].full_speed else started_s + time_s
            )
        (working.add if isinstance(delivery, ProfileBatch) else working.discard)(delivery.head)
        yield delivery


def _laps(recording: Recording, loop: bool) -> Iterator[tuple[float, Delivery]]:
    """Each lap goes on in time and position where the one before ended."""
    lap_s = lap_mm = 0.0
    while True:
        time_s, first_mm, last_mm = 0.0, math.inf, -math.inf
        for time_s, delivery in recording.timed():
            if isinstance(delivery, ProfileBatch):
                first_mm = min(first_mm, delivery.position_mm.min())
                last_mm = max(last_mm, delivery.position_mm.max())
                delivery = replace(delivery, position_mm=delivery.position_mm + lap_mm)
            elif last_valid := delivery.last_valid:
                delivery = replace(
                    delivery, last_valid=last_valid._replace(travel_mm=last_valid.travel_mm + lap_mm)
                )
            yield lap_s + time_s, delivery
        if not loop or first_mm > last_mm:
            return
        lap_s, lap_mm = lap_s + time_s, lap_mm + last_mm - first_mm + recording.heads[0].dy_mm
