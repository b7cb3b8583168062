"""Turns what pydantic found wrong with some settings into one message."""

import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from poise.core.errors import InputError, unknown_name

_KINDS = {
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "tuple": "a list",
    "list": "a list",
    "dict": "a block of 'name: value'",
    "model": "a block of keys",
}
"""What to write, by the first word of the type of a pydantic error."""


@dataclass(frozen=True)
class _Fault:
    path: tuple[str, ...]
    """Keys and indices as in the file, without pydantic's names for the branches of a union."""
    owner: Any
    """The type that holds the last key."""
    error: Mapping[str, Any]

    @property
    def wanted(self) -> str | None:
        """What should stand here, if the value is of the wrong kind altogether."""
        kind = self.error["type"]
        if kind.endswith(("_type", "_parsing", "_from_float")):
            return _KINDS.get(kind.partition("_")[0])
        return None


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """Return "key.path: problem and mend" for the fault that the user should mend first."""
    faults = [_locate(found, model) for found in error.errors(include_url=False)]
    # Every branch of a union reports; the branch that the user meant got furthest.
    fault = next(
        (
            fault
            # A misspelt key also causes a missing one, and is the better clue.
            for fault in sorted(faults, key=lambda fault: fault.error["type"] != "extra_forbidden")
            if not (fault.wanted and any(_supersedes(other, fault) for other in faults))
        ),
        faults[0],
    )
    if fault.wanted:
        kinds = dict.fromkeys(other.wanted or "" for other in faults if other.path == fault.path)
        given = fault.error["input"]
        # In {a: 0,5} the comma ends the value, and 5 is a key without one.
        written = f"0,{fault.path[-1]}" if given is None and fault.path else str(given)
        hint = " Write decimals with a point." if re.fullmatch(r"-?\d+,\d+", written) else ""
        return _at(fault.path, f"write {' or '.join(kinds)}, not {_shown(given)}.{hint}")
    return _message(fault)


def refuse_booleans_as_numbers(written: Any, value: Any, path: tuple[str, ...] = ()) -> None:
    """Raise `InputError` where pydantic read a true or false of `written` as 1 or 0 in `value`."""
    if isinstance(written, bool) and type(value) in (int, float):
        raise InputError(_at(path, f"write a number, not {_shown(written)}."))
    if isinstance(written, dict) and isinstance(value, BaseModel | Mapping):
        fields = dict(value)
        for key, item in written.items():
            refuse_booleans_as_numbers(item, fields.get(key), (*path, key))
    elif isinstance(written, list) and isinstance(value, list | tuple):
        for index, pair in enumerate(zip(written, value, strict=False)):
            refuse_booleans_as_numbers(*pair, (*path, str(index)))


def _supersedes(other: _Fault, fault: _Fault) -> bool:
    inside = other.path[: len(fault.path)] == fault.path
    return inside and (len(other.path) > len(fault.path) or not other.wanted)


def _message(fault: _Fault) -> str:
    path, error = fault.path, fault.error
    context, given = error.get("ctx", {}), error["input"]
    match error["type"]:
        case "extra_forbidden":
            return _at(path, unknown_name("key", path[-1], _fields(fault.owner)))
        case "missing" if isinstance(given, list):
            return _at(path[:-1], f"the list {_shown(given)} is too short. Add the other entries.")
        case "missing":
            return _at(path, f"is required. Add it{_choices(_inside(fault.owner, path[-1]))}.")
        case "too_long":
            return _at(path, f"write at most {context['max_length']} entries, not {len(given)}.")
        case "union_tag_invalid":
            key = context["discriminator"].strip("'")
            choices = [tag.strip("'") for tag in context["expected_tags"].split(", ")]
            return _at((*path, key), unknown_name(key, context["tag"], choices))
        case "union_tag_not_found":
            return _at((*path, context["discriminator"].strip("'")), "is required. Add it.")
        case "literal_error":
            listed = context["expected"].replace(" or ", ", ").split(", ")
            return _at(path, unknown_name("value", given, (word.strip("'") for word in listed)))
        case "value_error" | "assertion_error":
            return _at(path, str(context["error"]))
    rule = error["msg"].removeprefix("Input ").replace("should", "must")
    return _at(path, f"{rule[0].lower()}{rule[1:]}, not {_shown(given)}.")


def _choices(annotation: Any) -> str:
    """Return the words that say what a key takes, if that is one of a few values."""
    listed = get_args(annotation) if get_origin(annotation) is Literal else ()
    *words, last = ("true", "false") if annotation is bool else listed or ("",)
    return f", as {', '.join(map(str, words))} or {last}" if words else ""


def _locate(error: Mapping[str, Any], model: type[BaseModel]) -> _Fault:
    """Follow the error's location through the annotations, to tell keys from branch names."""
    path: list[str] = []
    steps = list(error["loc"])
    owner: Any = None
    annotation: Any = model
    while steps:
        branches = _branches(annotation)
        if len(branches) > 1:
            annotation = _branch_named(str(steps.pop(0)), branches)
            continue
        owner, step = branches[0], steps.pop(0)
        path.append(str(step))
        annotation = _inside(owner, step)
    return _Fault(tuple(path), owner, error)


def _branches(annotation: Any) -> list[Any]:
    """Return the types that a value may have, other than None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _branches(arguments[0])
    if origin in (Union, UnionType):
        return [branch for part in arguments if part is not NoneType for branch in _branches(part)]
    return [annotation]


def _branch_named(label: str, branches: list[Any]) -> Any:
    """Return the branch that pydantic calls `label`: a tag, or a description of its type."""
    for branch in branches:
        if any(label in get_args(field.annotation) for field in _fields(branch).values()):
            return branch

    def mention(branch: Any) -> tuple[int, int]:
        # In "dict[str,float]" the outermost type is named first.
        name = getattr(get_origin(branch) or branch, "__name__", "?")
        return (label + name).find(name), -len(name)

    return min(branches, key=mention)


def _inside(owner: Any, step: str | int) -> Any:
    if step in (fields := _fields(owner)):
        return fields[str(step)].annotation
    arguments = [argument for argument in get_args(owner) if argument is not Ellipsis]
    if get_origin(owner) is tuple and isinstance(step, int) and step < len(arguments):
        return arguments[step]
    return arguments[-1] if arguments else Any


def _fields(annotation: Any) -> dict[str, Any]:
    return getattr(annotation, "model_fields", {})


def _shown(value: object) -> str:
    if value is None:
        return "nothing"
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(value)


def _at(path: tuple[str, ...], message: str) -> str:
    return f"{'.'.join(path)}: {message}" if path else message
