"""Keeps the settings in step with their copies on the FAT partition that a laptop can edit.

The box runs from its own copies, because FAT does not stand a power cut. A third copy, of each file as it
was when the two last agreed, tells which side has changed.
"""

import os
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from billetscan.appliance import ssh_keys
from billetscan.appliance.box import load_box
from billetscan.appliance.files import settings_files, write_with_folder
from billetscan.appliance.places import BOX_FILE, SSH_KEYS_FILE
from billetscan.appliance.restoring import restore_backup
from billetscan.errors import InputError

MAX_FILE_BYTES = 32 << 20

_AGREED = ".agreed"
_RESTORE = "restore.zip"


def synchronise(partition: Path, config: Path) -> Iterator[str]:
    """Yields what the person who edited the partition should know."""
    for known in (config.name, BOX_FILE, SSH_KEYS_FILE, _RESTORE):
        for stray in (path.name for path in partition.iterdir() if _is_meant_as(known, path.name)):
            yield f"{stray} is ignored. Windows may hide its ending; the name must be {known}."
    for name in sorted(settings_files(partition / config.name)):
        try:
            yield from _take(name, partition, config.parent)
        except InputError as error:
            yield f"{error}. The box goes on without this change."
    if (backup := partition / _RESTORE).exists():
        try:
            if not os.access(partition, os.W_OK):  # or it would undo the journal at every boot
                raise InputError("the setup partition is read-only, so it needs repair")
            restore_backup(backup, config)
            restored = backup.rename(_find_unused_restored_path(partition))
            yield f"restore.zip was restored, and is now named {restored.name}."
        except InputError as error:
            yield f"Nothing was restored: {error}"
    for name in settings_files(config):
        _publish(name, partition, config.parent)
    yield from ssh_keys.complaints(config.with_name(SSH_KEYS_FILE))


def _find_unused_restored_path(partition: Path) -> Path:
    """An earlier restored.zip may be the only copy of that backup."""
    names = chain(["restored.zip"], (f"restored-{number}.zip" for number in count(2)))
    return next(partition / name for name in names if not (partition / name).exists())


def _is_meant_as(known: str, name: str) -> bool:
    """Case alone is no mistake, as FAT ignores it."""
    name, stem = name.lower(), Path(known).stem
    return name != known and (name == stem or name.startswith((f"{known}.", f"{stem}.yml", f"{stem}.txt")))


def _take(name: Path, partition: Path, folder: Path) -> Iterator[str]:
    if (partition / name).stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{partition / name}: larger than {MAX_FILE_BYTES >> 20} MB")
    offered = (partition / name).read_bytes()
    own, agreed = _content(folder / name), _content(folder / _AGREED / name)
    if _is_wiped(name, offered) or (offered == agreed and not _is_wiped(name, own)):
        return
    if name == Path(BOX_FILE):
        load_box(partition / name)
    if own and own != offered:
        write_with_folder(kept := folder / "previous" / name, own)
        if own != agreed:
            yield f"{name} was changed on the box too. Those changes are undone, and kept in {kept}."
    write_with_folder(
        folder / name, ssh_keys.as_sshd_reads(offered) if name == Path(SSH_KEYS_FILE) else offered
    )
    write_with_folder(folder / _AGREED / name, offered)


def _publish(name: Path, partition: Path, folder: Path) -> None:
    shown, own = _content(partition / name), (folder / name).read_bytes()
    # An edit that was refused stays on the partition, to be mended there.
    if shown != own and (_is_wiped(name, shown) or shown == _content(folder / _AGREED / name)):
        write_with_folder(partition / name, own)
        write_with_folder(folder / _AGREED / name, own)


def _is_wiped(name: Path, content: bytes | None) -> bool:
    """An empty file is what the repair of a FAT leaves, except that emptying the keys withdraws them."""
    return content is None or (not content and name != Path(SSH_KEYS_FILE))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
