"""Says in words what a key accepts."""

import difflib
from collections.abc import Collection
from typing import Any

from msgspec import inspect

_UNITS = {"mm": "mm", "s": "seconds", "hz": "Hz", "baud": "bit/s", "mb": "MB", "percent": "percent"}


def expected(annotation: Any, key: str) -> str:
    unit = _UNITS.get(key.rpartition(".")[2].rpartition("_")[2])
    return _describe(inspect.type_info(annotation), f" {unit}" if unit else "")


def suggestion(word: str, known: Collection[str]) -> str:
    if near := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean {near[0]}?"
    return f"expected one of {', '.join(known)}"


def _describe(kind: inspect.Type, unit: str) -> str:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.IntType(ge=least, le=most):
            return f"a whole number from {least} to {most}{unit}"
        case inspect.FloatType(ge=least, le=most):
            return f"a number from {least:g} to {most:g}{unit}"
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType(values=values):
            return f"the word {' or '.join(map(str, values))}"
        case inspect.UnionType(types=alternatives):
            return ", or ".join(_describe(each, unit) for each in alternatives)
        case inspect.ListType(min_length=least, max_length=most):
            return f"a list of {least} to {most} entries, each starting with a dash"
        case inspect.DictType(min_length=least, max_length=most):
            return f"{least} to {most} named entries"
        case inspect.StructType(fields=fields):
            return f"the keys {', '.join(field.name for field in fields)}"
    return "text"
