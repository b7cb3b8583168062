"""Identifies what a robot carries, if its own numbers are right."""

from dataclasses import replace

from poise.fitting.identify import identify_rows
from poise.fitting.rows import Rows
from poise.model.bodies import lump
from poise.model.inertials import ENTRIES
from poise.model.poses import point_inertia
from poise.model.robot import Robot

# A load is expected to be this many times as large as the error in a link's numbers.
_SCALE = 5.0
_SPECK = 1e-6


def with_load(robot: Robot, rows: Rows, link: str) -> Robot:
    """Return `robot` with the possible body, fixed near `link`, that explains `rows` best.

    The load is fitted in place of the body that carries it, starting from a speck at the link.
    """
    body, pose = lump(robot.tree)[1][link]
    at, own = pose[:3, 3], robot.parameters
    point = {"mass": 1.0, "moment": at, "inertia": point_inertia(1.0, at)[ENTRIES]}
    speck, columns = robot.with_parameters(), own.copy()
    columns.values[:] = 0.0
    for name, numbers in point.items():
        speck.parameters[name][body] = _SPECK * own["mass"].mean() * numbers
        columns[name][body] = _SCALE
    regressor = rows.regressor * columns.values[: rows.regressor.shape[-1]]
    fit = identify_rows(speck, replace(rows, regressor=regressor, efforts=rows.errors(robot))).robot
    return robot.with_parameters(
        **{name: own[name] + columns[name] * fit.parameters[name] for name in point}
    )
