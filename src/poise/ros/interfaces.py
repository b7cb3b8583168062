"""Makes `poise_interfaces` importable: from a sourced workspace, or from a build in the cache."""

import ctypes
import hashlib
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from filelock import FileLock

from poise.core.errors import InputError
from poise.ros.environment import ros_cache, ros_prefix
from poise.ros.workspace import SOURCES, build_workspace

_NAME = "poise_interfaces"
_DIGEST = ".digest"

_log = logging.getLogger(__name__)


def load_interfaces() -> None:
    """Make `import poise_interfaces` work in this process, building the package if need be."""
    if _sourced():
        return
    prefix = cached_build()
    # ROS opens these by bare name later, which finds a library that is loaded already.
    for library in sorted(prefix.glob("lib/*.so")):
        ctypes.CDLL(str(library))
    sys.path.insert(0, str(next(prefix.rglob(f"{_NAME}/__init__.py")).parents[1]))


def cached_build() -> Path:
    """Return the prefix of an intact build in the cache; a missing or damaged one is built."""
    entry = ros_cache() / _key()
    if not _intact(entry):
        with FileLock(entry.with_suffix(".lock")):
            if not _intact(entry):
                _build(entry)
    return entry


def _sourced() -> bool:
    """Return whether a sourced workspace has the package; refuse one with other messages."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        installed = Path(prefix, "share", _NAME, "msg")
        if installed.is_dir():
            if _digest(installed, "*.msg") != _digest(SOURCES / _NAME / "msg", "*.msg"):
                raise InputError(
                    f"{prefix} holds the messages of another version of Poise. "
                    "Build that workspace again with `poise workspace DIR`."
                )
            return True
    return False


def _key() -> str:
    prefix = ros_prefix()
    parts = (
        _digest(SOURCES / _NAME),
        sys.prefix,
        sys.version,
        np.__version__,
        prefix,
        # Each manifest states its package's version.
        _digest(prefix / "share", "*/package.xml"),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _digest(folder: Path, pattern: str = "**/*") -> bytes:
    """Return a hash of the names and contents of the files that match, byte code aside."""
    digest = hashlib.sha256()
    for file in sorted(folder.glob(pattern)):
        if file.is_file() and file.name != _DIGEST and file.parent.name != "__pycache__":
            digest.update(bytes(file.relative_to(folder)) + file.read_bytes())
    return digest.digest()


def _intact(entry: Path) -> bool:
    recorded = entry / _DIGEST
    return recorded.is_file() and recorded.read_bytes() == _digest(entry)


def _build(entry: Path) -> None:
    _log.info("Building the ROS 2 messages with colcon; later starts reuse them.")
    with tempfile.TemporaryDirectory(dir=entry.parent, ignore_cleanup_errors=True) as folder:
        built = build_workspace(Path(folder), [_NAME]) / _NAME
        (built / _DIGEST).write_bytes(_digest(built))
        shutil.rmtree(entry, ignore_errors=True)
        built.rename(entry)
