"""Refuses parameter overrides that ROS 2 would ignore without a word."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from poise.core.errors import InputError, located, unknown_name
from poise.core.files import read_bytes
from poise.loop.wiring import KNOWN_PARTS, Setup
from poise.model.settings import check_names
from poise.ros.parameters import declarations

_BUILT_IN = ("use_sim_time", "start_type_description_service")
_LARGEST_FILE = 1_000_000


def check_overrides(arguments: Sequence[str], setup: Setup) -> None:
    """Raise `InputError` for a misspelt node or parameter in ROS arguments or in their files."""
    known = {f"poise_{part.name}": [*declarations(part, setup), *_BUILT_IN] for part in KNOWN_PARTS}
    remaps = [value for flag, value in pairwise(arguments) if flag in ("-r", "--remap")]
    namespace = next((r.removeprefix("__ns:=") for r in remaps if r.startswith("__ns:=")), "")
    for flag, value in pairwise(arguments):
        if flag in ("-p", "--param"):
            node, _, name = value.partition(":=")[0].rpartition(":")
            with located(f"{flag} {value}"):
                _check_entries({f"/**/{node or '*'}": [name]}, known, namespace)
        elif flag == "--params-file":
            with located(value):
                _check_entries(_read(Path(value)), known, namespace)


def _check_entries(entries: dict[str, list[str]], known: dict[str, list[str]], space: str) -> None:
    """Other programs' nodes may share a file, but some entry must reach one of Poise's."""
    reached = False
    for pattern, names in entries.items():
        leaf = pattern.rpartition("/")[2]
        near = leaf.startswith("poise") or f"poise_{leaf}" in known
        if "*" not in leaf and (near or difflib.get_close_matches(leaf, known, cutoff=0.8)):
            check_names("node", [leaf], known)
        nodes = [node for node in known if _matches(pattern, f"{space.rstrip('/')}/{node}")]
        if nodes:
            reached = True
            check_names("parameter", names, sorted({name for k in nodes for name in known[k]}))
    if not reached:
        full = [f"{space.rstrip('/')}/{node}" for node in known]
        raise InputError(unknown_name("node", next(iter(entries), ""), full))


def _matches(pattern: str, name: str) -> bool:
    """In a pattern, * stands for one part of a name, and ** for any number."""
    wild = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    parts = (wild.get(part, "/" + re.escape(part)) for part in pattern.split("/") if part)
    return re.fullmatch("".join(parts), name) is not None


def _read(path: Path) -> dict[str, list[str]]:
    """Return the parameters' names for each node's pattern."""
    text = read_bytes(path, _LARGEST_FILE)
    try:
        document = YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
    entries: dict[str, list[str]] = {}
    for keys in _leaves(document):
        if "ros__parameters" not in keys:
            raise InputError("put parameters under a node's name, then ros__parameters.")
        split = keys.index("ros__parameters")
        entries.setdefault("/".join(keys[:split]), []).append(".".join(keys[split + 1 :]))
    return entries


def _leaves(value: Any) -> Iterator[list[str]]:
    if not isinstance(value, Mapping):
        yield []
        return
    for key, inner in value.items():
        yield from ([str(key), *rest] for rest in _leaves(inner))
