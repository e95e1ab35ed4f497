"""Puts a backup in place. It is unpacked and checked first, and what it replaces is kept."""

import fcntl
import os
import shutil
import stat
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

import msgspec

from billetscan.appliance.backups import FORMAT, MANIFEST, QUEUE, REPLACED, SETTINGS, STATE, VERSION, Manifest
from billetscan.config.loading import load_config
from billetscan.config.reader import read_yaml
from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.files import sync
from billetscan.journal.schema import FILE_NAME as JOURNAL
from billetscan.plc.activations import FILE_NAME as ACTIVATIONS

MAX_FILES = 100_000

_MAX_MANIFEST_BYTES = 4096
_YAML = ".yaml", ".yml"


def restore_backup(backup: Path, config_path: Path) -> list[Path]:
    """Returns the folders that now hold what was replaced."""
    config_path = config_path.absolute()
    try:
        with ExitStack() as stack:
            file = stack.enter_context(zipfile.ZipFile(backup))
            manifest = _checked_manifest(backup, file)
            if config_path.name != manifest.config_name and config_path.suffix.lower() not in _YAML:
                raise InputError(f"{config_path}: CONFIG is the configuration's file name, ending in .yaml")
            settings = _unpacked(file, SETTINGS, config_path.parent, stack)
            (settings / manifest.config_name).rename(settings / config_path.name)
            load_config(settings / config_path.name)
            state_dir = config_path.parent / read_yaml(settings / config_path.name, Config).state_dir
            state_dir.mkdir(parents=True, exist_ok=True)
            with _as_owner_of(state_dir):
                _keep_the_box_stopped(state_dir, stack)
                state = _unpacked(file, STATE, state_dir, stack)
                kept_state = _moved_in(state, state_dir, _outdated(state))
            kept = kept_state, _moved_in(settings, config_path.parent, [])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, UnicodeError, msgspec.DecodeError) as error:
        raise InputError(f"{backup}: not a backup, or a damaged one: {error}") from error
    except RuntimeError as error:  # packed again, with a password or by another method
        raise InputError(f"{backup}: cannot be unpacked: {error}") from error
    except OSError as error:
        raise InputError(f"{error.filename or backup}: {error.strerror}") from error
    return [folder for folder in kept if folder]


def _checked_manifest(backup: Path, file: zipfile.ZipFile) -> Manifest:
    if len(file.namelist()) > MAX_FILES:
        raise InputError(f"{backup}: holds more than {MAX_FILES:,} files")
    with file.open(MANIFEST) as stream:
        manifest = msgspec.json.decode(stream.read(_MAX_MANIFEST_BYTES), type=Manifest)
    if (manifest.format, manifest.version) != (FORMAT, VERSION):
        raise InputError(
            f"{backup}: is {manifest.format!r} version {manifest.version}, not {FORMAT!r} version {VERSION}"
        )
    for name in file.namelist():
        if ".." in PurePosixPath(name).parts:
            raise InputError(f"{backup}: {name!r} points out of its folder")
    file.getinfo(f"{SETTINGS}/{manifest.config_name}")
    return manifest


@contextmanager
def _as_owner_of(folder: Path) -> Iterator[None]:
    """Or a link that the box's user has left in its folder would lead root to write anywhere."""
    with ExitStack() as stack:
        if os.geteuid() == 0 and (owner := folder.stat()).st_uid != 0:
            stack.callback(os.setgroups, os.getgroups())
            stack.callback(os.setegid, os.getegid())
            stack.callback(os.seteuid, 0)
            os.setgroups([])
            os.setegid(owner.st_gid)
            os.seteuid(owner.st_uid)
        yield


def _keep_the_box_stopped(state_dir: Path, stack: ExitStack) -> None:
    if (state_dir / QUEUE).exists():
        try:
            fcntl.flock(stack.enter_context((state_dir / QUEUE).open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError("the box is running; first: sudo systemctl stop billetscan") from error


def _unpacked(file: zipfile.ZipFile, part: str, folder: Path, stack: ExitStack) -> Path:
    """Inside the folder that it is meant for, so that it moves in by renaming."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{folder}: this user cannot write there; restore as its owner, or with sudo")
    members = [member for member in file.infolist() if member.filename.startswith(f"{part}/")]
    if (size := sum(member.file_size for member in members)) > shutil.disk_usage(folder).free:
        raise InputError(f"{folder}: has no room for {size / 1e6:,.0f} MB")
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder, prefix=".restoring-")))
    file.extractall(scratch, members)
    owner = folder.stat()
    # The box owns its state, so a secret there can stay its alone. It reads its settings by their group.
    private = {scratch / each.filename for each in members if part == STATE and _is_private(each)}
    for path in (scratch / part).rglob("*"):
        if os.geteuid() == 0:
            os.chown(path, owner.st_uid, owner.st_gid)
        path.chmod(0o2750 if path.is_dir() else 0o600 if path in private else 0o640)
        sync(path)
    return scratch / part


def _is_private(member: zipfile.ZipInfo) -> bool:
    return not member.external_attr >> 16 & stat.S_IRGRP


def _outdated(state: Path) -> list[str]:
    """What must go even if the backup has nothing in its place."""
    # SQLite would apply the old journal's log to the new one.
    log = [f"{JOURNAL}-wal", f"{JOURNAL}-shm"] if (state / JOURNAL).exists() else []
    return [*log, ACTIVATIONS]  # or the box would go on with a model that was activated since


def _moved_in(new: Path, folder: Path, outdated: list[str]) -> Path | None:
    arriving = [path.relative_to(new) for path in sorted(new.rglob("*"))]
    leaving = [name for name in {*arriving, *map(Path, outdated)} if (folder / name).is_file()]
    kept = None
    if leaving:
        kept = Path(tempfile.mkdtemp(dir=folder, prefix=f"{REPLACED}{time.strftime('%Y%m%d-%H%M%S')}-"))
        for name in leaving:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(kept / name)
    for name in arriving:
        if not (folder / name).exists():  # else it came with its folder, or is a folder that was there
            (new / name).rename(folder / name)
    sync(folder)
    return kept
