"""What the Gaussian process and the network share: their examples, and their calibration."""

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.conditioning import scale_of
from poise.fitting.model import advance, spread_of, usable
from poise.fitting.transitions import Transitions
from poise.model.approximators import Approximator, features
from poise.model.robot import Robot

LEAST_TRANSITIONS = 20
# Figures over the whole of the data are taken from this many of its rows.
_ROWS = 4000


class Regression:
    """Standardised examples of the acceleration, as `inputs` and `targets`.

    A step's change of velocity is paired with the point at which the midpoint rule asks for it,
    q + v·dt/2 and the mean of both velocities. At the step's start, it would be half a step late.
    """

    def __init__(self, robot: Robot, transitions: Transitions) -> None:
        self._robot, n = robot, robot.n
        self.transitions = steps = usable(robot, transitions, LEAST_TRANSITIONS)
        for name, span in zip(robot.driven_names, np.ptp(steps.us, axis=0), strict=True):
            if span < 1e-9:
                raise InputError(f"The effort of {name} never changes. Vary it at random.")
        self.angles = tuple(int(i) for i in np.flatnonzero(robot.circular))
        q, v, change = steps.xs[:, :n], steps.xs[:, n:], (steps.next_xs - steps.xs)[:, n:]
        self.midpoints = np.hstack([q + steps.dt / 2 * v, v + change / 2])
        self.accelerations = a = change / steps.dt
        raw = self._features(self.midpoints, steps.us)
        self._centre, self._gain = raw.mean(axis=0), 1 / scale_of(raw)
        self._mean, self.deviation = a.mean(axis=0), scale_of(a)
        self.inputs = self._gain * (raw - self._centre)
        self.targets = (a - self._mean) / self.deviation
        # In stretches, so that neighbours stay neighbours.
        stretches = np.arange(len(steps)) // 50 % -(-len(steps) // _ROWS)
        self.rows = np.flatnonzero(stretches == 0)
        """Those that `calibrated` looks at."""

    def standardised(self, xs: Array, us: Array) -> Array:
        return self._gain * (self._features(xs, us) - self._centre)

    def robot(self, form: Approximator, arrays: dict[str, Array]) -> Robot:
        """Return the robot whose `form` has these fitted `arrays`."""
        tree = self._robot.tree
        scales = {"centre": self._centre, "gain": self._gain, "deviation": self.deviation}
        blank = Robot(tree, form, form.blank(tree))
        return blank.with_parameters(mean=self._mean, **scales, **arrays)

    def calibrated(self, robot: Robot, flattery: Array, doubt: Array) -> tuple[Robot, Array]:
        """Return `robot` with its `least_response` and `error`, and the noise of one step.

        At each of `rows`, `flattery` is how much the acceleration changed by having been fitted to
        that row, and `doubt` is its variance.
        """
        steps, n = self.transitions[self.rows], robot.n
        mean, jacobian = advance(robot, steps.xs, steps.us, steps.dt)
        misses = steps.next_xs - mean
        unseen = misses + flattery @ spread_of(n, steps.dt).T
        # A fit that saw a row misses it by too little, and one that did not by too much. For a
        # linear fit, the mean product of the two is the noise's variance.
        ratio = (misses * unseen).sum(axis=0) / ((misses**2).sum(axis=0) + 1e-300)
        misses *= np.sqrt(np.maximum(ratio, 1))

        responses = np.diagonal(jacobian[:, n:, 2 * n :][:, robot.driven], 0, 1, 2) / steps.dt
        low, typical = np.quantile(responses, [0.1, 0.5], axis=0)
        effect = typical * robot.effort_limit / self.deviation[robot.driven]
        if idle := [name for name, e in zip(robot.driven_names, effect, strict=True) if e < 1e-6]:
            raise InputError(
                f"In these transitions, more effort does not speed up {', '.join(idle)}. "
                "Vary the efforts at random, record for longer, and check their sign."
            )
        # A sensor's noise cancels between neighbouring steps, and a push on the robot does not.
        slips = misses[:, n:]
        pushes = (slips**2).mean(axis=0) + 2 * (slips[1:] * slips[:-1]).mean(axis=0)
        # An error of the model lasts until the robot is somewhere else.
        lasting = np.maximum(self.midpoints[:, n:].std(axis=0) / self.deviation, steps.dt)
        robot = robot.with_parameters(
            least_response=np.maximum(low / 2, typical / 10),
            error=np.maximum(pushes, 0) / steps.dt + lasting * doubt.mean(axis=0),
        )
        return robot, misses.T @ misses / len(misses)

    def _features(self, xs: Array, us: Array) -> Array:
        return np.column_stack(features([*xs.T, *us.T], self.angles, np))
