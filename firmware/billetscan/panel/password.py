"""The panel's password, stored as a salted scrypt hash in `state_dir`."""

import hashlib
import hmac
import os
import secrets
import unicodedata
from pathlib import Path
from typing import Literal

import msgspec

from billetscan.errors import InputError
from billetscan.files import write_whole

SHORTEST, LONGEST = 8, 200

_FILE_NAME = "password.json"


class Hashed(msgspec.Struct, frozen=True):
    version: Literal[1]
    salt: bytes
    digest: bytes

    def matches(self, password: str) -> bool:
        return hmac.compare_digest(self.digest, _digest(password, self.salt))


def _digest(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(unicodedata.normalize("NFKC", password).encode(), salt=salt, n=2**14, r=8, p=5)


def stored_password(state_dir: str) -> Hashed | None:
    path = Path(state_dir, _FILE_NAME)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Hashed)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"the stored password is unusable ({error}); run `billetscan password`") from error


def set_password(state_dir: str, password: str | None) -> None:
    """None removes it, so that nothing can be changed."""
    path = Path(state_dir, _FILE_NAME)
    try:
        if password is None:
            path.unlink(missing_ok=True)
            return
        if not SHORTEST <= len(password) <= LONGEST:
            raise InputError(f"a password has {SHORTEST} to {LONGEST} characters")
        salt = secrets.token_bytes(16)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, msgspec.json.encode(Hashed(1, salt, _digest(password, salt))), 0o600)
        if os.geteuid() == 0:  # the box runs as the folder's owner
            os.chown(path, path.parent.stat().st_uid, -1, follow_symlinks=False)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
