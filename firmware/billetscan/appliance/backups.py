"""A backup: one ZIP file with the settings, the models and what a spare box needs of `state_dir`."""

import os
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import msgspec

from billetscan.appliance.files import settings_files
from billetscan.config.loading import load_config
from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.files import check_writable, sync
from billetscan.journal import schema, writer
from billetscan.panel.library import RECORDINGS_FOLDER

FORMAT, VERSION = "billetscan backup", 1
MANIFEST, SETTINGS, STATE = "manifest.json", "settings", "state"
QUEUE = "queue"  # never copied: a spare box must not paint the alarms of billets long gone
REPLACED = "replaced-"

_PASSING = QUEUE, f"{schema.FILE_NAME}-wal", f"{schema.FILE_NAME}-shm"
_SET_ASIDE = ".", REPLACED, writer.SET_ASIDE  # on a spare box, a damaged journal would call for maintenance
_ZIP_HEADER_BYTES = 30  # before a member's name


class Manifest(msgspec.Struct, frozen=True):
    format: str
    version: int
    software: str = ""
    made: str = ""
    config_name: str = ""


def write_backup(config_path: Path, out: Path, with_recordings: bool = False) -> list[str]:
    """Safe while the box runs. Returns the names in the backup."""
    config_path = Path(os.path.normpath(config_path.absolute()))
    config = load_config(config_path)
    if os.path.lexists(out):
        raise InputError(f"{out}: exists already; choose another name")
    check_writable(out)
    manifest = Manifest(FORMAT, VERSION, version("billetscan"), time.strftime("%F %T %z"), config_path.name)
    try:
        members = _members(config_path, config, with_recordings)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
            draft = Path(scratch, "backup")
            draft.touch(0o600)
            with zipfile.ZipFile(
                draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as file:
                file.writestr(MANIFEST, msgspec.json.encode(manifest))
                for name, path in members.items():
                    is_journal = name == f"{STATE}/{schema.FILE_NAME}"
                    file.write(_snapshot(path, Path(scratch, "journal")) if is_journal else path, name)
            sync(draft)
            draft.replace(out)
        sync(out.parent)
    except OSError as error:
        raise InputError(f"{out}: not written: {error.filename or out}: {error.strerror}") from error
    return list(members)


def _members(config_path: Path, config: Config, with_recordings: bool) -> dict[str, Path]:
    folder, state_dir = config_path.parent, Path(os.path.normpath(config.state_dir))
    # Recordings can fill gigabytes, and a box inspects without them.
    state = set(_state_files(state_dir, _PASSING if with_recordings else (*_PASSING, RECORDINGS_FOLDER)))
    settings = {folder / name for name in settings_files(config_path)}
    named = {f"recipes.{name}.model": recipe.model for name, recipe in config.recipes.items()}
    for key, value in (named | {"panel.certificate": config.panel.certificate or ""}).items():
        if (path := Path(os.path.normpath(value))).is_absolute() and path not in state:
            if not path.is_relative_to(folder):
                raise InputError(f"{key} is {path}, which a spare box would lack; move it into {folder}")
            settings.add(path)
    members = {f"{SETTINGS}/{path.relative_to(folder)}": path for path in sorted(settings)} | {
        f"{STATE}/{path.relative_to(state_dir)}": path for path in sorted(state - settings)
    }
    return {name: path for name, path in members.items() if not _is_backup(path)}


def _is_backup(path: Path) -> bool:
    """Under any name: its first member is the manifest."""
    with path.open("rb") as file:
        start = file.read(_ZIP_HEADER_BYTES + len(MANIFEST))
    return start.startswith(b"PK") and start[_ZIP_HEADER_BYTES:] == MANIFEST.encode()


def _state_files(folder: Path, left_out: tuple[str, ...] = ()) -> Iterator[Path]:
    for path in folder.iterdir() if folder.exists() else ():
        if path.name in left_out or path.name.startswith(_SET_ASIDE) or path.is_symlink():
            continue
        if path.is_dir():
            yield from _state_files(path)
        elif path.is_file():
            yield path


def _snapshot(journal: Path, copy: Path) -> Path:
    try:
        with closing(schema.connect(journal, writing=False)) as live, closing(sqlite3.connect(copy)) as still:
            live.backup(still)
    except sqlite3.Error as error:
        raise InputError(f"{journal}: cannot be copied: {error}") from error
    return copy
