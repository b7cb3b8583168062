"""Finds the files that tasks and URDFs refer to, with or without ROS."""

import os
from pathlib import Path

from poise.core.errors import InputError, unknown_name
from poise.core.paths import share_dir

PACKAGE_SCHEME = "package://"


def find_urdf(reference: str, folder: Path) -> Path:
    """Return the file that `reference` names: a path from `folder`, package://, or bundled."""
    path = locate(reference, folder)
    if path is None:
        raise InputError(missing_package(reference))
    bundled = {file.name: file for file in sorted((share_dir() / "urdf").glob("*.urdf"))}
    for candidate in (path, bundled.get(reference), bundled.get(f"{reference}.urdf")):
        if candidate is not None and is_file(candidate):
            return candidate.resolve()
    problem = f"there is no file {path.absolute()}"
    if Path(reference).name == reference:
        hint = unknown_name("bundled robot", reference, (file.stem for file in bundled.values()))
        raise InputError(f"{problem}, and it is an {hint}")
    raise InputError(f"{problem}. Give a path relative to {folder}, or a package:// address.")


def locate(reference: str, folder: Path) -> Path | None:
    """Return where a path, file:// or package:// address points; None if the package is absent."""
    reference = reference.removeprefix("file://")
    if not reference.startswith(PACKAGE_SCHEME):
        return folder / os.path.expanduser(reference)  # noqa: PTH111
    name, _, inside = reference.removeprefix(PACKAGE_SCHEME).partition("/")
    package = find_package(name, folder)
    return package and package / inside.lstrip("/")


def find_package(name: str, folder: Path) -> Path | None:
    """Return the folder of a ROS package: installed, on the package path, or around `folder`."""
    around = [folder.resolve(), *folder.resolve().parents]
    sources = _paths("ROS_PACKAGE_PATH")
    candidates = [
        *(prefix / "share" / name for prefix in _paths("AMENT_PREFIX_PATH")),
        *(source / name for source in sources),
        *(place for place in sources + around if place.name == name),
        *(place / name for place in around if is_file(place / name / "package.xml")),
    ]
    return next(filter(os.path.isdir, candidates), None)


def missing_package(address: str) -> str:
    """Return the message for a package:// address whose package cannot be found."""
    name = address.partition(PACKAGE_SCHEME)[2].partition("/")[0]
    return (
        f"the package '{name}' was not found. Source its workspace, or add the folder that holds"
        " it to ROS_PACKAGE_PATH."
    )


def is_file(path: Path) -> bool:
    """Return whether `path` is a file. Unlike `Path.is_file`, any impossible name is a no."""
    return os.path.isfile(path)  # noqa: PTH113


def _paths(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
