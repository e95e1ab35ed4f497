"""Keeps a library from loading an optional package that is installed for another purpose."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden(package: str) -> Iterator[None]:
    """Importing it fails within the block, unless it is loaded already."""
    loaded = sys.modules.setdefault(package, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if loaded is None:
            del sys.modules[package]
