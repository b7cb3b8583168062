"""The robot and the scene that a task's `simulator` block names."""

from pathlib import Path

from poise.core.errors import InputError, located
from poise.model.settings import check_names, load_tree
from poise.model.tree import Tree
from poise.plants.settings import check_simulator, read_scene
from poise.tasks.schema import TaskSettings


def simulated_tree(
    settings: TaskSettings, model: Tree, frame: str, folder: Path, *, weighed: bool
) -> Tree:
    """Return the simulated robot: `model`, unless it has another file or `model` has no masses."""
    tree = model
    if settings.simulator.urdf is not None or not weighed:
        with located("simulator.urdf"):
            urdf = settings.simulator.urdf or settings.robot.urdf
            tree = load_tree(settings.robot.model_copy(update={"urdf": urdf}), folder)
            check_names("link", [frame], tree.links)
            joints = [(j.name, j.role) for j in tree.moving]
            if joints != (wanted := [(j.name, j.role) for j in model.moving]):
                raise InputError(f"its joints are {joints}, and must be the robot's: {wanted}.")
    if settings.simulator.hole and settings.goal.xyz is None:
        raise InputError("simulator.hole: it lies at the goal. Give goal.frame and goal.xyz.")
    try:
        check_simulator(tree, settings.simulator)
    except InputError as error:
        raise InputError(f"simulator.{error}") from None
    return tree


def checked_scene(settings: TaskSettings, folder: Path) -> Path | None:
    """Return the scene's file, if the task has one."""
    if not settings.simulator.scene:
        return None
    with located("simulator.scene"):
        read_scene(scene := folder / settings.simulator.scene)
    return scene
