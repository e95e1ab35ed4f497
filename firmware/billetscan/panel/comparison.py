"""Sets what two models find on recorded billets against the reviews of their flaws."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from billetscan.journal.reader import Journal
from billetscan.panel.library import Compared, Library, RecordedBillet, Tally
from billetscan.results import Flaw, Stretch

_ALONG_MM, _ACROSS_MM = 10.0, 3.0  # as `billetscan evaluate` matches marks to flaws


@dataclass(frozen=True)
class Evidence:
    """A recorded billet, and what the line found on it."""

    billet: RecordedBillet
    scans: dict[str, Path]  # by head
    real: list[Flaw]
    false: list[Flaw]
    unreviewed: list[Flaw]

    @classmethod
    def of(cls, billet: RecordedBillet, library: Library, journal: Journal) -> "Evidence":
        stored = journal.numbered(billet.record.run, billet.record.billet)
        flaws, reviews = (journal.flaws(stored), journal.reviews(stored)) if stored else ([], {})
        said = {number: review.is_real for number, review in reviews.items()}
        real, false, unreviewed = (
            [flaw for flaw in flaws if said.get(flaw.id) is it] for it in (True, False, None)
        )
        scans = {head: library.scan_path(billet.name, at) for at, head in enumerate(billet.heads)}
        return cls(billet, scans, real, false, unreviewed)


class _Inspected(msgspec.Struct):
    file: str
    flaws: list[Flaw]
    uninspected: list[Stretch]


def compare(evidence: Sequence[Evidence], taught_from: list[str], old: str, new: str) -> list[Compared]:
    """`old` and `new` are what `billetscan inspect --json` printed with each model."""
    old_results, new_results = (msgspec.json.Decoder(_Inspected).decode_lines(text) for text in (old, new))
    return [
        Compared(
            billet=each.billet.record.billet,
            piece_id=each.billet.record.piece_id,
            was_taught=each.billet.name in taught_from,
            real=len(each.real),
            false=len(each.false),
            old=_tally(each, old_results),
            new=_tally(each, new_results),
        )
        for each in evidence
    ]


def _tally(evidence: Evidence, results: list[_Inspected]) -> Tally:
    own = [result for result in results if Path(result.file) in evidence.scans.values()]
    found = [flaw for result in own for flaw in result.flaws]

    def marked(flaws: list[Flaw]) -> int:
        return sum(any(_coincide(flaw, other) for other in found) for flaw in flaws)

    judged = {result.file for result in own} - {result.file for result in own if result.uninspected}
    return Tally(len(found), marked(evidence.real), marked(evidence.false), len(evidence.scans) - len(judged))


def _coincide(one: Flaw, other: Flaw) -> bool:
    return (
        one.head == other.head
        and max(one.start_mm - other.end_mm, other.start_mm - one.end_mm) <= _ALONG_MM
        and abs(one.across_mm - other.across_mm) <= (one.width_mm + other.width_mm) / 2 + _ACROSS_MM
    )
