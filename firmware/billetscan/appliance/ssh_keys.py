"""authorized_keys.txt, in which sshd passes over without a word whatever it cannot read."""

import re
from collections.abc import Iterator
from pathlib import Path

_BOM_OR_PADDING = rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|\x00"
_KEY_COMMENT_OR_BLANK = r"^\s*(#|$)|(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA"


def as_sshd_reads(content: bytes) -> bytes:
    """Keys are ASCII. No one decoding would do: PowerShell's >> appends UTF-16 to a file that is not."""
    return re.sub(_BOM_OR_PADDING, b"", content)


def complaints(path: Path) -> Iterator[str]:
    for number, line in enumerate(path.read_text(errors="replace").splitlines() if path.exists() else (), 1):
        if not re.search(_KEY_COMMENT_OR_BLANK, line):
            yield f"{path.name}:{number}: not a public key; expected one line such as ssh-ed25519 AAAA..."
            return
