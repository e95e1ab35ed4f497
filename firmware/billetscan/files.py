"""Writes files so that neither a power cut nor a slip of the name loses what was there."""

import os
from pathlib import Path

from billetscan.errors import InputError


def write_whole(path: Path, content: bytes, mode: int = 0o644) -> None:
    """A power cut leaves the old file or the new, and the new once this has returned."""
    draft = path.with_name(f".{path.name}.billetscan-draft")
    draft.unlink(missing_ok=True)
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path)  # on FAT, the new name points at the old content until this
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_writable(path: Path) -> None:
    """Call this before long work, so that none is done in vain."""
    if os.path.isdir(path):  # noqa: PTH112, which would raise on a folder that may not be searched
        raise InputError(f"{path}: is a folder; name a file")
    if not os.access(f"{path.parent}/", os.W_OK | os.X_OK):
        raise InputError(f"{path}: its folder does not exist or cannot be written")


def guard_against_overwriting(path: Path, signature: str, kind: str) -> None:
    """Only an empty file may go, or one of this `kind`, which has the `signature` near its start."""
    check_writable(path)
    try:
        if path.is_file():
            with path.open("rb") as stream:
                if (start := stream.read(200)) and signature.encode() not in start:
                    raise InputError(f"{path}: exists and is not {kind}; choose another name")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
