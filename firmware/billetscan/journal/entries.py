"""What goes into the journal, besides the inspector's evidence."""

import hashlib
from collections.abc import Collection
from importlib.metadata import version
from typing import Self

import msgspec
from msgspec import Struct

from billetscan.config.schema import Config
from billetscan.results import Verdict


class Setup(Struct, frozen=True):
    """The software and the configuration that judged a billet."""

    fingerprint: str
    software: str
    config: str  # JSON, with every default filled in

    @classmethod
    def of(cls, config: Config) -> Self:
        software, encoded = version("billetscan"), msgspec.json.encode(config)
        return cls(hashlib.sha256(software.encode() + encoded).hexdigest()[:16], software, encoded.decode())


class BilletRecord(Struct, frozen=True):
    """A later record of the same run and billet replaces the earlier."""

    run: int  # billet numbers alone start again with a new queue file
    billet: int
    started_unix_s: float
    piece_id: str
    recipe: str
    model: str
    setup: str  # `Setup.fingerprint`
    shadow: bool = False
    verdict: Verdict | None = None  # None while it passes
    length_mm: float = 0.0
    coverage: float = 0.0
    flaws: int = 0
    too_late: bool = False
    overflow: bool = False


class UninspectedBillet(Struct, frozen=True):
    """The link voided the whole of a billet's inspection. Stored as one interval for each head."""

    run: int
    billet: int
    heads: tuple[str, ...]
    length_mm: float  # 0 if unknown
    cause: str  # a `Reason.key`


class RunStarted(Struct, frozen=True):
    """A new inspector reports, so nothing more will arrive about the billets of earlier runs."""

    run: int
    previous_run: int  # 0 if unknown
    heads: tuple[str, ...]


class Event(Struct, frozen=True):
    unix_s: float
    kind: str
    text: str


class Review(Struct, frozen=True):
    """What a person made of a flaw. It replaces an earlier review, and never changes the verdict."""

    run: int
    billet: int
    flaw: int
    unix_s: float
    is_real: bool | None  # None is undecided
    note: str


class HeadReading(Struct, frozen=True):
    """A spot check of a head on passing steel."""

    unix_s: float
    head: str
    height_mm: float
    noise_mm: float
    missing_share: float
    jolt_mm: float


def format_billet_numbers(numbers: Collection[int]) -> str:
    """For the text of an event."""
    return (
        f"{len(numbers)} billets from {min(numbers)} to {max(numbers)}"
        if len(numbers) > 1
        else f"billet {min(numbers)}"
    )
