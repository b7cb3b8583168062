"""What a learner carries from round to round, as arrays and versioned JSON.

A state is made of None, numbers, text, bytes, arrays, lists, tuples and dicts, and of Poise's own
dataclasses and named tuples. Reading one imports nothing and runs no code that the file names.
"""

import json
import sys
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from poise.core.errors import InputError

FORMAT = 1
"""Raise it when a learner's state changes its meaning."""
DAMAGED = "is damaged, or from another version of Poise. Start again with --overwrite."

_ABOUT = "about"


class Stateful:
    kept: ClassVar[tuple[str, ...]] = ()
    """The attributes that change between rounds, besides those that a base class names.

    They are restored in this order. One that is itself `Stateful` is restored in place.
    """

    def state(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self._names()}
        return {k: v.state() if isinstance(v, Stateful) else v for k, v in values.items()}

    def restore(self, state: dict[str, Any]) -> None:
        if list(state) != self._names():
            raise InputError(f"The checkpoint {DAMAGED}")
        for name, value in state.items():
            if isinstance(part := getattr(self, name), Stateful):
                part.restore(value)
            else:
                setattr(self, name, value)

    def _names(self) -> list[str]:
        names = (name for kind in type(self).__mro__[::-1] for name in vars(kind).get("kept", ()))
        return list(dict.fromkeys(names))


def to_bytes(value: object) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}
    about = json.dumps({"format": FORMAT, "value": _encoded(value, arrays)})
    return safetensors.numpy.save({**arrays, _ABOUT: np.frombuffer(about.encode(), np.uint8)})


def from_bytes(data: bytes) -> Any:
    """Return the value that `to_bytes` was given, or raise `InputError`."""
    try:
        arrays = safetensors.numpy.load(data)
        about = json.loads(arrays[_ABOUT].tobytes())
        if about["format"] == FORMAT:
            return _decoded(about["value"], arrays)
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(DAMAGED) from None
    raise InputError(
        f"has format {about['format']}, and this version of Poise reads {FORMAT}. "
        "Resume with the version that wrote it."
    )


def _encoded(value: Any, arrays: dict[str, NDArray[Any]]) -> object:
    """Return a JSON scalar, or a list of a kind and its content."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray | bytes):
        name, raw = str(len(arrays)), isinstance(value, bytes)
        arrays[name] = np.frombuffer(value, np.uint8) if raw else np.asarray(value, order="C")
        return ["bytes" if raw else "array", name]
    kind = type(value)
    if kind in (list, tuple, dict):
        parts = value.items() if kind is dict else value
        return [kind.__name__, [_encoded(part, arrays) for part in parts]]
    named = {name: _encoded(getattr(value, name), arrays) for name in _fields(kind)}
    return [f"{kind.__module__}:{kind.__name__}", named]


def _decoded(node: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if not isinstance(node, list):
        return node
    tag, content = node
    if tag in ("array", "bytes"):
        return arrays[content].copy() if tag == "array" else arrays[content].tobytes()
    if container := {"list": list, "tuple": tuple, "dict": dict}.get(tag):
        return container(_decoded(part, arrays) for part in content)
    module, name = tag.split(":")
    kind = vars(sys.modules[module])[name]
    if list(content) != _fields(kind):
        raise ValueError(tag)
    values = {field: _decoded(part, arrays) for field, part in content.items()}
    if issubclass(kind, tuple):
        return kind(**values)
    record = object.__new__(kind)
    for field, value in values.items():
        object.__setattr__(record, field, value)
    return record


def _fields(kind: Any) -> list[str]:
    if kind.__module__.startswith("poise."):
        if is_dataclass(kind):
            return [field.name for field in fields(kind)]
        if issubclass(kind, tuple):
            return list(vars(kind)["_fields"])
    raise TypeError(f"A state cannot hold a {kind.__name__}.")
