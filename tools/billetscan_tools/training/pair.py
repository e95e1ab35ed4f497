"""Trains the flaw and the intact CHMM: apart, as the paper does, or to differ only where a flaw does."""

from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.inspection.chmm import Chmm, transition_shapes
from billetscan_tools.training.chmm import fit_chmm
from billetscan_tools.training.clustering import cluster

_VARIANCE_FLOOR = 0.02
_LOWEST = 4  # the feature: minus the root of the depth, in units of the least flaw depth
_PLAIN_DEPTH = 0.47


@dataclass(frozen=True)
class Sizes:
    chains: int = 5
    states: int = 3
    mixtures: int = 3


def fit_apart(flawed: Floats, intact: Floats, sizes: Sizes, seed: int) -> tuple[Chmm, Chmm]:
    flaw_fit, intact_fit = (
        fit_chmm(windows, states=sizes.states, mixtures=sizes.mixtures, seed=seed)
        for windows in (flawed, intact)
    )
    return flaw_fit.model, intact_fit.model


def fit_together(flawed: Floats, intact: Floats, sizes: Sizes, seed: int) -> tuple[Chmm, Chmm]:
    """Both models get the same states for plain steel, and only the flaw model one for hollows.

    Most segments of a window with a flaw are plain. Trained apart, the models describe those a little
    differently, and over 50 segments that drowns a small flaw. Glare's hollows are kept from the intact
    model too, or a flaw beside glare would pass with it: the second stage tells those apart.
    """
    plain = np.where(intact[..., _LOWEST:] ** 2 > _PLAIN_DEPTH, np.float32(np.nan), intact)
    shared = fit_chmm(
        plain, states=sizes.states - 1, mixtures=sizes.mixtures, seed=seed, variance_floor=_VARIANCE_FLOOR
    ).model
    hollows = flawed[flawed[..., _LOWEST] ** 2 > _PLAIN_DEPTH]
    own = cluster(hollows[:, None, None], 1, sizes.mixtures, seed)[0]
    flaw_fit = fit_chmm(
        flawed,
        seed=seed,
        variance_floor=_VARIANCE_FLOOR,
        start=_with_last_state_of(own, shared),
        fixed_states=shared.states,
    )
    # The intact model repeats a state, so that the two are of one size and run side by side.
    intact_fit = fit_chmm(
        plain, seed=seed, start=_with_last_state_of(shared, shared), fixed_states=sizes.states
    )
    return flaw_fit.model, intact_fit.model


def _with_last_state_of(donor: Chmm, shared: Chmm) -> Chmm:
    chains, states = shared.chains, shared.states + 1

    def extended(name: str) -> Doubles:
        values = getattr(shared, name)
        return np.concatenate(
            (values, np.broadcast_to(getattr(donor, name)[:, -1:], values[:, :1].shape)), axis=1
        )

    return Chmm(
        start=np.full((chains, states), 1 / states),
        **{name: np.full(shape, 1 / states) for name, shape in transition_shapes(chains, states).items()},
        **{name: extended(name) for name in ("weights", "means", "variances")},
    )
