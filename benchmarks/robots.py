"""Other people's robots, from the `example-robot-data` package."""

import sysconfig
from pathlib import Path


def example_urdf(path):
    packages = Path(sysconfig.get_path("purelib"))
    return packages / "cmeel.prefix" / "share" / "example-robot-data" / "robots" / path
