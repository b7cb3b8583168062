import pytest

from poise.model.robot import Robot
from poise.model.settings import RobotSettings, load_tree


@pytest.fixture
def robot_from(tmp_path):
    """Makes a robot from a URDF and the keys of a task's `robot` block."""
    return lambda urdf, **keys: Robot(load_tree(RobotSettings(urdf=str(urdf), **keys), tmp_path))
