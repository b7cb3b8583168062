"""Builds Poise's ROS 2 packages with colcon."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from poise.core.errors import InputError, install_command
from poise.core.paths import share_dir
from poise.ros.environment import ros_prefix

SOURCES = share_dir() / "ros2_ws" / "src"

_OUTPUTS = ("build", "install", "log")
_MARKER = ".poise"
_LINES_SHOWN = 20


def build_workspace(folder: Path, packages: Sequence[str] = ()) -> Path:
    """Return `folder`/install, after building `packages` (by default all) into it.

    Only build/, install/ and log/ are written, and only if they are Poise's own.
    """
    folder = folder.absolute()
    environment = _build_environment()
    _require_tools(environment["PATH"])
    _claim(folder)
    command = [sys.executable, "-m", "colcon", "build", "--base-paths", str(SOURCES)]
    command += ["--packages-select", *packages] if packages else []
    command += [
        "--event-handlers=console_direct+",
        # An earlier build may have had other sources or another interpreter.
        "--cmake-clean-cache",
        "--cmake-args",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_INSTALL_MESSAGE=NEVER",
        # The libraries then find each other without LD_LIBRARY_PATH, wherever they are moved.
        "-DCMAKE_INSTALL_RPATH=$ORIGIN",
    ]
    _run(command, folder, environment)
    return folder / "install"


def _build_environment() -> dict[str, str]:
    """Return this process's variables, with the ROS 2 and the programs that pip installed."""
    prefix = str(ros_prefix())
    first = {
        "AMENT_PREFIX_PATH": prefix,
        "CMAKE_PREFIX_PATH": prefix,
        "PATH": sysconfig.get_path("scripts"),
    }
    return dict(os.environ) | {
        name: os.pathsep.join(filter(None, (path, os.environ.get(name))))
        for name, path in first.items()
    }


def _require_tools(path: str) -> None:
    compiler = "sudo apt install build-essential"
    ros_tools = f"{install_command('ros')} (with ROS 2 installed: sudo apt install ros-dev-tools)"
    headers = Path(sysconfig.get_path("include"), "Python.h")
    for tool, found, mend in (
        ("a C++ compiler", shutil.which(os.environ.get("CXX", "c++"), path=path), compiler),
        ("make", shutil.which("make", path=path), compiler),
        ("Python's headers", headers.is_file(), "sudo apt install python3-dev"),
        ("CMake", shutil.which("cmake", path=path), ros_tools),
        ("colcon", importlib.util.find_spec("colcon_ros"), ros_tools),
    ):
        if not found:
            raise InputError(f"Building the ROS 2 packages needs {tool}. Run: {mend}")


def _claim(folder: Path) -> None:
    """Mark the output folders as Poise's, unless one of them holds something else."""
    outputs = [folder / name for name in _OUTPUTS]
    try:
        for output in outputs:
            if output.exists() and any(output.iterdir()) and not (output / _MARKER).exists():
                raise InputError(f"{output} holds files that Poise did not make. Use a new folder.")
        for output in outputs:
            output.mkdir(parents=True, exist_ok=True)
            (output / _MARKER).touch()
    except OSError as error:
        raise InputError(
            f"{error.filename}: {error.strerror}. Give a folder that you can write to."
        ) from None


def _run(command: list[str], folder: Path, environment: dict[str, str]) -> None:
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        # A group of its own lets an interruption end every compiler under it.
        start_new_session=True,
    ) as colcon:
        try:
            output, _ = colcon.communicate()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(colcon.pid, signal.SIGKILL)
            raise
    if colcon.returncode:
        ending = "\n".join(output.splitlines()[-_LINES_SHOWN:])
        raise InputError(f"colcon could not build the ROS 2 packages. It ended with:\n{ending}")
