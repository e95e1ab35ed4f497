"""Keeps a kernel's machine code between starts, and hands it back only if it is whole, current and ours.

numba's own cache runs stale code after an edit to a callee, crashes on a damaged file, and ignores a
folder that it cannot write. This takes its place, with one file for each kernel and target.
"""

import ast
import functools
import hashlib
import inspect
import logging
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_SEAL_BYTES = 32
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")

compiled: list[str] = []  # the kernels that this process did not find in a cache
unsaved: list[str] = []  # those of them that the next start must compile again

log = logging.getLogger(__name__)


def cache_folders() -> list[Path]:
    """All are read, and the first that can be written is."""
    if chosen := os.environ.get("BILLETSCAN_CACHE"):
        return [Path(chosen)]
    return [Path(sys.prefix, "var/cache/billetscan"), Path.home() / ".cache/billetscan"]


class KernelCache:
    """The two methods are those that a numba dispatcher calls."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        place = self._place(signature, context.codegen())
        for folder in cache_folders():
            try:
                content = (folder / place).read_bytes()
            except OSError:
                continue
            seal, code = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
            if seal == self._seal(place, code):
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        compiled.append(self._name)
        if result.library.has_dynamic_globals:
            raise TypeError(f"{self._name} uses a global array or pointer, so its code cannot be kept")
        place, code = self._place(signature, result.codegen), dumps(result._reduce())
        if not any(_written(folder / place, self._seal(place, code) + code) for folder in cache_folders()):
            if not unsaved:
                log.warning("cannot write to %s, so every start compiles the kernels", cache_folders()[-1])
            unsaved.append(self._name)

    def _place(self, signature: Any, codegen: Any) -> Path:
        target = codegen.magic_tuple(), [getattr(numba.config, name) for name in _SETTINGS]
        return Path(_short_hash(target), self._module, f"{self._name}-{_short_hash(signature)}")

    def _seal(self, place: Path, code: bytes) -> bytes:
        """Covers all that the code was made from and for, and the code itself."""
        tools = sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__
        return hashlib.sha256(f"{place} {tools} {_fingerprint(self._module)}".encode() + code).digest()


def _written(path: Path, content: bytes) -> bool:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True


def _short_hash(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()[:12]


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of the module's source and of all the project's source that it imports."""
    source = Path(inspect.getfile(sys.modules[module])).read_bytes()
    digest = hashlib.sha256(source)
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom):
            names = [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
        else:
            names = [alias.name for alias in statement.names] if isinstance(statement, ast.Import) else []
        for name in names:
            if name in sys.modules and name.startswith("billetscan"):
                digest.update(_fingerprint(name).encode())
    return digest.hexdigest()
