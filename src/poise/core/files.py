"""Reads a user's file, up to a stated size."""

from pathlib import Path

from poise.core.errors import InputError


def read_bytes(path: Path, most: int) -> bytes:
    """Return the content of `path`, or raise `InputError` if it is unreadable or too long."""
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Give the path of a file.") from None
    if len(content) > most:
        raise InputError(f"is larger than the limit of {most:,} bytes. Is it the right file?")
    return content
