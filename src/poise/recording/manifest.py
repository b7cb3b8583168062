"""A recording's first message: everything that is needed to build its components again."""

import base64
import json
import platform
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import Base64Bytes, BaseModel, NonNegativeInt, ValidationError

from poise.core.errors import InputError, located
from poise.core.messages import ControllerKind
from poise.loop.wiring import Part, Setup, parts_for
from poise.model.document import is_plain
from poise.plants.settings import read_scene
from poise.tasks.learned import Learned
from poise.tasks.reading import read_settings
from poise.tasks.schema import PythonTerm, TaskSettings
from poise.tasks.task import Task
from poise.wire.convert import Converter

FORMAT = 3
"""Raise it with any change to the manifest or to a .msg file."""
TOPIC = "/poise/recording"

Runner: TypeAlias = Literal["lockstep", "ros"]

_LIBRARIES = ("poise", "casadi", "llvmlite", "numba", "numpy", "pybullet", "rosbags")


class Manifest(BaseModel):
    format: int
    runner: Runner
    task: str
    seed: NonNegativeInt
    controller: ControllerKind
    robot: Converter
    """The robot's name, and the order of its joints in every array."""
    topics: dict[str, str]
    """For each topic's relative name, its name in the bag."""
    versions: dict[str, str]
    settings: TaskSettings
    """After the overrides."""
    urdf: str
    simulator_urdf: str | None
    scene: str | None
    residuals: dict[int, str]
    """For each Python term's index in `settings.cost`, the text of its file."""
    parts: tuple[str, ...] = ("estimator", "planner", "tracker")
    """The names of the loop's parts."""
    learning: bool = False
    """Whether the loop waited at its start for a learner."""
    learned: Base64Bytes | None = None
    """The file of the model and policy that the loop started with, unless that is the URDF's."""


def versions() -> dict[str, str]:
    """Return the versions of everything that can change a result's last bit."""
    found = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
    return {"python": platform.python_version(), "machine": platform.machine(), **found}


def describe(
    setup: Setup, runner: Runner, topics: Mapping[str, str], parts: Sequence[Part] = ()
) -> str:
    """Return the manifest of `setup` as JSON."""
    task, settings, learned = setup.task, setup.task.settings, setup.task.learned
    residuals = {
        i: (task.folder / term.function.rpartition(":")[0]).read_text(errors="replace")
        for i, term in _python_terms(settings).items()
    }
    return Manifest(
        format=FORMAT,
        runner=runner,
        task=task.name,
        seed=setup.seed,
        controller=setup.controller,
        robot=Converter.of(task.robot.tree),
        topics=dict(topics),
        versions=versions(),
        settings=settings,
        urdf=task.robot.tree.description,
        simulator_urdf=settings.simulator.urdf and task.simulated_tree.description,
        scene=read_scene(task.scene).description if task.scene else None,
        residuals=residuals,
        learning=setup.learning,
        parts=tuple(part.name for part in parts or parts_for(setup)),
        learned=base64.b64encode(learned.to_bytes()) if learned else None,
    ).model_dump_json()


def parse(text: str) -> Manifest:
    """Return the manifest in `text`. Raises `InputError` for a newer format or a damaged one."""
    try:
        fields = json.loads(text)
        number = int(fields["format"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise InputError(f"its message on {TOPIC} is damaged.") from None
    if number > FORMAT:
        raise InputError(
            f"has format {number}, and this version of Poise reads up to {FORMAT}. Upgrade Poise."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"its message on {TOPIC} is damaged: {key}: {fault['msg']}.") from None


@contextmanager
def restored_task(manifest: Manifest, overrides: Sequence[str], run_python: bool) -> Iterator[Task]:
    """Yield the recorded task after `overrides`, whose paths start from the working folder.

    Only the recording's own copies of files are used, never the paths that it names.
    """
    with tempfile.TemporaryDirectory() as name:
        path = unpack(manifest, Path(name))
        try:
            settings = read_settings(path, TaskSettings, overrides)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{path}: ")) from None
        for i, term in _python_terms(settings).items():
            if term.function.startswith(name) and not run_python:
                raise InputError(
                    f"cost.{i} is Python code that is stored in the recording. If you trust it, "
                    f"add --run-python. Or give your own with --set cost.{i}.function=file.py:name."
                )
        with located("the learned model"):
            learned = None if manifest.learned is None else Learned.from_bytes(manifest.learned)
        task = Task(settings, Path(f"{Path(manifest.task).name}.yaml"), learned)
        ours, theirs = Converter.of(task.robot.tree), manifest.robot
        if (ours.joint_names, ours.driven_names) != (theirs.joint_names, theirs.driven_names):
            raise InputError(
                f"The joints must stay as recorded: {theirs.joint_names}, of which "
                f"{theirs.driven_names} are driven."
            )
        yield task


def unpack(manifest: Manifest, folder: Path) -> Path:
    """Return a task file, written into `folder` together with the files that it names."""

    def store(name: str, text: str) -> str:
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
        return str(folder / name)

    settings = manifest.settings.model_dump(mode="json", exclude_none=True)
    # A replay has no devices, and their keys may name files or code.
    settings.pop("emulator", None)
    if hardware := manifest.settings.hardware:
        settings["hardware"] = hardware.model_dump(include={"adds_gravity", "safe_action"})
    for block, key, urdf in (
        ("robot", "urdf", manifest.urdf),
        ("simulator", "urdf", manifest.simulator_urdf),
        ("simulator", "scene", manifest.scene),
    ):
        settings[block].pop(key, None)
        if urdf is not None:
            settings[block][key] = stored = store(f"{block}_{key}.urdf", urdf)
            with located(f"{block}.{key}"):
                # Expanding xacro evaluates Python.
                if not is_plain(Path(stored).read_bytes()):
                    raise InputError("holds xacro, which is never expanded from a recording.")
    for i, term in _python_terms(manifest.settings).items():
        file = store(f"residual_{i}.py", manifest.residuals.get(i, ""))
        settings["cost"][i]["function"] = f"{file}:{term.function.rpartition(':')[2]}"
    return Path(store("task.yaml", json.dumps(settings, ensure_ascii=False)))


def _python_terms(settings: TaskSettings) -> dict[int, PythonTerm]:
    return {i: term for i, term in enumerate(settings.cost or ()) if isinstance(term, PythonTerm)}
