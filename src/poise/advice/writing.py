"""Writes a draft as a task file, with its assumptions as comments."""

import io
import os
import textwrap
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from poise.advice.draft import Draft
from poise.core.errors import InputError
from poise.core.folders import check_new_folder
from poise.tasks.json_schema import PUBLISHED

_WIDTH = 100
_SENSORS = "# sensors: {position_noise: 1e-4, velocity_noise: 0.005, delay: 0.005}"


def check_new_task(path: Path) -> None:
    """Raise `InputError` unless `path` is new and can be made."""
    if os.path.lexists(path):
        raise InputError(f"--out: {path} exists already. Give the name of a new file.")
    check_new_folder(path, "--out")


def write_task(draft: Draft, path: Path) -> None:
    lines = [f"# yaml-language-server: $schema={PUBLISHED.as_uri()}"]
    for block, keys in draft.data.items():
        if not isinstance(keys, dict):
            lines += _entry(block, keys, "")
        elif keys:
            lines.append(f"{block}:")
            for key, value in keys.items():
                lines += _comments(draft, f"{block}.{key}", "  ") + _entry(key, value, "  ")
    if comments := _comments(draft, "sensors", ""):
        lines += [*comments, _SENSORS]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    except OSError as error:
        raise InputError(f"--out: {path}: {error.strerror}. Give another file.") from None


def _entry(key: str, value: Any, indent: str) -> list[str]:
    """Return `key: value`, with an innermost list or mapping on one line if that fits."""
    lines = _dump({key: value}, inline=isinstance(value, dict | list))
    if max(map(len, lines)) > _WIDTH - len(indent):
        lines = _dump({key: value}, inline=False)
    return [indent + line for line in lines]


def _dump(data: dict[str, Any], *, inline: bool) -> list[str]:
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = None if inline else False, 1 << 30
    yaml.sort_base_mapping_type_on_output = False
    yaml.dump(data, text := io.StringIO())
    return text.getvalue().rstrip("\n").split("\n")


def _comments(draft: Draft, key: str, indent: str) -> list[str]:
    """A name may hold any character, and one that ends a line must not end the comment."""
    lines = []
    for text in (text for where, text in draft.assumptions if where == key):
        plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
        lines += textwrap.wrap(plain, _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]
