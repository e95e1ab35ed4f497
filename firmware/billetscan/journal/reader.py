"""Looks things up in the journal, from any process, while the box runs or not."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from msgspec import Struct

from billetscan.errors import InputError
from billetscan.journal.entries import BilletRecord, Event, Review, Setup
from billetscan.journal.schema import FILE_NAME, connect
from billetscan.results import Excerpt, Flaw, Stretch, Verdict

_LAST_ID = 2**63 - 1
_LAST_VERSION_WITH_BLANK_QUEUE = 2
_PAGE = 1000  # a query that stayed open for a whole export would make the write-ahead log grow

Row = TypeVar("Row")


class StoredBillet(BilletRecord, frozen=True):
    id: int = 0


class Search(Struct, frozen=True):
    piece: str | None = None  # in any case; * stands for any text
    since_unix_s: float | None = None
    before_unix_s: float | None = None
    verdict: Verdict | None = None

    @classmethod
    def of_days(
        cls, piece: str | None, first: date | None, last: date | None, verdict: Verdict | None
    ) -> Self:
        """From the first day up to and including the last, in the box's time zone."""
        return cls(piece, _midnight_unix_s(first, 0), _midnight_unix_s(last, 1), verdict)

    def conditions(self) -> dict[str, object]:
        pattern = self.piece and self.piece.translate(
            str.maketrans({"*": "%", "%": "!%", "_": "!_", "!": "!!"})
        )
        wanted = {
            "piece_id LIKE ? ESCAPE '!'": pattern,
            "started_unix_s >= ?": self.since_unix_s,
            "started_unix_s < ?": self.before_unix_s,
            "verdict = ?": self.verdict,
        }
        return {condition: value for condition, value in wanted.items() if value is not None}


def _midnight_unix_s(day: date | None, days_later: int) -> float | None:
    try:
        return datetime.combine(day + timedelta(days_later), time()).timestamp() if day else None
    except (OverflowError, ValueError) as error:
        raise InputError(f"the year {day and day.year} is out of range") from error


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.row_factory = sqlite3.Row
        self._setups: dict[str, Setup | None] = {}

    def latest(self, search: Search, count: int, before_id: int = _LAST_ID) -> list[StoredBillet]:
        """Newest first. For the next page, give the last one's `id`."""
        return self._billets(search.conditions() | {"id < ?": before_id}, "DESC", count)

    def earliest(self, search: Search, count: int, after_id: int = 0) -> list[StoredBillet]:
        return self._billets(search.conditions() | {"id > ?": after_id}, "ASC", count)

    def every(self, search: Search) -> Iterator[StoredBillet]:
        """Oldest first."""
        last_id = 0
        while page := self.earliest(search, _PAGE, last_id):
            yield from page
            last_id = page[-1].id

    def billet(self, row_id: int) -> StoredBillet | None:
        return next(iter(self._billets({"id = ?": row_id}, "ASC", 1)), None)

    def numbered(self, run: int, billet: int) -> StoredBillet | None:
        return next(iter(self._billets({"run = ?": run, "billet = ?": billet}, "ASC", 1)), None)

    def reviews(self, billet: StoredBillet) -> dict[int, Review]:
        """By flaw."""
        query = "SELECT ? AS run, ? AS billet, * FROM reviews WHERE billet_id = ?"
        return {each.flaw: each for each in self._rows(Review, query, billet.run, billet.billet, billet.id)}

    def unreviewed(self, count: int) -> list[tuple[int, int]]:
        """The newest flaws that nobody has looked at, each as its billet's `id` and its own."""
        query = (
            "SELECT billet_id, id FROM flaws WHERE NOT EXISTS (SELECT 1 FROM reviews "
            "WHERE billet_id = flaws.billet_id AND flaw = flaws.id) ORDER BY billet_id DESC, id DESC LIMIT ?"
        )
        return [(billet_id, flaw) for billet_id, flaw in self._database.execute(query, [count])]

    def table(self, query: str, **values: object) -> list[dict[str, Any]]:
        return [dict(row) for row in self._database.execute(query, values)]

    def flaws(self, billet: StoredBillet) -> list[Flaw]:
        query = (
            "SELECT * FROM flaws LEFT JOIN flaw_depth_positions USING (billet_id, id) "
            "WHERE billet_id = ? ORDER BY start_mm, id"
        )
        return self._rows(Flaw, query, billet.id)

    def uninspected(self, billet: StoredBillet) -> list[Stretch]:
        query = (
            "SELECT head, start_mm, end_mm, ifnull(cause, '') AS cause FROM uninspected "
            "LEFT JOIN uninspected_causes USING (billet_id, head, start_mm, end_mm) "
            "WHERE billet_id = ? ORDER BY start_mm, uninspected.rowid"
        )
        return self._rows(Stretch, query, billet.id)

    def excerpt(self, billet: StoredBillet, flaw: int) -> Excerpt | None:
        query = "SELECT ? AS billet, * FROM excerpts WHERE billet_id = ? AND flaw = ?"
        return next(iter(self._rows(Excerpt, query, billet.billet, billet.id, flaw)), None)

    def setup(self, billet: StoredBillet) -> Setup | None:
        if billet.setup not in self._setups:
            found = self._rows(Setup, "SELECT * FROM setups WHERE fingerprint = ?", billet.setup)
            self._setups[billet.setup] = next(iter(found), None)
        return self._setups[billet.setup]

    def events(self, count: int) -> list[Event]:
        """Newest first."""
        return self._rows(Event, "SELECT * FROM events ORDER BY id DESC LIMIT ?", count)

    def _billets(self, conditions: dict[str, object], direction: str, count: int) -> list[StoredBillet]:
        query = f"SELECT * FROM billets WHERE {' AND '.join(conditions)} ORDER BY id {direction} LIMIT ?"
        return self._rows(StoredBillet, query, *conditions.values(), count)

    def _rows(self, kind: type[Row], query: str, *values: Any) -> list[Row]:
        return [
            msgspec.convert(dict(row), kind, strict=False) for row in self._database.execute(query, values)
        ]


def has_history(state_dir: str) -> bool:
    """Whether a queue file must have been saved beside this journal. True if the journal is unreadable.

    Releases with journal version 2 left the queue file blank until the inspector's first report.
    """
    if not Path(state_dir, FILE_NAME).is_file():
        return False
    try:
        with reading(state_dir) as journal:
            (row,) = journal.table("PRAGMA user_version")
            return row["user_version"] > _LAST_VERSION_WITH_BLANK_QUEUE or bool(journal.latest(Search(), 1))
    except InputError:
        return True


@contextmanager
def reading(state_dir: str) -> Iterator[Journal]:
    path = Path(state_dir, FILE_NAME)
    try:
        path.stat()
        with closing(connect(path, writing=False)) as database:
            yield Journal(database)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{path}: there is no journal; the box has not run with this state_dir") from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (sqlite3.Error, msgspec.ValidationError) as error:
        raise InputError(f"{path}: cannot read the journal: {error}") from error
