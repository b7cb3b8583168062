"""What a wheel holds, and how an extra is added to it."""

import shlex
import sys
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from poise.core import errors

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_that_poise_reads():
    shipped = {file.distribution_path for file in WheelBuilder(str(ROOT)).recurse_included_files()}
    places = {"src/poise": "poise"} | {
        k: f"poise/share/{k}" for k in ("launch", "urdf", "ros2_ws/src")
    }
    needed = {
        f"{place}/{path.relative_to(ROOT / folder)}"
        for folder, place in places.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert shipped == needed
    assert {"poise/py.typed", "poise/tasks/task.schema.json"} <= shipped


def test_an_extra_is_installed_by_this_interpreter_into_this_installation(monkeypatch, tmp_path):
    pip = [sys.executable, "-m", "pip", "install"]
    assert shlex.split(errors.install_command("learn")) == [*pip, "--editable", f"{ROOT}[learn]"]
    monkeypatch.setattr(errors, "share_dir", lambda: tmp_path)
    assert shlex.split(errors.install_command("learn")) == [*pip, "poise[learn]"]
