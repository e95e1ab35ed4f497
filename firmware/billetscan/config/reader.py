"""Reads a YAML file into a Struct, or says in one line what is wrong and where.

The schema gives each value its type. YAML's guesses would read 0512 as 330, and the name `no` as false.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec
import yaml
from msgspec import inspect

from billetscan.config.expected import expected, suggestion
from billetscan.errors import InputError

MAX_BYTES = 65_536
MAX_DEPTH = 8

_NULL = "tag:yaml.org,2002:null"

Schema = TypeVar("Schema", bound=msgspec.Struct)


def read_yaml(path: Path, schema: type[Schema]) -> Schema:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
        if len(source) > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES // 1024} KiB, so not a configuration")
        _refuse_bombs(source)
        if (root := yaml.compose(source, yaml.SafeLoader)) is None:
            raise InputError(f"{path}: is empty; expected {expected(schema, '')}")
        return _struct(root, schema, "")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{path}:{_explained(error)}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path}: not UTF-8 text, at position {error.position}") from error


def _explained(error: yaml.MarkedYAMLError) -> str:
    problem = ", ".join(filter(None, (error.context, error.problem)))
    mark: Any = error.problem_mark
    if isinstance(error, yaml.scanner.ScannerError):
        # Quoted, because the culprit is often invisible: a tab or a no-break space.
        mark = error.context_mark or mark
        line = mark.buffer[mark.pointer - mark.column :].splitlines()[0]
        problem += f", in {line[:60]!r}"
    return f"{mark.line + 1}: {problem}"


def _refuse_bombs(source: bytes) -> None:
    depth = 0
    for event in yaml.parse(source, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _problem(event, f"nested more than {MAX_DEPTH} levels deep")
        if isinstance(event, yaml.AliasEvent):
            raise _problem(event, f"aliases are not supported: write out *{event.anchor}")


def _value(node: yaml.Node, annotation: Any, key: str) -> Any:
    arguments = get_args(get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation)
    kind = inspect.type_info(annotation)
    value: Any
    match kind, node:
        case inspect.StructType(), _:
            return _struct(node, annotation, key)
        case inspect.UnionType(includes_none=True), _:
            return None if node.tag == _NULL else _value(node, arguments[0], key)
        case inspect.ListType(), yaml.SequenceNode():
            value = [_value(item, arguments[0], f"{key}[{at}]") for at, item in enumerate(node.value)]
        case inspect.DictType(), yaml.MappingNode():
            value = {
                _value(name, arguments[0], key): _value(item, arguments[1], f"{key}.{name.value}")
                for name, item in _entries(node, f"{key}.")
            }
        case _, yaml.ScalarNode() if node.tag != _NULL and node.value.isprintable():
            value = node.value
            if not isinstance(getattr(kind, "type", kind), inspect.StrType):
                value = value.lower()  # a word from a fixed choice
                with suppress(ValueError):
                    value = float(value)
        case _:
            raise _mismatch(node, annotation, key)
    try:
        return msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError:
        raise _mismatch(node, annotation, key) from None


def _struct(node: yaml.Node, schema: type[Schema], key: str) -> Schema:
    # A section whose keys are all commented out is null, and means the defaults.
    if not isinstance(node, yaml.MappingNode) and node.tag != _NULL:
        raise _mismatch(node, schema, key)
    prefix = f"{key}." if key else ""
    fields = {field.name: field for field in msgspec.structs.fields(schema)}
    values = {}
    for name, item in _entries(node, prefix):
        if name.value not in fields:
            raise _problem(name, f"{prefix}{name.value} is not a known key; {suggestion(name.value, fields)}")
        values[name.value] = _value(item, fields[name.value].type, prefix + name.value)
    for field in fields.values():
        if field.required and field.name not in values:
            raise _problem(
                node, f"{prefix}{field.name} is missing; expected {expected(field.type, field.name)}"
            )
    return schema(**values)


def _entries(node: yaml.Node, prefix: str) -> Iterator[tuple[yaml.ScalarNode, yaml.Node]]:
    first_lines: dict[str, int] = {}
    for name, item in node.value if isinstance(node, yaml.MappingNode) else ():
        if not isinstance(name, yaml.ScalarNode) or not name.value.isprintable():
            raise _problem(name, "a key must be a plain word")
        if name.value in first_lines:
            raise _problem(name, f"{prefix}{name.value} is already set on line {first_lines[name.value]}")
        first_lines[name.value] = name.start_mark.line + 1
        yield name, item


def _mismatch(node: yaml.Node, annotation: Any, key: str) -> yaml.MarkedYAMLError:
    if isinstance(node, yaml.ScalarNode):
        found = "is empty" if node.tag == _NULL else f"is {node.value[:40]!r}"
    else:
        found = f"is a {'list' if isinstance(node, yaml.SequenceNode) else 'mapping'} of {len(node.value)}"
    return _problem(node, f"{key or 'the file'} {found}; expected {expected(annotation, key)}")


def _problem(where: Any, text: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=where.start_mark)
