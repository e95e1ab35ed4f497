"""What a plant may choose about inspection. These are also the sections of the YAML file."""

from typing import Annotated

from msgspec import Meta, Struct

FINEST_DEPTH_MM = 1.0  # what a model is trained to find. For a shallower flaw, the relief is magnified
FINEST_LENGTH_MM = 3.0


class Tracking(Struct, frozen=True, forbid_unknown_fields=True):
    """How steel is told from an empty conveyor, and how much of it may go unseen."""

    # A shorter gap is a blind stretch of one billet.
    min_spacing_mm: Annotated[float, Meta(ge=100, le=20_000)] = 500.0
    # How far a ragged or drooping cut may reach into the billet without raising an alarm.
    cut_end_mm: Annotated[float, Meta(ge=0, le=15)] = 15.0
    # Glare or a dropout up to this size only lowers the coverage.
    patch_width_mm: Annotated[float, Meta(ge=1, le=50)] = 5.0
    patch_length_mm: Annotated[float, Meta(ge=5, le=200)] = 30.0
    # How far the PLC's billet present may be off at either end, through its polls' lag and jitter.
    presence_slack_mm: Annotated[float, Meta(ge=50, le=5000)] = 300.0
    # By how much a billet may be shorter than its billet present, or away from the background at its ends.
    end_tolerance_mm: Annotated[float, Meta(ge=15, le=1000)] = 50.0
    # By how much the measured speed may differ from the PLC's line speed.
    speed_tolerance_percent: Annotated[float, Meta(ge=0.5, le=50)] = 3.0
    # A head whose reflectance on steel is mostly below this has a dim laser.
    dim_reflectance: Annotated[int, Meta(ge=0, le=254)] = 25


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """What each head should see of a product. Steel that differs is uninspected."""

    corner_radius_mm: Annotated[float, Meta(ge=3, le=200)] | None = None
    radius_tolerance_mm: Annotated[float, Meta(ge=0.5, le=100)] = 5.0
    least_width_mm: Annotated[float, Meta(ge=5, le=2000)] | None = None


class BilletLength(Struct, frozen=True, forbid_unknown_fields=True):
    """A live billet is good only within this range, which also confirms its ends."""

    min_mm: Annotated[float, Meta(ge=100, le=200_000)]
    max_mm: Annotated[float, Meta(ge=100, le=200_000)]


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """What counts as a flaw on one product."""

    model: str = "default"  # the name of a shipped model, or a path
    min_depth_mm: Annotated[float, Meta(ge=0.2, le=20)] = 1.0
    min_length_mm: Annotated[float, Meta(ge=1, le=10_000)] = FINEST_LENGTH_MM
    section: Section = Section()
    billet_length: BilletLength | None = None

    @property
    def shortest_flaw_mm(self) -> float:
        """What the heads must resolve. A greater `min_length_mm` does not excuse a deep flaw."""
        return min(self.min_length_mm, FINEST_LENGTH_MM)

    @property
    def depth_gain(self) -> float:
        return max(1.0, FINEST_DEPTH_MM / self.min_depth_mm)
