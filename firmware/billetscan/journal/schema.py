"""The journal's tables, and how it is opened."""

import sqlite3
from pathlib import Path

FILE_NAME = "journal.sqlite"

# Rows are ordered and retired by id, never by time: the clock may be stepped.
_BILLETS = """
CREATE TABLE setups (fingerprint TEXT PRIMARY KEY, software TEXT NOT NULL, config TEXT NOT NULL);
CREATE TABLE billets (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, billet INTEGER NOT NULL, started_unix_s REAL NOT NULL,
    piece_id TEXT NOT NULL COLLATE NOCASE, recipe TEXT NOT NULL, model TEXT NOT NULL, setup TEXT NOT NULL,
    shadow INTEGER NOT NULL, verdict TEXT, length_mm REAL, coverage REAL, flaws INTEGER NOT NULL,
    too_late INTEGER NOT NULL, overflow INTEGER NOT NULL,
    UNIQUE (run, billet)
);
CREATE INDEX billets_by_piece ON billets (piece_id);
CREATE INDEX billets_by_time ON billets (started_unix_s);
CREATE TABLE flaws (
    billet_id INTEGER NOT NULL REFERENCES billets ON DELETE CASCADE, id INTEGER NOT NULL,
    head TEXT NOT NULL, kind TEXT NOT NULL, start_mm REAL, end_mm REAL, across_mm REAL, width_mm REAL,
    depth_mm REAL, floor_seen INTEGER NOT NULL,
    PRIMARY KEY (billet_id, id)
) WITHOUT ROWID;
CREATE TABLE uninspected (
    billet_id INTEGER NOT NULL REFERENCES billets ON DELETE CASCADE,
    head TEXT NOT NULL, start_mm REAL, end_mm REAL,
    UNIQUE (billet_id, head, start_mm, end_mm)
);
CREATE TABLE excerpts (
    end_byte INTEGER PRIMARY KEY, -- a running total of their sizes, so that the newest N bytes are a range
    billet_id INTEGER NOT NULL REFERENCES billets ON DELETE CASCADE, flaw INTEGER NOT NULL,
    start_mm REAL, across_mm REAL, dx_mm REAL, dy_mm REAL, columns INTEGER NOT NULL, heights_mm BLOB NOT NULL,
    UNIQUE (billet_id, flaw)
);
CREATE TABLE events (id INTEGER PRIMARY KEY, unix_s REAL NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL);
"""
_REVIEWS_AND_READINGS = """
CREATE TABLE reviews (
    billet_id INTEGER NOT NULL REFERENCES billets ON DELETE CASCADE, flaw INTEGER NOT NULL,
    unix_s REAL NOT NULL, is_real INTEGER, note TEXT NOT NULL,
    PRIMARY KEY (billet_id, flaw)
) WITHOUT ROWID;
CREATE TABLE readings (
    id INTEGER PRIMARY KEY, unix_s REAL NOT NULL, head TEXT NOT NULL,
    height_mm REAL, noise_mm REAL, missing_share REAL, jolt_mm REAL
);
CREATE INDEX readings_by_time ON readings (unix_s);
"""
_CAUSES_AND_DEPTH_POSITIONS = """
CREATE TABLE flaw_depth_positions (
    billet_id INTEGER NOT NULL REFERENCES billets ON DELETE CASCADE, id INTEGER NOT NULL, deepest_at_mm REAL,
    PRIMARY KEY (billet_id, id)
) WITHOUT ROWID;
CREATE TABLE uninspected_causes (
    billet_id INTEGER NOT NULL REFERENCES billets ON DELETE CASCADE,
    head TEXT NOT NULL, start_mm REAL, end_mm REAL, cause TEXT NOT NULL,
    UNIQUE (billet_id, head, start_mm, end_mm, cause)
);
"""
# Each leads to the next version, and only adds tables and indexes. So after an update that failed its trial,
# the release before goes on with the journal. Any other change must take a version from _INCOMPATIBLE on.
_STEPS = (_BILLETS, _REVIEWS_AND_READINGS, _CAUSES_AND_DEPTH_POSITIONS)
VERSION, _INCOMPATIBLE = len(_STEPS), 100

_WRITER_SETTINGS = """
PRAGMA auto_vacuum = FULL; -- so that lowering the bound gives space back
PRAGMA journal_mode = WAL; -- readers never block the writer
PRAGMA journal_size_limit = 4194304;
PRAGMA synchronous = FULL;
PRAGMA foreign_keys = ON;
"""


class OtherVersionError(sqlite3.Error):
    pass


def connect(path: Path, writing: bool) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode={'rwc' if writing else 'ro'}", uri=True)
    try:
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found not in range(0 if writing else 1, _INCOMPATIBLE):
            raise OtherVersionError(f"it is of version {found}, not {VERSION}")
        if writing:
            database.executescript(_WRITER_SETTINGS)
        steps = "".join(_STEPS[found:])
        if steps and writing:
            database.executescript(f"BEGIN; {steps} PRAGMA user_version = {VERSION}; COMMIT;")
        elif steps:  # not upgraded yet: this connection sees the later tables as empty
            temporary_steps = steps.replace("CREATE TABLE", "CREATE TEMP TABLE")
            database.executescript(f"PRAGMA temp_store = MEMORY; {temporary_steps}")
    except sqlite3.Error:
        database.close()
        raise
    return database
