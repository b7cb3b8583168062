"""The disk cache of machine code.

An entry is the SHA-256 of its name and contents, then the contents. Its name covers everything
that the code depends on: the caller's key, the generating source, the libraries and the processor.
"""

import functools
import hashlib
import importlib.metadata
import logging
import sys
from collections.abc import Callable
from pathlib import Path

from poise.compiler.machine import processor
from poise.core.errors import InputError
from poise.core.paths import PACKAGE, cache_dir

_log = logging.getLogger("poise")
_SHARED_LAYERS = ("core", "compiler", "model")
_SEAL_BYTES = hashlib.sha256().digest_size


def cached(label: str, module: str, key: object, build: Callable[[], bytes]) -> bytes:
    """Return what `build` returns, from the disk if a sound copy is there.

    `module` is where the generating code lives, and `repr(key)` holds all else that it reads.
    """
    layer = module.split(".")[1] if module.startswith("poise.") else "core"
    identity = repr((label, key, _toolchain(), _source(layer), *map(_source, _SHARED_LAYERS)))
    path = cache_dir() / "code" / hashlib.sha256(identity.encode()).hexdigest()
    try:
        return _read(path) or _build_once(label, path, build)
    except OSError as error:
        raise InputError(
            f"{path.parent}: Poise cannot keep its machine code here ({error.strerror}). "
            "Set POISE_CACHE to a folder that you can write to."
        ) from None


def _build_once(label: str, path: Path, build: Callable[[], bytes]) -> bytes:
    """Build under a lock, so that of several nodes that start together only one compiles."""
    from filelock import FileLock  # Only a miss pays for this import.

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        contents = _read(path)
        if contents is None:
            _log.info("Compiling %s", label)
            contents = build()
            draft = path.with_suffix(".draft")
            draft.write_bytes(_seal(path, contents) + contents)
            draft.replace(path)
    return contents


def _read(path: Path) -> bytes | None:
    stored = path.read_bytes() if path.is_file() else b""
    contents = stored[_SEAL_BYTES:]
    return contents if stored[:_SEAL_BYTES] == _seal(path, contents) else None


def _seal(path: Path, contents: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + contents).digest()


@functools.cache
def _toolchain() -> tuple[object, ...]:
    versions = [importlib.metadata.version(name) for name in ("casadi", "llvmlite", "numba")]
    return (*versions, sys.version, processor())


@functools.cache
def _source(layer: str) -> str:
    files = sorted((PACKAGE / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
