"""Where an installed box keeps things. The units and scripts in board/ name the same paths."""

from contextlib import suppress
from pathlib import Path

CONFIG = Path("/etc/billetscan/billetscan.yaml")
REFUSAL = Path("/run/billetscan/refusal")  # exists while the service cannot start, and says why

# Only on the image.
SETUP_PARTITION = Path("/media/setup")
SETUP_NOTES = Path("/run/billetscan-notes")
UPDATE_OUTCOME = Path("/var/updates/outcome")
OLD_REFUSAL = Path("/var/updates/was-refusing")  # the service was refusing when the update was installed
VERSION = Path("/etc/billetscan-version")
CONSOLE_NOTICE = Path("/run/billetscan-status")

BOX_FILE = "box.yaml"
SSH_KEYS_FILE = "authorized_keys.txt"
MODELS_FOLDER = "models"


def text_of(path: Path) -> str:
    """Empty for a file that is not there."""
    try:
        return path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""


def changed_ns(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return None
