"""The bring-up guide's commands, and how their results are judged at the emulator."""

import re
import shlex
from pathlib import Path

import numpy as np

from poise.model.robot import Robot
from poise.plants.variation import varied

ROOT = Path(__file__).parents[1]


def commands():
    """Return the words of each command of the six steps."""
    steps = (ROOT / "docs/bring_up.md").read_text().partition("## What the check does")[0]
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", steps, re.M | re.S)).splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def swung_up(log):
    """Return whether the pole went from hanging to within 10° of upright, and the cart kept within
    0.1 m of the middle, for the second before the motor's last half second.
    """
    end = log.time[log.enabled.any(axis=1)][-1]
    cart, pole = log.x[(log.time > end - 1.5) & (log.time < end - 0.5), :2].T
    upright = (np.cos(pole) < -np.cos(np.radians(10))).all() and np.cos(log.x[0, 1]) > 0.99
    return bool(upright and np.abs(cart).max() < 0.1 and np.abs(log.x[:, 0]).max() < 0.4)


def model_error(robot, rig):
    """Return the largest relative error in the hanging robot's mass matrix."""
    simulator, random = rig.settings.simulator, np.random.default_rng(0)
    true = Robot(varied(rig.simulated_tree, simulator, rig.frame, random))
    return float(np.abs(robot.mass_matrix(rig.start) / true.mass_matrix(rig.start) - 1).max())
