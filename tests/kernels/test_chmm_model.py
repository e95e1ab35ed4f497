import dataclasses
import json

import numpy as np
import pytest

from billetscan.inspection.chmm import Chmm
from tests.reference.chmm import random_model


def model_of(*sizes):
    return random_model(np.random.default_rng(0), *sizes)


@pytest.mark.parametrize(
    ("chains", "states", "features", "count"),
    [(5, 2, 5, 372), (5, 3, 5, 645), (1, 2, 5, 72), (1, 3, 5, 111), (1, 2, 25, 312), (1, 3, 25, 471)],
)
def test_parameter_counts_match_the_paper(chains, states, features, count):
    assert model_of(chains, states, 3, features).parameter_count == count


@pytest.mark.parametrize("chains", [1, 2, 3])
def test_a_model_survives_json(chains):
    stored = {name: array.tolist() for name, array in dataclasses.asdict(model_of(chains, 3)).items()}
    rebuilt = Chmm(**{name: np.asarray(value) for name, value in json.loads(json.dumps(stored)).items()})
    assert {name: array.tolist() for name, array in dataclasses.asdict(rebuilt).items()} == stored


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("start", lambda a: a[1:], "start has shape"),
        ("inner_transitions", lambda a: [], "inner_transitions has shape"),
        ("means", lambda a: a[0], "means has 3 axes"),
        ("means", lambda a: a * np.nan, "means has a value that is not finite"),
        ("means", lambda a: a + 1e10, "means must be within"),
        ("means", lambda a: a[..., :0], "1 to 64 features, not 0"),
        ("means", lambda a: np.zeros((9, 2, 2, 2)), "1 to 8 chains, not 9"),
        ("means", lambda a: np.zeros((8, 3, 2, 2)), "joint states.*not 6561"),
        ("weights", lambda a: a * 1.001, "weights does not sum to 1"),
        ("weights", lambda a: [[1], [1, 2]], "weights is not a rectangular array"),
        ("weights", lambda a: "heavy", "weights is not a rectangular array"),
        ("last_transitions", lambda a: a.swapaxes(0, 2), "last_transitions does not sum to 1"),
        ("first_transitions", lambda a: a + np.array([1, -1]), "first_transitions has a negative"),
        ("variances", lambda a: a * 0, "variances must be positive"),
    ],
)
def test_a_spoilt_model_is_refused_with_the_cause(name, spoil, message):
    model = model_of(3, 2)
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(model, **{name: spoil(getattr(model, name))})


def test_a_checked_model_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        model_of(3, 2).variances[0] = 0
