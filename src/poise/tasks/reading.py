"""Reads a YAML file, with overrides from the command line, into checked settings."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError

from poise.core.errors import InputError, located, unknown_name
from poise.core.files import read_bytes
from poise.core.settings import Settings
from poise.tasks.faults import explain, refuse_booleans_as_numbers

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 20_000
"""Counted with every alias written out."""

S = TypeVar("S", bound=Settings)


def read_settings(path: Path, model: type[S], overrides: Sequence[str] = ()) -> S:
    """Return the YAML 1.2 file `path` as a `model`, after `overrides` of the form key.path=value.

    An override's value is YAML. It creates missing blocks; a number in its path picks an entry of
    a list, or appends one if it is the list's length; and the value null removes a key that exists.
    """
    with located(path):
        data = _load(read_bytes(path, MAX_BYTES))
        if not isinstance(data, dict):
            if isinstance(data, str) and "<robot" in data:
                raise InputError(
                    "is a robot, not a task. Write a task for it with: "
                    f"poise init {shlex.quote(str(path))} --out task.yaml"
                )
            problem = "is empty" if data is None else "does not hold a block of keys"
            keys = ", ".join(model.model_fields)
            raise InputError(f"{problem}. Write lines of the form 'key: value', from: {keys}.")
        apply_overrides(data, overrides)
        return validated(data, model)


def apply_overrides(data: dict[str, Any], overrides: Sequence[str]) -> None:
    """Change `data` in place, as `read_settings` describes."""
    for override in overrides:
        with located(f"--set {override[:80]}"):
            _override(data, override)


def validated(data: dict[str, Any], model: type[S]) -> S:
    """Return `data` as a `model`, or raise an `InputError` that begins with the key."""
    try:
        settings = model.model_validate(data)
    except ValidationError as error:
        raise InputError(explain(error, model)) from None
    refuse_booleans_as_numbers(data, settings)
    return settings


class _Constructor(SafeConstructor):
    """Leaves 2024-01-01 as text: YAML 1.2 has no dates."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _load(source: bytes | str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        _check_size(source)
        return _plain(yaml.load(source))
    except MarkedYAMLError as error:
        raise InputError(_syntax_message(error)) from None
    except InputError:
        raise
    # The parser lets Python's own errors out for a bad tag, version or number.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"is not YAML text ({reason}). Save it as plain YAML in UTF-8.") from None


def _check_size(source: bytes | str) -> None:
    """Refuse deep nesting and multiplying aliases from the parser's events, before any is built."""
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    deepest = [0]
    count = 0
    for event in YAML(typ="safe", pure=True).parse(source):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, count))
            deepest.append(len(opened))
            # Until it ends, an alias of this block would make it contain itself.
            anchors[event.anchor] = (0, MAX_DEPTH + 1)
        elif isinstance(event, events.CollectionEndEvent):
            (anchor, before), depth = opened.pop(), deepest.pop()
            anchors[anchor] = (count - before, depth - len(opened))
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, events.AliasEvent):
            size, depth = anchors.get(event.anchor, (0, 0))
            count += size
            deepest[-1] = max(deepest[-1], len(opened) + depth)
        count += isinstance(event, events.NodeEvent)
        if deepest[-1] > MAX_DEPTH or count > MAX_VALUES:
            raise InputError(
                f"line {event.start_mark.line + 1}: past the limit of {MAX_DEPTH} levels or"
                f" {MAX_VALUES:,} values, with aliases written out. Make it smaller."
            )


def _plain(value: Any) -> Any:
    """Return `value` with text keys, and with aliases copied so that an override changes one."""
    if isinstance(value, dict):
        plain = {str(key): _plain(item) for key, item in value.items()}
        if len(plain) < len(value):
            raise InputError("a key is given twice, with and without quotes. Keep one.")
        return plain
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _syntax_message(error: MarkedYAMLError) -> str:
    problem = " ".join(f"{error.context or ''} {error.problem or ''}".split())[:200]
    if isinstance(error, DuplicateKeyError):
        problem = f"{str(error.problem).partition(' with value')[0]}. Keep one"
    elif "'\\t'" in problem:
        problem = "YAML does not allow a tab here. Use spaces"
    else:
        problem += ". Check the indentation, brackets, quotes and the plain space after each colon"
    mark = error.problem_mark or error.context_mark
    return f"line {mark.line + 1}: {problem}." if mark else f"{problem}."


def _override(data: dict[str, Any], override: str) -> None:
    path, equals, written = override.partition("=")
    keys = path.strip().split(".")
    if not (equals and all(keys) and written.strip()) or len(keys) > MAX_DEPTH:
        raise InputError("write key.path=value, or key.path=null to remove a key.")
    value = _load(written)
    block: Any = data
    for depth, key in enumerate(keys):
        with located(".".join(keys[:depth]) or key):
            if value is None and isinstance(block, dict) and key not in block:
                raise InputError(f"nothing to remove: {unknown_name('key', key, block)}")
            slot = _slot(block, key)
        if depth == len(keys) - 1:
            block[slot] = value
            if value is None:
                del block[slot]
        else:
            if block[slot] is None:
                block[slot] = [] if keys[depth + 1] == "0" else {}
            block = block[slot]


def _slot(block: Any, key: str) -> str | int:
    """Return the key or index of `key` in `block`, which gains an empty entry if it had none."""
    if isinstance(block, dict):
        block.setdefault(key, None)
        return key
    if not isinstance(block, list):
        raise InputError(f"is a single value, so it has no '{key}'. Set it as a whole.")
    if key not in map(str, range(len(block) + 1)):
        raise InputError(f"is a list, so '{key}' must be an index from 0 to {len(block)}.")
    if int(key) == len(block):
        block.append(None)
    return int(key)
