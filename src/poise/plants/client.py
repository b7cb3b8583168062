"""PyBullet itself, loaded and connected without a word on standard output or error."""

import ctypes
import locale
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from poise.core.errors import InputError


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what the whole process writes meanwhile, C's printf included."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(os.devnull).open("wb") as sink:
        for descriptor in saved:
            os.dup2(sink.fileno(), descriptor)
    try:
        yield
    finally:
        # C buffers its output when it goes to a pipe, and would write it later.
        ctypes.CDLL(None).fflush(None)
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


@contextmanager
def _decimal_points() -> Iterator[None]:
    """PyBullet reads numbers in the process's locale, so under a decimal comma 0.5 would be 0."""
    chosen = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "C")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_NUMERIC, chosen)


with silenced():
    import pybullet

__all__ = ["load_body", "pybullet", "silenced"]


def load_body(client: int, urdf: str, source: Path, *, sharp: bool = False) -> int:
    """Return the body that the text `urdf`, written for the file `source`, becomes in `client`.

    PyBullet rounds edges by a millimetre, and adds as much to cylinders and meshes. Two `sharp`
    bodies meet as exact polyhedra instead. Either way a cylinder is a prism of 32 sides.
    """
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE
    if sharp:
        flags |= pybullet.URDF_INITIALIZE_SAT_FEATURES
        pybullet.setPhysicsEngineParameter(enableSAT=1, physicsClientId=client)
    with tempfile.TemporaryDirectory() as folder, silenced(), _decimal_points():
        path = Path(folder) / "body.urdf"
        path.write_text(urdf, encoding="utf-8")
        # Otherwise a mesh that was edited since an earlier load keeps its old shape.
        pybullet.setPhysicsEngineParameter(enableFileCaching=0, physicsClientId=client)
        try:
            return int(
                pybullet.loadURDF(str(path), useFixedBase=True, flags=flags, physicsClientId=client)
            )
        except pybullet.error:
            raise InputError(f"{source}: PyBullet cannot load it. Check its meshes.") from None
