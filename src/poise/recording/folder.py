"""Where a recording may go."""

import os
from pathlib import Path

from poise.core.errors import InputError


def check_folder(folder: Path) -> None:
    """Raise `InputError` unless `folder` is new and can be made."""
    if os.path.lexists(folder):
        raise InputError(f"--record: {folder} exists already. Give the name of a new folder.")
    parent = next(filter(os.path.lexists, folder.absolute().parents))
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise InputError(f"--record: {parent} is not a folder that you can write to. Give another.")
