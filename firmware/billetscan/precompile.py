"""Compiles every kernel of the named packages: `python -m billetscan.precompile billetscan`."""

import importlib
import importlib.resources
import sys
from pathlib import Path


def kernel_modules(package: str) -> list[str]:
    """Found by their text, so that nothing else is imported: the tools' extra may be absent."""
    root = Path(str(importlib.resources.files(package)))
    return [
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in sorted(root.rglob("*.py"))
        if b"\n@kernel(" in path.read_bytes()
    ]


if __name__ == "__main__":
    for package in sys.argv[1:]:
        for module in kernel_modules(package):
            importlib.import_module(module)
