"""Where a command may put its results."""

import os
from pathlib import Path

from poise.core.errors import InputError


def check_new_folder(folder: Path, option: str) -> None:
    """Raise `InputError`, naming the command's `option`, unless `folder` is new and can be made."""
    if os.path.lexists(folder):
        raise InputError(f"{option}: {folder} exists already. Give the name of a new folder.")
    _check_writable(next(filter(os.path.lexists, folder.absolute().parents)), option)


def check_out_folder(folder: Path, overwrite: bool) -> None:
    """Raise `InputError` unless `folder` is new or empty, or the user has asked to `overwrite`."""
    if not os.path.lexists(folder):
        check_new_folder(folder, "--out")
        return
    _check_writable(folder, "--out")
    if not overwrite and any(folder.iterdir()):
        raise InputError(f"--out: {folder} is not empty. Give a new folder, or add --overwrite.")


def check_out_file(file: Path, overwrite: bool) -> None:
    """Raise `InputError` unless `file` is new, or the user has asked to `overwrite` it."""
    if file.is_dir():
        raise InputError(f"--out: {file} is a folder. Give the name of a new file.")
    if not os.path.lexists(file):
        check_new_folder(file, "--out")
    elif not overwrite:
        raise InputError(f"--out: {file} exists already. Give a new file, or add --overwrite.")


def _check_writable(folder: Path, option: str) -> None:
    if not (folder.is_dir() and os.access(folder, os.R_OK | os.W_OK | os.X_OK)):
        raise InputError(f"{option}: {folder} is not a folder that you can write to. Give another.")
