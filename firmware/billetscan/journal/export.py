"""Billets with their flaws, as JSON lines or as a table for a spreadsheet."""

import csv
import functools
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import IO, Any

import msgspec

from billetscan.journal.entries import Review
from billetscan.journal.reader import Journal, StoredBillet
from billetscan.results import Kind

_BILLET_COLUMNS = (
    *("billet", "started", "piece_id", "verdict", "length_mm", "coverage", "flaw_count"),
    *("shadow", "too_late", "overflow", "recipe", "model", "software", "setup"),
)
_FLAW_COLUMNS = (
    *("flaw", "head", "kind", "start_mm", "end_mm", "across_mm", "width_mm", "depth_mm", "floor_seen"),
    *("is_real", "note", "cause", "deepest_at_mm"),
)
_NO_FINDING = [""] * len(_FLAW_COLUMNS)
_USERS_TEXT = {"piece_id", "recipe", "head", "model", "setup", "note"}
# A spreadsheet leaves this alone. Anything else it may run, or turn into a number, a date or a truth value.
_PLAIN_TEXT = re.compile(
    r"(?!true$|false$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))[a-z]|$", re.IGNORECASE
)


def local_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s).astimezone().isoformat(timespec="seconds")


def described(journal: Journal, billet: StoredBillet) -> dict[str, Any]:
    setup, flaws = journal.setup(billet), journal.flaws(billet)
    reviews = journal.reviews(billet) if flaws else {}
    facts = msgspec.to_builtins(billet) | {
        "started": local_time(billet.started_unix_s),
        "flaw_count": billet.flaws,
        "software": setup.software if setup else "",
    }
    return {name: facts[name] for name in _BILLET_COLUMNS} | {
        "flaws": [msgspec.to_builtins(flaw) | _reviewed(reviews.get(flaw.id)) for flaw in flaws],
        "uninspected": [msgspec.to_builtins(stretch) for stretch in journal.uninspected(billet)],
    }


def _reviewed(review: Review | None) -> dict[str, Any]:
    return {"is_real": review and review.is_real, "note": review.note if review else ""}


def write_json(billets: Iterable[dict[str, Any]], output: IO[str]) -> None:
    for billet in billets:
        output.write(msgspec.json.encode(billet).decode() + "\n")


def write_csv(billets: Iterable[dict[str, Any]], output: IO[str], header: bool = True) -> None:
    table = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    if header:
        output.write("\N{BYTE ORDER MARK}")  # without it Excel does not take the file for UTF-8
        table.writerow((*_BILLET_COLUMNS, *_FLAW_COLUMNS))
    for billet in billets:
        findings = [flaw | {"flaw": flaw["id"]} for flaw in billet["flaws"]]
        findings += [stretch | {"kind": Kind.UNINSPECTED} for stretch in billet["uninspected"]]
        start = _cells(billet, _BILLET_COLUMNS)
        table.writerows([start + _cells(each, _FLAW_COLUMNS) for each in findings] or [start + _NO_FINDING])


def _cells(facts: dict[str, Any], columns: Sequence[str]) -> list[Any]:
    return [_as_text(facts.get(name, "")) if name in _USERS_TEXT else facts.get(name, "") for name in columns]


@functools.lru_cache(maxsize=256)  # most of it is the same from row to row
def _as_text(text: str) -> str:
    # Where the list separator is a semicolon, a spreadsheet starts a cell after each, even within quotes.
    return ";".join(part if _PLAIN_TEXT.match(part) else f"'{part}" for part in text.split(";"))
