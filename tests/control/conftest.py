import json

import pytest

import poise
from urdf_text import joint, link, write_robot

WIDE = '<limit lower="-9" upper="9" effort="1000" velocity="50"/>'


@pytest.fixture
def sliders(tmp_path):
    """Makes tasks for a linear robot: two level sliders, one on the other, with M = [2 1; 1 1]."""
    first = joint("a", "base", "l1", "prismatic", WIDE, (1, 0, 0)), link("l1")
    write_robot(tmp_path, *first, joint("b", "l1", "l2", "prismatic", WIDE, (1, 0, 0)), link("l2"))
    task = {
        "robot": {"urdf": "robot.urdf"},
        "goal": {"position": {"a": 1, "b": -0.5}},
        "planner": {"horizon": 20, "dt": 0.05},
        "cost": [
            {"term": "state", "weight": 10, "velocity": 0.1},
            {"term": "effort", "weight": 0.01},
        ],
    }
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    return lambda *overrides: poise.load_task(tmp_path / "task.yaml", overrides)
