"""The parameters of a coupled hidden Markov model, checked once so that the kernels need not."""

from dataclasses import dataclass, fields

import numpy as np

from billetscan.arrays import Doubles

MOST_CHAINS = 8
MOST_STATES = 8
MOST_JOINT_STATES = 4096
MOST_MIXTURES = 16
MOST_FEATURES = 64
# Within these, float32 holds every log emission.
LARGEST_MEAN = 1e9
LEAST_VARIANCE, LARGEST_VARIANCE = 1e-12, 1e20

_SUM_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Chmm:
    """Chains side by side, each stepping by its own and its neighbours' last states. One chain is an HMM.

    A transition table that the model has no chain for is an empty array.
    """

    start: Doubles  # [chain, state]
    first_transitions: Doubles  # [own state, right neighbour's, new state]; one chain: [own state, new state]
    inner_transitions: Doubles  # [left neighbour's state, own, right neighbour's, new state], for all alike
    last_transitions: Doubles  # [left neighbour's state, own, new state]
    weights: Doubles  # [chain, state, component]
    means: Doubles  # [chain, state, component, feature]
    variances: Doubles  # likewise

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _frozen_numbers(field.name, getattr(self, field.name)))
        if self.means.ndim != 4:
            raise ValueError(f"means has {self.means.ndim} axes, not 4 (chain, state, component, feature)")
        check_sizes(*self.means.shape)
        self._check_shapes()
        self._check_values()

    @property
    def chains(self) -> int:
        return int(self.means.shape[0])

    @property
    def states(self) -> int:
        return int(self.means.shape[1])

    @property
    def mixtures(self) -> int:
        return int(self.means.shape[2])

    @property
    def features(self) -> int:
        return int(self.means.shape[3])

    @property
    def parameter_count(self) -> int:
        """Counted as the paper does: every stored number, though each distribution has one to spare."""
        return sum(getattr(self, field.name).size for field in fields(self))

    @property
    def transitions(self) -> list[Doubles]:
        """Each chain's table."""
        if self.chains == 1:
            return [self.first_transitions]
        return [self.first_transitions, *[self.inner_transitions] * (self.chains - 2), self.last_transitions]

    def _check_shapes(self) -> None:
        shapes = {
            "start": self.means.shape[:2],
            **transition_shapes(self.chains, self.states),
            "weights": self.means.shape[:3],
            "variances": self.means.shape,
        }
        for name, shape in shapes.items():
            if (found := getattr(self, name).shape) != shape:
                raise ValueError(f"{name} has shape {found}, but means of {self.means.shape} need {shape}")

    def _check_values(self) -> None:
        for name in ("start", *transition_shapes(self.chains, self.states), "weights"):
            probabilities = getattr(self, name)
            if (probabilities < 0).any():
                raise ValueError(f"{name} has a negative probability")
            if probabilities.size and (abs(probabilities.sum(axis=-1) - 1) > _SUM_TOLERANCE).any():
                raise ValueError(f"{name} does not sum to 1 over its last axis")
        if abs(self.means).max() > LARGEST_MEAN:
            raise ValueError(f"means must be within {LARGEST_MEAN:g} of 0")
        if self.variances.min() < LEAST_VARIANCE or self.variances.max() > LARGEST_VARIANCE:
            raise ValueError(f"variances must be positive, from {LEAST_VARIANCE:g} to {LARGEST_VARIANCE:g}")


def transition_shapes(chains: int, states: int) -> dict[str, tuple[int, ...]]:
    return {
        "first_transitions": (states,) * (3 if chains > 1 else 2),
        "inner_transitions": (states,) * 4 if chains > 2 else (0,),
        "last_transitions": (states,) * 3 if chains > 1 else (0,),
    }


def check_sizes(chains: int, states: int, mixtures: int, features: int) -> None:
    for name, size, most in (
        ("chains", chains, MOST_CHAINS),
        ("states", states, MOST_STATES),
        ("mixture components", mixtures, MOST_MIXTURES),
        ("features", features, MOST_FEATURES),
        ("joint states (states to the power of chains)", states**chains, MOST_JOINT_STATES),
    ):
        if not 1 <= size <= most:
            raise ValueError(f"a model has 1 to {most} {name}, not {size}")


def _frozen_numbers(name: str, value: object) -> Doubles:
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers") from error
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has a value that is not finite")
    array.flags.writeable = False
    return array
