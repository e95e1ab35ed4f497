"""Answers whether a head can see the recipe's minimum flaw at this speed, and what to do if not."""

from typing import Literal

from msgspec import Struct

from billetscan.inspection.fitness import NARROWEST_FLAW_MM, POINTS_ACROSS, PROFILES_ALONG
from billetscan.inspection.settings import Recipe
from billetscan.panel.gauging import Gauge
from billetscan.profiles import HeadGeometry

# The edge of what the shipped model was trained on. Noise and jolts are for each mm of the least depth.
_MOST_NOISE = 0.1
_MOST_JOLT = 0.45
_MOST_MISSING = 0.15


class Check(Struct, frozen=True):
    name: str
    value: float
    limit: float
    passed: bool
    remedy: str


class Advice(Struct, frozen=True):
    answer: Literal["yes", "no", "unknown"]
    why: str
    checks: list[Check]


def advise(head: HeadGeometry, recipe: Recipe, gauge: Gauge | None, trouble: str, is_live: bool) -> Advice:
    """`trouble` is what the inspector holds against this head, if anything."""
    limits = [("dx_mm", head.dx_mm, NARROWEST_FLAW_MM / POINTS_ACROSS, "Its points are too far apart.")]
    if gauge:
        depth_mm, longest_mm = recipe.min_depth_mm, recipe.shortest_flaw_mm / PROFILES_ALONG
        limits += [
            ("pitch_mm", gauge.pitch_mm, longest_mm, "Raise its profile rate, or slow the line."),
            ("noise_mm", gauge.noise_mm, _MOST_NOISE * depth_mm, "It is noisy: check exposure and focus."),
            ("missing_share", gauge.missing_share, _MOST_MISSING, "Clean its window, or expose longer."),
            ("jolt_mm", gauge.jolt_mm, _MOST_JOLT * depth_mm, "Stiffen its mount, or guide the billet."),
        ]
    checks = [Check(name, value, most, value <= most * 1.001, remedy) for name, value, most, remedy in limits]
    if against := [f"{trouble}."] * bool(trouble) + [check.remedy for check in checks if not check.passed]:
        return Advice("no", " ".join(against), checks)
    if not is_live:
        return Advice("unknown", "No profiles are coming. The line may be standing.", checks)
    if gauge is None:
        return Advice("unknown", "It has not seen steel yet. Pass a billet.", checks)
    return Advice("yes", "Sampling, noise, returns and vibration are within their limits.", checks)
