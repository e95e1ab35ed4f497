"""One job at a time: teaching a model from recorded billets, or comparing one with the model in use."""

import asyncio
import csv
import io
import secrets
import tempfile
import time
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.journal.reader import reading
from billetscan.panel.chores import billetscan
from billetscan.panel.comparison import Evidence, compare
from billetscan.panel.liaison import Liaison, LinkSilentError
from billetscan.panel.library import Library, RecordedBillet, TaughtModel
from billetscan.runtime.model_files import model_path

MOST_MODELS = 50

_LABEL_COLUMNS = ("start_mm", "end_mm", "across_mm", "width_mm", "depth_mm", "kind")


class Job(msgspec.Struct):
    state: Literal["none", "running", "done", "failed"] = "none"
    text: str = ""


class Teaching:
    def __init__(self, config: Config, library: Library, liaison: Liaison) -> None:
        self.job = Job()
        self._config, self._library, self._liaison = config, library, liaison
        self._work: asyncio.Task[None] | None = None

    def check_idle(self) -> None:
        if self.job.state == "running":
            raise InputError("a teaching or comparison is running; wait for it, or cancel it")

    def teach(self, recipe: str, billets: list[RecordedBillet]) -> None:
        self._start(self._teach(recipe, billets))

    def compare(self, model: TaughtModel) -> None:
        self._start(self._compare(model))

    def cancel(self) -> None:
        if self._work:
            self._work.cancel()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        if self.job.state == "running":  # another browser was quicker
            work.close()
        self.check_idle()
        self.job = Job("running", "Starting")
        # Two tasks, because one that is cancelled before its first step runs no `finally`.
        self._work = asyncio.create_task(work)
        self._concluding = asyncio.create_task(self._conclude(self._work))

    async def _conclude(self, work: asyncio.Task[None]) -> None:
        outcome = Job("failed", "Cancelled")
        try:
            await work
            outcome = Job("done", "Finished")
        except (InputError, OSError) as error:
            outcome = Job("failed", str(error))
        except LinkSilentError:
            outcome = Job("failed", "The PLC link did not answer")
        finally:
            self.job = outcome
        with suppress(InputError, LinkSilentError):
            await self._liaison.change(f"the job is {outcome.state}: {outcome.text[:500]}")

    async def _teach(self, recipe: str, billets: list[RecordedBillet]) -> None:
        name, evidence = time.strftime("%Y%m%d-%H%M%S"), await asyncio.to_thread(self._evidence, billets)
        out = model_path(self._config, name)
        self._library.models.create_directory(name)
        try:
            for each in evidence:
                _write_labels(each)
            with self._judging(recipe) as options:
                words = "teach", *_scans(evidence), "--out", out, *options, "--model", self._in_use(recipe)
                report = await billetscan(*words, progress=self._tell)
        except BaseException:
            self._library.models.delete_files(name)
            raise
        model = TaughtModel(recipe, time.time(), [billet.name for billet in billets], report, name=name)
        self._library.models.put(model)
        await self._compare(model)

    async def _compare(self, model: TaughtModel) -> None:
        billets = [billet for billet in self._library.billets if billet.record.recipe == model.recipe]
        if not billets:
            raise InputError(f"no billet of recipe {model.recipe!r} is recorded")
        evidence, printed = await asyncio.to_thread(self._evidence, billets), []
        old = self._in_use(model.recipe, but=model.name)
        with self._judging(model.recipe) as options:
            for which, path in (("old", old), ("new", model_path(self._config, model.name))):
                self._tell(f"Inspecting {len(billets)} recorded billets with the {which} model")
                printed.append(
                    await billetscan("inspect", *_scans(evidence), "--json", *options, "--model", path)
                )
        comparison = compare(evidence, model.taught_from, *printed)
        old_name = old.parent.name if isinstance(old, Path) else Path(old).name
        self._library.models.put(replace(model, compared_with=old_name, comparison=comparison))

    def _in_use(self, recipe: str, but: str = "") -> str | Path:
        names = [name for name in self._liaison.current_view().activated.get(recipe, ()) if name != but]
        return model_path(self._config, names[-1]) if names else self._config.recipes[recipe].model

    def _evidence(self, billets: list[RecordedBillet]) -> list[Evidence]:
        with reading(self._config.state_dir) as journal:
            return [Evidence.of(billet, self._library, journal) for billet in billets]

    @contextmanager
    def _judging(self, recipe: str) -> Iterator[list[str]]:
        """The options for judging as this box does, even if its file has been edited since it started."""
        with tempfile.NamedTemporaryFile(suffix=".yaml") as file:
            file.write(msgspec.yaml.encode(self._config))
            file.flush()
            yield ["--config", file.name, f"--recipe={recipe}"]

    def _tell(self, step: str) -> None:
        self.job.text = step or self.job.text


def _scans(evidence: Sequence[Evidence]) -> list[Path]:
    return [path for each in evidence for path in each.scans.values()]


def _write_labels(evidence: Evidence) -> None:
    """Only where a flaw was reviewed. One that nobody has called false is never taught as good steel."""
    for head, scan in evidence.scans.items():
        text = io.StringIO()
        if any(flaw.head == head for flaw in evidence.real + evidence.false):
            table = csv.DictWriter(text, _LABEL_COLUMNS, extrasaction="ignore")
            table.writeheader()
            for flaw in evidence.real + evidence.unreviewed:
                if flaw.head == head:
                    depth_mm = flaw.depth_mm if flaw.floor_seen else ""
                    table.writerow(
                        msgspec.to_builtins(flaw)
                        | {"start_mm": max(0.0, flaw.start_mm), "depth_mm": depth_mm}
                    )
        _replace_labels(scan.with_suffix(".flaws.csv"), text.getvalue().encode())


def _replace_labels(path: Path, content: bytes) -> None:
    """Empty `content` removes the file. A file that differs from the panel's hidden copy is renamed first."""
    own_copy = path.with_name(f".{path.name}")
    if path.exists() and path.read_bytes() not in (content, own_copy.exists() and own_copy.read_bytes()):
        path.rename(path.with_name(f"{path.name}.edited-{secrets.token_hex(4)}"))
    for target in (path, own_copy):
        target.unlink(missing_ok=True)
        if content:
            target.write_bytes(content)
