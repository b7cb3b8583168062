"""The folder that `poise fit` writes: the mended URDF, a task that uses it, and the report."""

import io
import json
import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from poise.calibration.fit import Fit
from poise.calibration.plot import plot
from poise.calibration.report import as_fields
from poise.calibration.urdf import mesh_names, rewritten
from poise.core.errors import InputError, located
from poise.core.files import read_bytes
from poise.core.folders import check_out_folder
from poise.core.paths import share_dir
from poise.model.bodies import lump
from poise.model.document import MAX_BYTES, is_plain
from poise.model.packages import is_file, locate
from poise.model.tree import Tree
from poise.tasks.drivers import anchored, anchored_keys
from poise.tasks.task import Task

URDF, TASK, PLOT, REPORT = FILES = "robot.urdf", "task.yaml", "fit.png", "report.json"
_DIFFERENCES = ("urdf", "mass_scale", "mass_error", "payload", "friction")


def check_folder(task: Task, folder: Path, overwrite: bool) -> None:
    """Raise `InputError` unless the results of fitting `task` may go into `folder`."""
    check_out_folder(folder, overwrite)
    inputs = {
        path.resolve() for path in (task.path, task.robot.tree.path, task.simulated_tree.path)
    }
    for path in (folder / name for name in FILES):
        if path.resolve() in inputs:
            raise InputError(f"--out: {path} is what the fit starts from. Give another folder.")


def write_fit(fit: Fit, folder: str | Path, overwrite: bool = False) -> list[str]:
    """Write `FILES` into `folder`, and return notes on them. See `Fit.adopted`."""
    folder, tree, fit = Path(folder), fit.task.robot.tree, fit.adopted()
    check_folder(fit.task, folder, overwrite)
    with located(tree.path):
        content = read_bytes(tree.path, MAX_BYTES)
        content = content if is_plain(content) else tree.description.encode()
        urdf = rewritten(content, tree, fit.tree)
    text = io.BytesIO()
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = False, 4096
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(_settings(fit), text)
    report = json.dumps(as_fields(fit), indent=2).encode() + b"\n"
    files = {URDF: urdf, TASK: text.getvalue(), PLOT: plot(fit), REPORT: report}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / f"{name}.draft").write_bytes(data)
        for name in files:
            (folder / f"{name}.draft").replace(folder / name)
        return _link_meshes(mesh_names(urdf), tree.path.parent, folder)
    except OSError as error:
        raise InputError(f"--out: {folder}: {error.strerror}. Give another folder.") from None


def _settings(fit: Fit) -> dict[str, Any]:
    task, simulator = fit.task, fit.task.settings.simulator
    data = task.settings.model_dump(mode="json", exclude_unset=True)
    robot, joints = data["robot"], [body.joint for body in lump(fit.tree)[0]]
    robot["urdf"] = URDF
    # What the simulator changes, it changes in the robot that it had, and not in the fitted one.
    apart = any(getattr(simulator, key) != getattr(type(simulator)(), key) for key in _DIFFERENCES)
    if apart:
        data["simulator"]["urdf"] = _address(task.simulated_tree)
    else:
        robot.pop("xacro_args", None)
    for key in ("damping", "friction", "armature"):
        numbers = {joint.name: float(f"{getattr(joint, key):.12g}") for joint in joints}
        shared = robot.pop(key, None) is not None and apart
        if shared or (key == "armature" and any(numbers.values())):
            robot[key] = numbers
    if fit.delay != task.settings.sensors.delay:
        data.setdefault("sensors", {})["delay"] = fit.delay
    if task.scene:
        data["simulator"]["scene"] = str(task.scene.resolve())
    if keys := anchored_keys(task):
        data["hardware"] |= keys
    if task.settings.hardware:
        data["hardware"] |= anchored(task)
    for term in data.get("cost") or ():
        if "function" in term:
            term["function"] = str(task.folder.resolve() / term["function"])
    return data


def _address(tree: Tree) -> str:
    return (
        tree.path.stem if tree.path.parent == (share_dir() / "urdf").resolve() else str(tree.path)
    )


def _link_meshes(names: set[str], source: Path, folder: Path) -> list[str]:
    """Link what the URDF finds beside itself into `folder`, and say what is not found even so."""

    def found(name: str, start: Path) -> bool:
        return (path := locate(name, start)) is not None and is_file(path)

    lost = []
    for name in sorted(name for name in names if found(name, source)):
        top = Path(name.removeprefix("file://")).parts[0]
        if not (found(name, folder) or os.path.lexists(folder / top)) and (source / top).exists():
            (folder / top).symlink_to(source / top)
        if not found(name, folder):
            lost.append(name)
    if not lost:
        return []
    return [
        f"{len(lost)} meshes, such as {lost[0]}, are not found from {folder}. They matter only for "
        f"pictures and collisions. To have them, move {URDF} under a new name into {source}, and "
        f"name it in {TASK}."
    ]
