"""The papers' data sets: equal classes in equal parts, and no billet in two parts."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Flags, Floats, Ints
from billetscan.errors import InputError
from billetscan.inspection.model import Pipeline
from billetscan.inspection.settings import Recipe
from billetscan.scan_files.reading import GLARE_SUFFIX
from billetscan_tools.labels import labels_path, read_labels
from billetscan_tools.parallel import each
from billetscan_tools.plant import PlantBillet
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.placement import FlawMix
from billetscan_tools.specimen import Specimen
from billetscan_tools.training.network import FOLDS, Cases
from billetscan_tools.training.networks import joined, stacked
from billetscan_tools.training.pair import Sizes
from billetscan_tools.training.segment_harvest import (
    CLASSES,
    FLAW,
    INTACT,
    PSEUDO_ERROR,
    Windows,
    harvest_segments,
    harvest_windows,
)

Billet = Callable[[], Sequence[Specimen]]  # all that must stay in one part

HOLD_OUT = FOLDS  # the part after the folds

_PAPERS_FLAWS = FlawMix(("minimum", "crack", "pit"), hidden_share=0)
_PIECE_MM, _FLAWS_PER_PIECE = 2000.0, 6
_HOLD_OUT_SHARE = 66 / 516


@dataclass(frozen=True)
class WindowSet:
    features: Floats  # [window, step, chain, feature]
    has_flaw: Flags  # [window, step, chain]
    folds: Ints


def in_window(flags: Flags) -> Flags:
    """Whether each window has any."""
    return np.asarray(flags.any(axis=tuple(range(1, flags.ndim))))


def simulated_billets(count: int, seed: int) -> list[Billet]:
    def make(own_seed: int) -> list[Specimen]:
        billet = draw_billet(own_seed, PAPERS_HEAD, _PIECE_MM, _FLAWS_PER_PIECE, mix=_PAPERS_FLAWS)
        return [Specimen.simulated(billet)]

    return [functools.partial(make, seed + number) for number in range(count)]


def labelled_billets(plant: Sequence[PlantBillet]) -> list[Billet]:
    """The scans of one file stay together, because they may be one billet under several heads."""
    files: dict[str, list[Specimen]] = {}
    for billet in plant:
        if not billet.is_labelled:
            raise InputError(f"{billet.name}: has no .flaws.csv beside it")
        files.setdefault(billet.name, []).append(billet.specimen)
    for name, specimens in files.items():
        if (listing := labels_path(Path(name), GLARE_SUFFIX)).exists() and (spots := read_labels(listing)):
            if len(specimens) > 1:
                raise InputError(f"{listing}: is for one scan, but {name} holds {len(specimens)}")
            patches = specimens[0].with_known(spots).flaw_patches
            if not all(len(patch.rows) for patch in patches):
                raise InputError(f"{listing}: lists glare that is off the billet")
            specimens[0] = dataclasses.replace(specimens[0], glare_patches=patches)
    return [specimens.copy for specimens in files.values()]


def draw_windows(billets: Sequence[Billet], pipeline: Pipeline, count: int, rng: Generator) -> WindowSet:
    """Half have a flaw. Of the others, up to half have glare, which the paper counts as intact."""

    def gather(number: int) -> Windows:
        found = [
            windows
            for specimen in billets[number]()
            for windows in harvest_windows(specimen, pipeline, Recipe(), Sizes.chains)
        ]
        return _joined([own.where(~in_window(np.isnan(own.features))) for own in found])

    harvests = list(each(gather, range(len(billets)), "gathering windows"))
    share, drawn = count // (2 * FOLDS), []
    for members in _dealt([int(in_window(own.has_flaw).sum()) for own in harvests], FOLDS):
        pool = _joined([harvests[member] for member in members])
        has_flaw, has_glare = in_window(pool.has_flaw), in_window(pool.has_glare)
        shiny = min(share // 2, int((has_glare & ~has_flaw).sum()))
        drawn += [
            pool.where(_some(has_flaw, share, "windows with a flaw", rng)),
            pool.where(_some(has_glare & ~has_flaw, shiny, "windows with glare", rng)),
            pool.where(_some(~has_glare & ~has_flaw, share - shiny, "intact windows", rng)),
        ]
    every = _joined(drawn)
    return WindowSet(every.features, every.has_flaw, np.arange(FOLDS, dtype=np.int32).repeat(2 * share))


def draw_segments(billets: Sequence[Billet], pipeline: Pipeline, count: int, rng: Generator) -> Cases:
    """With no glare known anywhere, there are two classes."""
    seed = int(rng.integers(1 << 32))

    def gather(number: int) -> tuple[Floats, Ints]:
        return stacked(
            [harvest_segments(own, pipeline, Recipe(), seed + number) for own in billets[number]()]
        )

    harvests = list(each(gather, range(len(billets)), "gathering segments"))
    has_glare = any((labels == PSEUDO_ERROR).any() for _, labels in harvests)
    classes = (FLAW, PSEUDO_ERROR, INTACT) if has_glare else (FLAW, INTACT)
    in_fold = round(count * (1 - _HOLD_OUT_SHARE) / FOLDS / len(classes))
    shares = [*[in_fold] * FOLDS, max(1, count // len(classes) - FOLDS * in_fold)]
    scarcest = [min(int((labels == label).sum()) for label in classes) for _, labels in harvests]
    drawn = []
    for members, share in zip(_dealt(scarcest, len(shares)), shares, strict=True):
        values, labels = stacked([harvests[member] for member in members])
        picks = [_some(labels == label, share, f"{CLASSES[label]} segments", rng) for label in classes]
        drawn.append((values[np.concatenate(picks)], np.arange(len(classes), dtype=np.int32).repeat(share)))
    return joined(drawn, "features", len(shares))


def _dealt(yields: Sequence[int], parts: int) -> list[list[int]]:
    """The billets of each part. The richest go first, each to the part that has least."""
    if len(yields) < parts:
        raise InputError(f"{parts} parts that share no billet need {parts} billets, not {len(yields)}")
    hands: list[list[int]] = [[] for _ in range(parts)]
    for billet in sorted(range(len(yields)), key=lambda billet: -yields[billet]):
        min(hands, key=lambda hand: (sum(yields[held] for held in hand), len(hand))).append(billet)
    return hands


def _some(eligible: Flags, count: int, what: str, rng: Generator) -> Ints:
    if eligible.sum() < count:
        raise InputError(
            f"one part's billets have {eligible.sum()} {what}, and need {count}; "
            "give more billets, or ask for fewer with --windows or --segments"
        )
    return rng.choice(np.flatnonzero(eligible), count, replace=False).astype(np.int32)


def _joined(parts: Sequence[Windows]) -> Windows:
    return Windows(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
