"""A plan at any instant: the feedback law u = û(t) + K(t)·(x − x̂(t)), and the warm start."""

import math
from collections.abc import Callable

import numpy as np

from poise.compiler.routine import bind, compiled
from poise.core.angles import wrapped
from poise.core.arrays import Array, is_finite
from poise.core.errors import InputError
from poise.core.messages import Plan
from poise.model.robot import Robot

_OFFSET, _HOLD, _DT = range(3)


class Follower:
    """Holds a copy of one plan of `horizon` steps. Past its end, the plan stays as it ended."""

    def __init__(self, robot: Robot, horizon: int) -> None:
        nx, m = 2 * robot.n, robot.m
        self._plan = np.zeros((horizon + 1, nx)), np.zeros((horizon, m)), np.zeros((horizon, m, nx))
        self._shapes = [array.shape for array in self._plan]
        self._stamp, self._times = 0.0, np.ones(3)
        self._x, self._u = np.zeros(nx), np.zeros(m)
        now = np.zeros((1, nx)), np.zeros((1, m)), np.zeros((1, m, nx))
        arguments = (self._times, self._plan, now, robot.circular, self._x, self._u)
        self._feedback = bind("the tracker", _feedback, *arguments)

    def check(self, plan: Plan) -> None:
        """Raise `InputError` unless `plan` can be followed."""
        arrays = (plan.xs, plan.us, plan.gains)
        shapes, wanted = [plan.xs.shape, plan.us.shape, plan.gains.shape], self._shapes
        if shapes != wanted:
            raise InputError(f"The plan's shapes are {shapes}, and this task's are {wanted}.")
        finite = math.isfinite(plan.stamp + plan.dt) and all(map(is_finite, arrays))
        if plan.status == "failed" or not finite or plan.dt <= 0:
            raise InputError("The plan has failed, or holds numbers that are not finite.")

    def load(self, plan: Plan) -> None:
        self._stamp, self._times[_DT] = plan.stamp, plan.dt
        xs, us, gains = self._plan
        xs[:], us[:], gains[:] = plan.xs, plan.us, plan.gains

    def effort(self, t: float, x: Array, hold: float) -> Array:
        """Return the effort to hold for `hold` seconds from `t`, in state `x`."""
        self._times[_OFFSET], self._times[_HOLD], self._x[:] = t - self._stamp, hold, x
        self._feedback()
        return self._u.copy()

    def shifter(self, xs: Array, us: Array, gains: Array) -> Callable[[float], None]:
        """Return a call that writes the plan from a given time onwards into these buffers."""
        resample = bind("the warm start", _resample, self._times, self._plan, (xs, us, gains))

        def shift(t: float) -> None:
            self._times[_OFFSET], self._times[_HOLD] = t - self._stamp, self._times[_DT]
            resample()

        return shift


_Arrays = tuple[Array, Array, Array]


@compiled
def _feedback(
    times: Array, plan: _Arrays, now: _Arrays, circular: Array, x: Array, u: Array
) -> int:
    _resample(times, plan, now)
    xs, us, gains = now
    for i in range(len(u)):
        u[i] = us[0, i]
    for j in range(len(x)):
        error = wrapped(x[j] - xs[0, j], circular[j], np.floor)
        for i in range(len(u)):
            u[i] += gains[0, i, j] * error
    return 0


@compiled
def _resample(times: Array, plan: _Arrays, out: _Arrays) -> int:
    """Fill `out` with knots that lie `hold` apart, from `offset` seconds into `plan`.

    A state is on the parabola of constant acceleration through its step. An effort is the mean of
    what the plan holds over the same time, so that it gives the same impulse.
    """
    xs, us, gains = plan
    new_xs, new_us, new_gains = out
    steps, n, dt = len(us), xs.shape[1] // 2, times[_DT]
    width = times[_HOLD] / dt
    for row in range(len(new_xs)):
        at = min(max(times[_OFFSET] / dt, 0.0) + row * width, float(steps))
        # The nudge keeps a time that is on a knot, but for rounding, from falling before it.
        k = _step_at(at + 1e-4, steps)
        s = at - k
        for i in range(n):
            gained = xs[k + 1, n + i] - xs[k, n + i]
            line = xs[k, i] + s * (xs[k + 1, i] - xs[k, i])
            new_xs[row, i] = line - 0.5 * s * (1.0 - s) * dt * gained
            new_xs[row, n + i] = xs[k, n + i] + s * gained
        if row == len(new_us):
            break
        for i in range(us.shape[1]):
            mean = us[k, i]
            for later in range(k + 1, _step_at(at + width, steps) + 1):
                mean += (us[later, i] - us[later - 1, i]) * (at + width - later) / width
            new_us[row, i] = mean
            for j in range(2 * n):
                new_gains[row, i, j] = gains[k, i, j]
    return 0


@compiled
def _step_at(at: float, steps: int) -> int:
    """Return the step that holds `at`: a valid index even for NaN, as nothing checks bounds."""
    return int(at) if 0.0 <= at < steps else steps - 1
