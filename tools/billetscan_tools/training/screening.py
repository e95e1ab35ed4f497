"""Looks over a plant's billets before teaching: sets plain flaws aside, and refuses unsound data."""

import dataclasses
from collections.abc import Sequence

from billetscan.errors import InputError
from billetscan.inspection.acceptance import remove_size_limits
from billetscan.inspection.model import Model
from billetscan.inspection.scans import inspect_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.results import BilletResult, Flaw
from billetscan_tools.evaluation.matching import match
from billetscan_tools.parallel import each
from billetscan_tools.plant import PlantBillet
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.specimen import Specimen

LEAST_STEEL_MM = 2000.0

_PLAIN_MARGIN = 3.0  # in log odds above the base's threshold: such a flaw is never learned as normal
_MOST_FLAWS_PER_M = 4.0
_LEAST_COVERAGE = 0.8


def inspect_all(
    billets: Sequence[PlantBillet], model: Model, recipe: Recipe, tracking: Tracking
) -> list[BilletResult]:
    def run(number: int) -> BilletResult:
        specimen = billets[number].specimen
        return inspect_batches(specimen.head, specimen.batches(), model, recipe, tracking)[0]

    return list(each(run, range(len(billets)), "looking the billets over"))


def screened(
    billets: Sequence[PlantBillet], base: Model, recipe: Recipe, tracking: Tracking
) -> list[Specimen]:
    """The billets with their flaws known: from their labels, or else where the base model is sure.

    So are those that are too small for the recipe. No list holds them, and they are no false marks.
    """
    length_mm = sum(billet.specimen.length_mm for billet in billets)
    if length_mm < LEAST_STEEL_MM:
        raise InputError(
            f"the scans hold {length_mm:.0f} mm of steel; teaching needs {LEAST_STEEL_MM:.0f} mm, and "
            "ten billets are better"
        )
    assert base.second_stage
    sure = base.second_stage.with_threshold(base.second_stage.threshold + _PLAIN_MARGIN)
    results = inspect_all(billets, dataclasses.replace(base, second_stage=sure), recipe, tracking)
    for billet, result in zip(billets, results, strict=True):
        if result.coverage < _LEAST_COVERAGE:
            raise InputError(
                f"{billet.name}: only {result.coverage:.0%} of it could be judged, and teaching needs "
                f"{_LEAST_COVERAGE:.0%}; check the head's exposure and the scan's scale, or leave it out"
            )
    flaws = sum(
        len(result.flaws) for billet, result in zip(billets, results, strict=True) if not billet.is_labelled
    )
    if flaws > _MOST_FLAWS_PER_M * length_mm / 1000:
        raise InputError(
            f"{flaws} places on {length_mm / 1000:.0f} m look plainly like flaws, too many to tell "
            "what is normal; "
            "teach on better billets, or list each scan's true flaws in NAME.flaws.csv (a bare "
            "header means none)"
        )
    specimens = []
    for billet, result, small in zip(
        billets, results, _too_small(billets, base, recipe, tracking), strict=True
    ):
        known = billet.specimen.flaws if billet.is_labelled else map(_as_known, result.flaws)
        specimens.append(billet.specimen.with_known([*known, *map(_as_known, small)]))
    return specimens


def _too_small(
    billets: Sequence[PlantBillet], base: Model, recipe: Recipe, tracking: Tracking
) -> list[list[Flaw]]:
    if remove_size_limits(recipe) == recipe:
        return [[] for _ in billets]
    marked, found = (
        inspect_all(billets, base, one, tracking) for one in (recipe, remove_size_limits(recipe))
    )
    return [
        match([*map(_as_known, large.flaws)], every.flaws)[1]
        for large, every in zip(marked, found, strict=True)
    ]


def unlisted_flaw(
    billets: Sequence[PlantBillet], base: Model, recipe: Recipe, tracking: Tracking
) -> str | None:
    """Names the largest that the base model finds where a scan's labels say good steel."""
    labelled = [billet for billet in billets if billet.is_labelled]
    unlisted = [
        ((flaw.end_mm - flaw.start_mm) * flaw.width_mm * flaw.depth_mm, billet.name, flaw)
        for billet, result in zip(labelled, inspect_all(labelled, base, recipe, tracking), strict=True)
        for flaw in match(billet.specimen.flaws, result.flaws)[1]
    ]
    if not unlisted:
        return None
    _, name, flaw = max(unlisted, key=lambda each: each[0])
    return (
        f"{name} has what looks like a flaw from {flaw.start_mm:.0f} to {flaw.end_mm:.0f} mm, "
        f"{flaw.across_mm:.0f} mm across, which its list of flaws leaves out; add it there if it is one"
    )


def _as_known(flaw: Flaw) -> TrueFlaw:
    return TrueFlaw(
        flaw.kind, "suspected", flaw.start_mm, flaw.end_mm, flaw.across_mm, flaw.width_mm, flaw.depth_mm
    )
