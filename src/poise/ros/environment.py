"""Finds the ROS 2 installation, and sets the variables that libraries read as they load."""

import importlib.util
import os
import sys
from contextlib import suppress
from pathlib import Path

from poise.core.errors import InputError, install_command
from poise.core.paths import cache_dir


def prepare() -> None:
    """Keep DDS on this machine unless the user chose otherwise, and BLAS on one thread.

    Call it before NumPy is imported.
    """
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def ros_prefix() -> Path:
    """Return the root of the ROS 2 that `rclpy` comes from: a sourced one, or the wheels'."""
    spec = importlib.util.find_spec("rclpy")
    if spec and spec.origin:
        for folder in Path(spec.origin).parents:
            if (folder / "share" / "rclpy").is_dir():
                return folder
    raise InputError(
        f"{sys.executable} finds no ROS 2. Source the setup.bash of an installed one or, on a "
        f"machine without, run: {install_command('ros')}"
    )


def ros_cache() -> Path:
    """Return the folder for built messages and for locks, which exists and can be written to."""
    folder = cache_dir() / "ros"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is not writable. Set POISE_CACHE to a folder that is.")
    return folder
