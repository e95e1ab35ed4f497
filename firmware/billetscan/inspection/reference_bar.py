"""Passes or fails the box on a bar whose notches are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from billetscan.config.values import Name
from billetscan.results import BilletResult, Flaw

Along = Annotated[float, Meta(ge=0, le=100_000)]


class Notch(Struct, frozen=True):
    start_mm: Along
    end_mm: Along
    depth_mm: Annotated[float, Meta(ge=0.1, le=50)]
    across_mm: Annotated[float, Meta(ge=0, le=2000)] | None = None
    head: Name | None = None


class Tolerances(Struct, frozen=True):
    along_mm: Annotated[float, Meta(ge=0.1, le=500)] = 5.0
    across_mm: Annotated[float, Meta(ge=0.1, le=100)] = 5.0
    depth_mm: Annotated[float, Meta(ge=0.01, le=10)] = 0.3
    length_mm: Annotated[float, Meta(ge=0.1, le=500)] = 10.0
    other_marks: Annotated[int, Meta(ge=0, le=1000)] = 0


class Bar(Struct, frozen=True):
    length_mm: Annotated[float, Meta(ge=20, le=100_000)]
    notches: Annotated[dict[Name, Notch], Meta(min_length=1, max_length=200)]
    tolerances: Tolerances = Tolerances()


@dataclass(frozen=True)
class Check:
    what: str
    passed: bool
    seen: str


def check_bar(bar: Bar, result: BilletResult) -> Iterator[Check]:
    """The bar's length proves the encoder's scale. One mark cannot stand for two notches."""
    limits = bar.tolerances
    is_long_enough = abs(result.length_mm - bar.length_mm) <= limits.length_mm
    yield Check("length", is_long_enough, f"{result.length_mm:.1f} mm, expected {bar.length_mm:g}")
    blind = ", ".join(f"{stretch.start_mm:.0f} to {stretch.end_mm:.0f} mm" for stretch in result.uninspected)
    yield Check("coverage", not blind, f"uninspected: {blind}" if blind else f"{result.coverage:.1%}")

    others = list(result.flaws)
    for name, notch in bar.notches.items():
        near = [flaw for flaw in others if _is_at(flaw, notch, limits)]
        if not near:
            yield Check(f"notch {name}", False, f"not found at {notch.start_mm:g} to {notch.end_mm:g} mm")
            continue
        flaw = min(
            near, key=lambda flaw: abs(flaw.across_mm - (notch.across_mm or 0)) + _along_error_mm(flaw, notch)
        )
        others.remove(flaw)
        yield _measured(f"notch {name}", flaw, notch, limits)
    places = "".join(f"; {flaw.kind} at {flaw.start_mm:.0f} mm" for flaw in others[:5])
    yield Check("other marks", len(others) <= limits.other_marks, f"{len(others)}{places}")


def _along_error_mm(flaw: Flaw, notch: Notch) -> float:
    return max(abs(flaw.start_mm - notch.start_mm), abs(flaw.end_mm - notch.end_mm))


def _is_at(flaw: Flaw, notch: Notch, limits: Tolerances) -> bool:
    return (
        notch.head in (None, flaw.head)
        and (notch.across_mm is None or abs(flaw.across_mm - notch.across_mm) <= limits.across_mm)
        and flaw.start_mm <= notch.end_mm + limits.along_mm
        and flaw.end_mm >= notch.start_mm - limits.along_mm
    )


def _measured(what: str, flaw: Flaw, notch: Notch, limits: Tolerances) -> Check:
    too_deep_mm = flaw.depth_mm - notch.depth_mm
    is_deep_enough = too_deep_mm >= -limits.depth_mm or not flaw.floor_seen
    passed = (
        _along_error_mm(flaw, notch) <= limits.along_mm and is_deep_enough and too_deep_mm <= limits.depth_mm
    )
    depth = f"{flaw.depth_mm:.2f} mm deep" if flaw.floor_seen else "floor hidden"
    expected = f"{notch.start_mm:g} to {notch.end_mm:g}, {notch.depth_mm:g} deep"
    return Check(what, passed, f"{flaw.start_mm:.1f} to {flaw.end_mm:.1f} mm, {depth}; expected {expected}")
