"""The hole against arithmetic: the bundled peg on a gantry, whose joints are the tip's position."""

import math
import re

import numpy as np
import pytest

from poise.core.errors import InputError
from poise.core.paths import share_dir
from poise.plants.block import Block
from poise.plants.settings import Hole
from urdf_text import joint, link, write_robot

RADIUS, WIDTH, DEPTH, MASS = 0.015, 0.034, 0.06, 2.0
LIMIT = '<limit lower="-2" upper="2" effort="500" velocity="9"/>'


@pytest.fixture
def gantry(simulate, tmp_path):
    """Makes a weightless peg with its tip at `start`, from the centre of the hole's bottom."""
    text = (share_dir() / "urdf/arm_peg.urdf").read_text()
    shape = re.search("<collision>.*</collision>", text, re.DOTALL)[0]

    def gantry(start, friction=0.3, tilt=0.0, yaw=0.0):
        names, parts = ["base", "x", "y", "z"], []
        for i, axis in enumerate(np.eye(3)):
            parts += [joint(names[i + 1], names[i], names[i + 1], "prismatic", LIMIT, axis)]
            parts += [link(names[i + 1], MASS if i == 2 else 1e-6, xyz=(0, 0, 0))]
        middle, rpy = 0.05 * np.array([math.sin(tilt), 0, math.cos(tilt)]), (0, tilt, yaw)
        parts += [joint("mount", "z", "peg", "fixed", "", xyz=middle, rpy=rpy)]
        urdf = write_robot(tmp_path, *parts, link("peg", None, extra=shape))
        block = Block(Hole(width=WIDTH, depth=DEPTH, friction=friction), np.zeros(3))
        return simulate(urdf, start, options={"block": block}, adds_gravity=True)

    return gantry


def push(plant, force, seconds, damping=100.0):
    """Return the tip's position at every step under `force` and a damper."""
    path = []
    for _ in range(round(seconds / plant.step)):
        plant.apply(np.array(force) - damping * plant.true_state()[3:])
        plant.advance_to(plant.time + plant.step)
        path.append(plant.true_state()[:3])
    return np.array(path)


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1)])
@pytest.mark.parametrize(("yaw", "facet"), [(0, 0), (math.pi / 32, 1 - math.cos(math.pi / 32))])
def test_the_clearance_is_two_millimetres_on_each_side(gantry, direction, yaw, facet):
    end = push(gantry([0, 0, 0.03], yaw=yaw), [*5 * np.array(direction), 0], 0.3)[-1]
    assert end[:2] == pytest.approx((0.002 + facet * RADIUS) * np.array(direction), abs=2e-5)


@pytest.mark.parametrize("direction", [(1, 0), (0, -1), (-1, 1)])
@pytest.mark.parametrize(("off", "height"), [(1.5, 0), (1.95, 0), (2.1, DEPTH), (2.5, DEPTH)])
@pytest.mark.parametrize("speed", [0.2, 1.0])
def test_no_chamfer_guides_even_a_slippery_peg(gantry, direction, off, height, speed):
    start = [*1e-3 * off * np.array(direction), DEPTH + 0.1 * speed]
    end = push(gantry(start, friction=0), [0, 0, -100 * speed], 0.5)[-1]
    assert end == pytest.approx([*start[:2], height], abs=2e-5)


def test_a_peg_that_slides_off_the_rim_drops_where_the_hole_begins(gantry):
    path = push(gantry([0.004, 0, DEPTH], friction=0), [-0.5, 0, -10], 1.0)
    assert path[path[:, 2] < DEPTH - 5e-4][0, 0] == pytest.approx(0.002, abs=1.5e-4)


@pytest.mark.parametrize("friction", [0.3, 0.6])
@pytest.mark.parametrize("heading", [0, 0.6, math.pi / 2])
def test_the_friction_is_coulombs_also_across_the_seams_of_the_top(gantry, friction, heading):
    along = np.array([math.cos(heading), math.sin(heading)])
    start = [*0.06 * np.array([-along[1], along[0]]) - 0.05 * along, DEPTH]
    stuck = push(gantry(start, friction), [*0.95 * 20 * friction * along, -20], 0.2)
    assert stuck[-1] == pytest.approx(start, abs=5e-5)
    path = push(gantry(start, friction), [*(20 * friction + 10) * along, -20], 1.0)[200:]
    speeds = np.diff(path[:, :2], axis=0) @ along / 1e-3
    assert speeds == pytest.approx(10 / 100, rel=0.05)
    assert (20 * friction + 10 - 100 * speeds.mean()) / 20 == pytest.approx(friction, abs=1e-3)


@pytest.mark.parametrize("tilt", [0, 0.2])
@pytest.mark.parametrize(("force", "gap"), [(-20, 0.03), (-400, 0.03), (-20, -0.002)])
def test_the_penetration_is_the_deepest_of_all_steps(gantry, tilt, force, gap):
    plant = gantry([0.1, 0, DEPTH + gap + RADIUS * math.sin(tilt)], tilt=tilt)
    lowest = push(plant, [0, 0, force], 0.15, damping=0)[:, 2].min() - RADIUS * math.sin(tilt)
    assert plant.penetration == pytest.approx(max(DEPTH - lowest, -gap), abs=1e-5)
    assert plant.penetration > 1e-3 if gap < 0 else 0 < plant.penetration < 2e-4


def test_a_start_inside_the_block_is_refused(gantry):
    with pytest.raises(InputError, match="block: link 'peg' starts 10 mm inside"):
        gantry([0.1, 0, DEPTH - 0.01])
