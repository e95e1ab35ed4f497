"""A trained model and its file: versioned JSON, checked on load."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from billetscan.errors import InputError
from billetscan.files import guard_against_overwriting, write_whole
from billetscan.inspection.chmm import Chmm
from billetscan.inspection.features import Thresholds
from billetscan.inspection.network import Network
from billetscan.inspection.second_stage import SecondStage, Trees
from billetscan.inspection.shipped_models import list_shipped_models

FORMAT, VERSION = "billetscan model", 1
LARGEST_FILE_BYTES = 32 << 20

_STAGES = {"trees": Trees, "network": Network}
_FEATURES = 5
_MOST_STEPS = 64


@dataclass(frozen=True)
class Pipeline:
    """How profiles become what the classifiers read."""

    detrending: Literal["section", "svd"] = "section"
    agreed_depth: bool = True
    steps: int = 10
    features: Thresholds | None = None  # set where the 40 features are in use
    # Of a missing point's missing neighbour to the side. Over 1.5, a hole in one profile is a hollow.
    side_weight: float = 1.0

    def __post_init__(self) -> None:
        if not 2 <= self.steps <= _MOST_STEPS:
            raise ValueError(f"a window has 2 to {_MOST_STEPS} steps, not {self.steps}")
        if not 0 <= self.side_weight <= 2:
            raise ValueError(f"side_weight is 0 to 2, not {self.side_weight}")


PAPERS_PIPELINE = Pipeline("svd", agreed_depth=False)


@dataclass(frozen=True, eq=False)
class Model:
    pipeline: Pipeline
    flaw: Chmm | None
    intact: Chmm | None
    window_threshold: float  # a window alarms if the flaw model's log likelihood is this much the greater
    segment_threshold: float  # likewise for a segment on the Viterbi paths of such a window
    second_stage: SecondStage | None
    origin: dict[str, str | int | float] = field(default_factory=dict)  # how it was made, for people
    segment_classifier: Network | None = None  # in place of `flaw` and `intact`

    def __post_init__(self) -> None:
        if not (self.flaw is None) == (self.intact is None) == (self.segment_classifier is not None):
            raise ValueError("a model has either the flaw and the intact CHMM, or a segment_classifier")
        if self.flaw and self.intact and self.flaw.means.shape != self.intact.means.shape:
            raise ValueError("the flaw and the intact model differ in size")
        if self.flaw and self.flaw.features != _FEATURES:
            raise ValueError(f"a segment has {_FEATURES} features, not {self.flaw.features}")
        if self.segment_classifier and not self.segment_classifier.features:
            raise ValueError("a segment_classifier's inputs must be features, and it must ask for one")
        stages = self.segment_classifier, self.second_stage
        if not self.pipeline.features and any(stage and stage.features is not None for stage in stages):
            raise ValueError("a network that reads features needs their thresholds in pipeline.features")
        if not (math.isfinite(self.window_threshold) and math.isfinite(self.segment_threshold)):
            raise ValueError("thresholds must be finite")

    def chmms(self) -> tuple[Chmm, Chmm]:
        if not (self.flaw and self.intact):
            raise InputError("this needs a model with CHMMs, not one with a segment classifier")
        return self.flaw, self.intact


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    model: msgspec.Raw


def load_model(name_or_path: str) -> Model:
    """A shipped model by its name, or any model by its path."""
    shipped = list_shipped_models()
    path = shipped.get(name_or_path, Path(name_or_path))
    try:
        with path.open("rb") as stream:
            content = stream.read(LARGEST_FILE_BYTES + 1)
    except OSError as error:
        names = ", ".join(sorted(shipped))
        raise InputError(
            f"{path}: cannot read the model: {error.strerror} (shipped models: {names})"
        ) from error
    if len(content) > LARGEST_FILE_BYTES:
        raise InputError(f"{path}: a model file has at most {LARGEST_FILE_BYTES >> 20} MB")
    try:
        file = msgspec.json.decode(content, type=_File)
        if (file.format, file.version) != (FORMAT, VERSION):
            raise InputError(
                f"{path}: is {file.format!r} version {file.version}, not {FORMAT!r} version {VERSION}"
            )
        with np.errstate(over="ignore", invalid="ignore"):  # the model's own checks name what overflowed
            return msgspec.json.decode(file.model, type=Model, dec_hook=_built)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a usable model: {error}") from error


def check_destination(path: Path) -> None:
    """Call this before the work of training. It keeps a slip of `--out` from overwriting a scan."""
    guard_against_overwriting(path, FORMAT, "a model")


def save_model(model: Model, path: Path) -> None:
    content = msgspec.json.encode({"format": FORMAT, "version": VERSION, "model": model}, enc_hook=_listed)
    try:
        write_whole(path, content + b"\n")
    except OSError as error:
        raise InputError(f"{path}: cannot write the model: {error.strerror}") from error


def _built(wanted: type, value: Any) -> Any:
    if wanted is not SecondStage:
        return np.asarray(value)
    if value is None:
        return None
    kind = msgspec.convert(value, dict[str, Any]).get("kind")
    if kind not in _STAGES:
        raise ValueError(f"a second stage's kind is {' or '.join(_STAGES)}, not {kind!r}")
    return msgspec.convert(value, _STAGES[kind], dec_hook=_built)


def _listed(array: Any) -> Any:
    # Through text, a float32 keeps its own short digits.
    return (array.astype(str).astype(float) if array.dtype == np.float32 else array).tolist()
