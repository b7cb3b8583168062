"""Finds how long after its time in a log an effort acts."""

from collections.abc import Sequence

import numpy as np

from poise.fitting.identify import identify_rows
from poise.fitting.normal import NormalEquations
from poise.fitting.rows import Rows, Windows, joined
from poise.model.robot import Robot

EARLIEST, LATEST = -0.06, 0.3
"""Seconds. An effort that is measured, and not commanded, may have acted before its time."""
_LEAST, _SPACING = 0.0008, 0.02
_EVIDENCE = 25.0
"""Twice the log of the likelihood ratio that a delay must win by: five deviations."""


def find_delay(robot: Robot, windows: Sequence[Windows]) -> float:
    """Return the delay that lets possible bodies explain the logs best: 0 unless it is clear."""

    def rows(delay: float) -> Rows:
        return joined([each.rows(delay) for each in windows])

    prompt = rows(0.0)
    described = prompt.efforts - prompt.errors(robot)

    def misfits(centre: float, delays: Sequence[float]) -> list[float]:
        problem = NormalEquations(robot, rows(centre))
        efforts = (np.vstack([each.efforts(delay) for each in windows]) for delay in delays)
        return [problem.misfit(effort - described) for effort in efforts]

    def cost(delay: float) -> float:
        equations = rows(delay)
        fitted = identify_rows(robot, equations)
        # The noise has a floor, below which a better fit is no evidence.
        left = equations.errors(fitted.robot).var(axis=0) + fitted.noise**2
        return float(equations.worth.sum() * np.log(left).sum())

    grid = np.arange(EARLIEST, LATEST + _SPACING / 2, _SPACING).tolist()
    best = grid[int(np.argmin(misfits(0.0, grid)))]
    for spacing in (_SPACING / 2, _SPACING / 4, _SPACING / 20):
        before, at, after = misfits(best, [best - spacing, best, best + spacing])
        if (bend := before - 2 * at + after) > 0:
            best += spacing * float(np.clip((before - after) / (2 * bend), -3, 3))
    best = round(best, 4)
    return best if abs(best) >= _LEAST and cost(0.0) - cost(best) > _EVIDENCE else 0.0
