"""Corrects a running robot's model, from the last few seconds of its motion.

The newest stretch of a log is never fitted: models are compared on it. Each may first take off the
mean error that it had in the stretch before, as the disturbance estimate would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.fitting.identify import identify_rows
from poise.fitting.load import with_load
from poise.fitting.log import Log
from poise.fitting.pruning import pruned
from poise.fitting.rows import WINDOW, Rows, rows_of
from poise.model.bodies import lump
from poise.model.regressor import linear_parameters
from poise.model.robot import Robot

# Joints times windows in the stretch that judges. With fewer, a fit may win by luck.
_EVIDENCE = 8
# The stretches that are tried for a fit, as multiples of that one. The short one is the first to
# lie wholly after a change, and the long one shows the most.
_FITTED = (1.5, 4, 9)
# A stretch without gaps has four rows to a window.
_ROWS_PER_WINDOW = 3
# An error counts from this many deviations of the sensors' noise, and this share of the efforts.
_DEVIATIONS, _SHARE = 3.0, 0.02
_NEGLIGIBLE = 0.5
_CLEARLY = 0.5
"""A model replaces another if it leaves at most this share of the error."""
# A fit that leaves more than this has missed something, and is taken only if it leaves a far
# smaller share. Otherwise it may have put inertia in the place of what it missed.
_ROUGH, _BY_FAR = 2.0, 0.2


@dataclass(frozen=True)
class Rig:
    """What is known before any log. Spans are in seconds."""

    own: Robot
    """The rigid-body model that fits stay near."""
    tool: str
    """The link that is likeliest to carry a load."""
    period: float
    noise: Array
    """A row for the deviation of the measured positions, and one for any velocities."""

    @property
    def window(self) -> float:
        """Over which each equation is smoothed."""
        return max(WINDOW, 4 * self.period)

    @property
    def unseen(self) -> float:
        return self.window * max(math.ceil(_EVIDENCE / self.own.n), 2)

    @property
    def shortest(self) -> float:
        """The log that a `Trial` needs."""
        return self.unseen * (1 + _FITTED[0])

    @property
    def longest(self) -> float:
        """The most that it can use."""
        return self.unseen * (1 + _FITTED[-1])


class Trial:
    """Judges models on the end of `log`."""

    def __init__(self, rig: Rig, log: Log) -> None:
        self._rig, self._own, self._cut = rig, rig.own, log.times[-1] - rig.unseen
        self._rows = rows = rows_of(rig.own, log, rig.window)
        self._unseen = rows[rows.times >= self._cut + rig.window / 2]
        self._before = self._fitted(_FITTED[0])
        self.usable = all(
            len(part) >= round(_ROWS_PER_WINDOW * (share * rig.unseen / rig.window - 1))
            for part, share in ((self._unseen, 1), (self._before, _FITTED[0]))
        )
        """Whether the log is long and whole enough. If not, ask nothing else."""
        if self.usable:
            self._tolerance = _tolerance(rig, self._unseen, log.positions[-1])

    def error(self, model: Robot) -> float:
        """Return the RMS error on the unseen stretch. Up to 1, it says nothing against `model`."""
        errors = self._unseen.errors(model)
        return min(self._size(errors), self._size(errors - self._before.errors(model).mean(axis=0)))

    def favours_own(self, model: Robot) -> bool:
        """Return whether the robot's own is right and `model` is not, if only by a constant."""
        ours, theirs = (self._size(self._unseen.errors(each)) for each in (self._own, model))
        return ours <= 1 < _CLEARLY * theirs

    def better_than(self, model: Robot) -> Robot | None:
        """Return a fit that predicts the unseen stretch clearly better than `model`, if any does.

        A second of motion shows little. So a load at the tool is tried first, and a fit of all
        numbers has to beat that clearly in turn.
        """
        own, error = self._own, self.error(model)
        bar = min(_CLEARLY * error, max(_ROUGH, _BY_FAR * error))
        stretches = {len(rows): rows for rows in map(self._fitted, _FITTED)}.values()
        # What is wrong with `model` must show in both stretches, as a push's beginning does not.
        wrong = [rows for rows in stretches if self._size(rows.errors(model)) > max(bar, 1)]
        if not wrong:
            return None
        error, loaded = self._best(wrong, lambda rows: with_load(own, rows, self._rig.tool))
        best, bar = (loaded, _CLEARLY * error) if error < bar else (None, bar)
        if error <= 1:
            return best
        start = loaded if error < _CLEARLY * self.error(own) else own
        error, whole = self._best(wrong, lambda rows: identify_rows(start, rows).robot)
        return whole if error < bar else best

    def _best(self, stretches: list[Rows], fit: Callable[[Rows], Robot]) -> tuple[float, Robot]:
        """Return the least error and its fit. One across a change fails on its own rows."""

        def error(robot: Robot, rows: Rows) -> float:
            return max(self.error(robot), self._size(rows.errors(robot)))

        robot, rows = min(((fit(rows), rows) for rows in stretches), key=lambda pair: error(*pair))
        enough = math.hypot(self._size(rows.errors(robot)), _NEGLIGIBLE)
        robot = pruned(robot, self._own, lambda trial: self._size(rows.errors(trial)) <= enough)
        return error(robot, rows), robot

    def _fitted(self, length: float) -> Rows:
        age, half = self._cut - self._rows.times, self._rig.window / 2
        return self._rows[(age >= half) & (age <= length * self._rig.unseen - half)]

    def _size(self, errors: Array) -> float:
        return math.sqrt(np.mean((errors / self._tolerance) ** 2))


def _tolerance(rig: Rig, rows: Rows, q: Array) -> Array:
    """Return the error on each joint that a correct model might leave in `rows`, near `q`."""
    own, noise, width = rig.own, rig.noise, rig.window
    # White noise through a Hann window, and through its first and second derivatives.
    gains = np.sqrt(rig.period / width * np.array([1.5, 2 * np.pi**2, 8 * np.pi**4]))
    jolt = gains[1] / width * noise[1] if len(noise) > 1 else gains[2] / width**2 * noise[0]
    (mass,), _, (stiffness,) = own.statics(q[None])
    variance = mass**2 @ jolt**2 + stiffness**2 @ (gains[0] * noise[0]) ** 2
    squares = np.mean((rows.regressor @ linear_parameters(own)) ** 2 + rows.efforts**2, axis=0) / 2
    # Friction holds a resting joint with any effort up to its own.
    joints = [body.coordinate for body in lump(own.tree)[0]]
    friction = np.bincount(joints, own.parameters["friction"]) * rows.resting.max(axis=0)
    return np.sqrt(_DEVIATIONS**2 * variance + _SHARE**2 * squares + friction**2)
