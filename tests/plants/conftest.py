import numpy as np
import pytest

from poise.core.settings import SensorSettings
from poise.model.settings import RobotSettings, load_tree
from poise.plants.bullet import BulletPlant
from poise.plants.settings import SimulatorSettings


@pytest.fixture
def simulate(tmp_path):
    """Makes plants from a URDF and the blocks of a task, and closes them afterwards."""
    plants = []

    def simulate(urdf, start=0.0, robot=None, sensors=None, options=None, **simulator):
        tree = load_tree(RobotSettings(urdf=str(urdf), **robot or {}), tmp_path)
        options = {"period": 0.01, "seed": 0, "tool": tree.joints[-1].child, **(options or {})}
        blocks = SimulatorSettings(**simulator), SensorSettings(**sensors or {})
        start = np.broadcast_to(start, len(tree.moving))
        plants.append(BulletPlant(tree, *blocks, start=start, **options))
        return plants[-1]

    yield simulate
    for plant in plants:
        plant.close()
