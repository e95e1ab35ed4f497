"""The first paper's Tables 2 and 3: hidden Markov models on windows, and classifiers of single segments."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from billetscan.arrays import Flags, Floats
from billetscan.inspection.inference import forward
from billetscan_tools.comparison.rates import Rate
from billetscan_tools.comparison.samples import WindowSet, in_window
from billetscan_tools.training.network import FOLDS
from billetscan_tools.training.pair import Sizes, fit_apart


class Fitted(NamedTuple):
    finds_flaws: Callable[[Floats], Flags]  # in each window, or in each of their segments
    parameters: int


@dataclass(frozen=True)
class WindowResult:
    samples: Rate
    segments: Rate | None
    parameters: int  # of one class's model, where each class has one
    training_s: float  # of one fold
    window_us: float


def _coupled(windows: Floats) -> Floats:
    return windows


def _row_by_row(windows: Floats) -> Floats:
    return windows.reshape(len(windows), -1, 1, windows.shape[-1])


def _side_by_side(windows: Floats) -> Floats:
    return windows.reshape(*windows.shape[:2], 1, -1)


def _markov(arranged: Callable[[Floats], Floats], states: int, windows: Floats, has_flaw: Flags) -> Fitted:
    is_flawed = in_window(has_flaw)
    flaw, intact = fit_apart(
        arranged(windows[is_flawed]), arranged(windows[~is_flawed]), Sizes(states=states), 0
    )
    return Fitted(
        lambda new: forward(flaw, arranged(new)) > forward(intact, arranged(new)), flaw.parameter_count
    )


def _by_segment(
    make: Callable[[], Any], count: Callable[[Any], int], windows: Floats, has_flaw: Flags
) -> Fitted:
    features = windows.shape[-1]
    scaler = StandardScaler()
    classifier = make().fit(scaler.fit_transform(windows.reshape(-1, features)), has_flaw.ravel())
    return Fitted(
        lambda new: classifier.predict(scaler.transform(new.reshape(-1, features))).reshape(new.shape[:-1]),
        count(classifier),
    )


METHODS: dict[str, Callable[[Floats, Flags], Fitted]] = {
    **{
        f"{name}-{states}": functools.partial(_markov, arranged, states)
        for name, arranged in (("CHMM", _coupled), ("HMM", _row_by_row), ("HMM25", _side_by_side))
        for states in (2, 3)
    },
    **{
        f"{neighbours}NN": functools.partial(
            _by_segment,
            functools.partial(KNeighborsClassifier, neighbours),
            lambda fit: fit.n_samples_fit_ * fit.n_features_in_,
        )
        for neighbours in (3, 5, 7)
    },
    "SVM": functools.partial(
        _by_segment, lambda: SVC(C=2, gamma=0.0625), lambda fit: fit.support_vectors_.size
    ),
    "NB": functools.partial(
        _by_segment, GaussianNB, lambda fit: fit.theta_.size + fit.var_.size + fit.class_prior_.size
    ),
}


def cross_validate(method: str, data: WindowSet) -> WindowResult:
    """A classifier of segments gets a window right only if it gets all of its segments right."""
    samples, segments, parameters, training_s, judging_s = [], [], [], 0.0, 0.0
    for fold in range(FOLDS):
        held = data.folds == fold
        began_s = time.process_time()
        fitted = METHODS[method](data.features[~held], data.has_flaw[~held])
        trained_s = time.process_time()
        found = fitted.finds_flaws(data.features[held])
        training_s, judging_s = training_s + trained_s - began_s, judging_s + time.process_time() - trained_s
        parameters.append(fitted.parameters)
        if found.ndim == 1:
            samples.append(found == in_window(data.has_flaw[held]))
        else:
            segments.append(found == data.has_flaw[held])
            samples.append(segments[-1].all(axis=(1, 2)))
    return WindowResult(
        Rate.over(samples),
        Rate.over(segments) if segments else None,
        round(fmean(parameters)),
        training_s / FOLDS,
        1e6 * judging_s / len(data.folds),
    )
