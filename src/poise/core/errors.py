"""The errors that Poise raises on purpose."""

import difflib
import importlib
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

from poise.core.paths import share_dir

_MOST_CHOICES_SHOWN = 30


class InputError(ValueError):
    """Bad input. The message names the file, the key or joint, and the mend."""


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> str:
    """Return a message for a name that is not among `choices`, with the nearest valid one."""
    valid = list(choices)
    lowered = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(name).lower(), lowered, n=1, cutoff=0.5)
    hint = f" Did you mean '{lowered[nearest[0]]}'?" if nearest else ""
    shown = ", ".join(valid[:_MOST_CHOICES_SHOWN]) or "none"
    more = ", ..." if len(valid) > _MOST_CHOICES_SHOWN else ""
    return f"unknown {kind} '{name}'.{hint} Choose from: {shown}{more}."


def require(module: str, extra: str) -> ModuleType:
    """Return a module that only Poise's `extra` installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, a part of poise[{extra}]. Run: {install_command(extra)}"
        ) from None


def install_command(extra: str) -> str:
    """Return the shell command that adds `extra` to this very installation.

    Another pip, which does not find Poise installed, would look for its name in a package index.
    """
    checkout = (share_dir() / "pyproject.toml").is_file()
    project = ["--editable", f"{share_dir()}[{extra}]"] if checkout else [f"poise[{extra}]"]
    return shlex.join([sys.executable, "-m", "pip", "install", *project])


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, a file or a key, in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
