"""Policies that need no learning: a regulator about a task's start, as either kind of law."""

import numpy as np

from poise.core.laws import Network, Schedule
from poise.learning.local_step import holding_gain
from poise.learning.networks import policy_of


def regulator(task, dt=0.05, noise=0.0, seen=9.0):
    """Return a linear network that pulls towards its goal, and has seen inputs up to `seen`."""
    robot, gain = task.robot, holding_gain(task, dt)
    ones, none = np.ones(2 * robot.n), np.zeros((0, robot.m))
    head, root = ((gain.T,), (np.zeros(robot.m),)), noise * np.eye(robot.m)
    law = Network("errors", 0 * ones, ones, *head, root, none, supported=robot.m == robot.n)
    return policy_of(task, law, dt, seen * np.array([-ones, ones]), explores=noise > 0)


def timed_regulator(task, dt=0.05):
    """Return a schedule of one step that holds the start."""
    robot = task.robot
    start, holding = np.r_[task.start, np.zeros(robot.n)], robot.gravity(task.start)[robot.driven]
    parts = start, holding, holding_gain(task, dt), np.zeros((robot.m, robot.m))
    seen = 9.0 * np.outer([-1, 1], np.ones(3 * robot.n))
    return policy_of(task, Schedule(*(part[None] for part in parts)), dt, seen, explores=False)
