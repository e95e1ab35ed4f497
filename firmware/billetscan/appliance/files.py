"""The files that make up a box's settings."""

from pathlib import Path

from billetscan.appliance.places import BOX_FILE, MODELS_FOLDER, SSH_KEYS_FILE
from billetscan.files import write_whole


def settings_files(config: Path) -> set[Path]:
    """Those that exist, relative to the configuration's folder."""
    folder = config.parent
    models = (folder / MODELS_FOLDER).rglob("[!.]*")
    paths = config, folder / BOX_FILE, folder / SSH_KEYS_FILE, *models
    return {path.relative_to(folder) for path in paths if path.is_file()}


def write_with_folder(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
