"""Writes entries into an open journal and keeps it within its bound. Writing one twice does no harm."""

import sqlite3
import time
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct, to_builtins
from msgspec.structs import astuple, fields

from billetscan.journal.entries import (
    BilletRecord,
    Event,
    HeadReading,
    Review,
    RunStarted,
    Setup,
    UninspectedBillet,
    format_billet_numbers,
)
from billetscan.plc.messages import Details, DroppedEvidence, Evidence, Parcel
from billetscan.plc.registers import TO_THE_TAIL_MM
from billetscan.plc.states import Reason
from billetscan.results import Excerpt, Stretch

_EXCERPT_SHARE = 0.5  # of the bound, so that excerpts cannot push out the billets
_EXCERPT_ROW_BYTES = 100
_BYTES_PER_EVENT = 2000  # of the bound; an event or a reading takes about a thirtieth of that
_MAX_OPEN_BILLETS = 100  # only the latest rows can lack a verdict
_LOG_BYTES = 5_000_000  # the write-ahead log counts towards the bound

# Column names and named SQL parameters are the structs' encoded field names.
_BILLET_COLUMNS = ", ".join(field.encode_name for field in fields(BilletRecord))
_BILLET_VALUES = ", ".join(f":{field.encode_name}" for field in fields(BilletRecord))
# The other columns are fixed at arrival, and a link that lost its queue file no longer knows them.
_BILLET_UPDATES = ", ".join(
    f"{name} = :{name}" for name in ("verdict", "length_mm", "coverage", "flaws", "too_late", "overflow")
)
_INSERT_FLAW = (
    "INSERT OR REPLACE INTO flaws VALUES "
    "(:billet_id, :id, :head, :kind, :start_mm, :end_mm, :across_mm, :width_mm, :depth_mm, :floor_seen)",
    "INSERT OR REPLACE INTO flaw_depth_positions VALUES (:billet_id, :id, :deepest_at_mm)",
)
_INSERT_INTERVAL = (
    "INSERT OR IGNORE INTO uninspected VALUES (:billet_id, :head, :start_mm, :end_mm)",
    "INSERT OR IGNORE INTO uninspected_causes VALUES (:billet_id, :head, :start_mm, :end_mm, :cause)",
)


class Delivery(Struct, frozen=True):
    run: int
    parcel: Parcel


Entry = Setup | BilletRecord | UninspectedBillet | RunStarted | Event | Review | HeadReading | Delivery


def store(database: sqlite3.Connection, entries: Iterable[Entry], max_bytes: float) -> None:
    """All of them or none."""
    with database:
        for entry in entries:
            match entry:
                case Setup():
                    database.execute("INSERT OR IGNORE INTO setups VALUES (?, ?, ?)", astuple(entry))
                case BilletRecord():
                    database.execute(
                        f"INSERT INTO billets ({_BILLET_COLUMNS}) VALUES ({_BILLET_VALUES}) "
                        f"ON CONFLICT (run, billet) DO UPDATE SET {_BILLET_UPDATES}",
                        to_builtins(entry),
                    )
                case UninspectedBillet():
                    _store_uninspected_billet(database, entry)
                case Event():
                    _store_event(database, entry)
                case RunStarted():
                    _close_earlier_runs(database, entry)
                case Review():
                    database.execute(
                        "INSERT OR REPLACE INTO reviews SELECT id, :flaw, :unix_s, :is_real, :note "
                        "FROM billets WHERE run = :run AND billet = :billet",
                        to_builtins(entry),
                    )
                case HeadReading():
                    database.execute("INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?)", astuple(entry))
                case Delivery():
                    _store_delivery(database, entry)
        _retire(database, max_bytes)


def _store_event(database: sqlite3.Connection, event: Event) -> None:
    database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?)", astuple(event))


def _store_loss(database: sqlite3.Connection, text: str) -> None:
    _store_event(database, Event(time.time(), "journal", text))


def _close_earlier_runs(database: sqlite3.Connection, entry: RunStarted) -> None:
    # The link closes the billets that it knows. These were lost with the queue file, or came with a backup.
    open_billets = database.execute(
        "UPDATE billets SET verdict = 'uninspected' WHERE verdict IS NULL AND run != ? "
        "AND id > (SELECT max(id) FROM billets) - ? RETURNING run, billet",
        (entry.run, _MAX_OPEN_BILLETS),
    ).fetchall()
    for run, billet in open_billets:
        _store_uninspected_billet(
            database, UninspectedBillet(run, billet, entry.heads, 0, Reason.INSPECTOR_SILENT.key)
        )
    incomplete_billets = database.execute(
        "SELECT billet FROM billets WHERE run = ? AND ("
        "flaws > (SELECT count(*) FROM flaws WHERE billet_id = billets.id) OR verdict = 'uninspected' "
        "AND NOT EXISTS (SELECT 1 FROM uninspected WHERE billet_id = billets.id))",
        (entry.previous_run,),
    )
    if numbers := {billet for (billet,) in incomplete_billets}:
        _store_loss(
            database,
            f"the inspector ended without delivering the flaw lists of {format_billet_numbers(numbers)}",
        )


def _store_delivery(database: sqlite3.Connection, delivery: Delivery) -> None:
    unknown_billets = set()
    for packed in delivery.parcel.evidence:
        evidence = msgspec.msgpack.decode(packed, type=Evidence)
        if isinstance(evidence, DroppedEvidence):
            _store_loss(database, evidence.text)
        elif not _store_evidence(database, delivery.run, evidence):
            unknown_billets.add(evidence.billet)
    if unknown_billets:
        _store_loss(
            database,
            f"dropped flaw lists or excerpts without a record, of {format_billet_numbers(unknown_billets)}",
        )


def _store_uninspected_billet(database: sqlite3.Connection, entry: UninspectedBillet) -> None:
    end_mm = entry.length_mm or TO_THE_TAIL_MM
    intervals = tuple(Stretch(head, 0, end_mm, entry.cause) for head in entry.heads)
    _store_evidence(database, entry.run, Details(entry.billet, uninspected=intervals))


def _store_evidence(database: sqlite3.Connection, run: int, evidence: Details | Excerpt) -> bool:
    """Returns False if the billet has no row: it was retired, lost, or in a journal that was set aside."""
    billet_id = _one(
        database, "SELECT max(id) FROM billets WHERE run = ? AND billet = ?", run, evidence.billet
    )
    if billet_id is None:
        return False
    match evidence:
        case Details():
            for queries, items in ((_INSERT_FLAW, evidence.flaws), (_INSERT_INTERVAL, evidence.uninspected)):
                rows = [to_builtins(item) | {"billet_id": billet_id} for item in items]
                for query in queries:
                    database.executemany(query, rows)
        case Excerpt():
            end_byte = _one(database, "SELECT ifnull(max(end_byte), 0) FROM excerpts")
            database.execute(
                "INSERT OR REPLACE INTO excerpts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (end_byte + len(evidence.heights_mm) + _EXCERPT_ROW_BYTES, billet_id, *astuple(evidence)[1:]),
            )
    return True


def _retire(database: sqlite3.Connection, max_bytes: float) -> None:
    room_bytes = max_bytes - _LOG_BYTES
    database.execute(
        "DELETE FROM excerpts WHERE end_byte < (SELECT max(end_byte) FROM excerpts) - ?",
        (int(room_bytes * _EXCERPT_SHARE),),
    )
    for table in ("events", "readings"):
        database.execute(
            f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - ?",
            (int(room_bytes / _BYTES_PER_EVENT),),
        )
    while _used_bytes(database) > room_bytes:
        if not database.execute("DELETE FROM billets WHERE id = (SELECT min(id) FROM billets)").rowcount:
            break


def _used_bytes(database: sqlite3.Connection) -> int:
    pages = _one(database, "PRAGMA page_count") - _one(database, "PRAGMA freelist_count")
    return int(pages * _one(database, "PRAGMA page_size"))


def _one(database: sqlite3.Connection, query: str, *values: object) -> Any:
    return database.execute(query, values).fetchone()[0]
