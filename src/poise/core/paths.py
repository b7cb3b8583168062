"""Where Poise's bundled files and its cache are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]


def share_dir() -> Path:
    """Return the folder that holds urdf/, launch/ and ros2_ws/, in a wheel or in a checkout."""
    installed = PACKAGE / "share"
    return installed if installed.is_dir() else PACKAGE.parents[1]


def cache_dir() -> Path:
    """Return the folder for everything that Poise can build again: `POISE_CACHE` if set."""
    return Path(os.environ.get("POISE_CACHE") or platformdirs.user_cache_dir("poise")).absolute()
