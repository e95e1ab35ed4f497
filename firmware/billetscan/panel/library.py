"""The billets recorded from the panel and the models taught from them, as files in `state_dir`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.files import write_whole
from billetscan.heads.recording import SUFFIX
from billetscan.journal.entries import BilletRecord
from billetscan.runtime.model_files import MODELS_FOLDER

VERSION = 1
RECORDINGS_FOLDER = "recordings"
CARD = "card.json"  # written last
UNFINISHED_MARKER = ".unfinished"  # holds its directory's name, so that a renamed copy is not deleted

# All that the panel writes into an entry's directory, with the drafts of interrupted writes.
_OWN_FILE = re.compile(
    r"(card|model)\.json|\.(card|model)\.json\.billetscan-draft|head\d\.(bsrec|flaws\.csv)|\.head\d\.flaws\.csv|"
    + re.escape(UNFINISHED_MARKER)
)


class Card(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    name: str


class RecordedBillet(Card, frozen=True):
    record: BilletRecord
    heads: list[str]  # in the order of their files
    size_mb: float


class Tally(Struct):
    """What one model makes of recorded steel."""

    flaws: int = 0
    real_found: int = 0  # of the flaws that a review called real
    false_marked: int = 0  # of those that a review called false
    uninspected: int = 0  # heads on which it left some steel unjudged


class Compared(Struct, frozen=True):
    billet: int
    piece_id: str
    was_taught: bool
    real: int
    false: int
    old: Tally
    new: Tally


class TaughtModel(Card, frozen=True):
    recipe: str
    taught_unix_s: float
    taught_from: list[str]
    report: str  # what `billetscan teach` printed
    compared_with: str = ""
    comparison: list[Compared] = []


AnyCard = TypeVar("AnyCard", bound=Card)


class Shelf(list[AnyCard]):
    """A folder of folders, each with a card, newest first."""

    def __init__(self, folder: Path, kind: type[AnyCard]) -> None:
        super().__init__()
        self.folder = folder
        for path in sorted(folder.glob("[0-9]*-[0-9]*/"), reverse=True):
            if _is_unfinished(path):  # the panel was killed while it wrote this entry
                self.delete_files(path.name)
            with suppress(OSError, msgspec.DecodeError):
                card = msgspec.json.decode((path / CARD).read_bytes(), type=kind)
                if (card.version, card.name) == (VERSION, path.name):
                    self.append(card)

    def named(self, name: str) -> AnyCard:
        for card in self:
            if card.name == name:
                return card
        raise InputError(f"{name[:60]!r} is not among the {self.folder.name}")

    def create_directory(self, name: str) -> Path:
        """For a new entry. Unless `put` follows, the next start deletes it."""
        (directory := self.folder / name).mkdir(parents=True)
        try:
            (directory / UNFINISHED_MARKER).write_text(name)
        except OSError:
            self.delete_files(name)
            raise
        return directory

    def delete_files(self, name: str) -> None:
        """Deletes the entry's own files, and its directory if that is then empty."""
        directory = self.folder / name
        with suppress(OSError):
            if directory.is_symlink():
                directory.unlink()
                return
            # Hidden files last, so that the marker outlasts an interrupted deletion.
            for path in sorted(directory.iterdir(), reverse=True):
                if _OWN_FILE.fullmatch(path.name):
                    path.unlink()
            directory.rmdir()

    def put(self, card: AnyCard) -> None:
        write_whole(self.folder / card.name / CARD, msgspec.json.encode(card))
        (self.folder / card.name / UNFINISHED_MARKER).unlink(missing_ok=True)
        cards = {each.name: each for each in [*self, card]}
        self[:] = [cards[name] for name in sorted(cards, reverse=True)]

    def discard(self, name: str) -> None:
        self.remove(self.named(name))
        self.delete_files(name)


def _is_unfinished(directory: Path) -> bool:
    try:
        is_marked = (directory / UNFINISHED_MARKER).read_bytes() == directory.name.encode(errors="replace")
    except OSError:
        return False
    return is_marked and not (directory / CARD).exists()


class Library:
    def __init__(self, config: Config) -> None:
        self.billets = Shelf(Path(config.state_dir, RECORDINGS_FOLDER), RecordedBillet)
        self.models = Shelf(Path(config.state_dir, MODELS_FOLDER), TaughtModel)

    def scan_path(self, name: str, head_place: int) -> Path:
        return self.billets.folder / name / f"head{head_place + 1}{SUFFIX}"
