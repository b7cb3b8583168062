"""Where the robot should be by now. Its distance from there is the tracking error.

Each plan begins where the robot is, so the newest could never show that it has strayed.
"""

import math
from collections import deque

from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.messages import Estimate, Plan
from poise.tasks.task import Task

_REACH_LAG, _SWING_STEPS = 0.25, 2
# Seconds after a new aim in which a plan may still be for the last one.
_IN_FLIGHT = 0.1


def lag_of(task: Task) -> float:
    """Return the age of the plan that the robot is compared with: a whole number of its steps."""
    derived = task.derived
    steps = _SWING_STEPS if isinstance(derived.strategy, Swing) else round(_REACH_LAG / derived.dt)
    return min(max(steps, 1), derived.horizon) * derived.dt


class Expectation:
    def __init__(self, task: Task) -> None:
        self._n, self._lag = task.robot.n, lag_of(task)
        self._cycle = max(task.derived.dt, 1 / task.rate)
        self._states: deque[tuple[float, Array]] = deque(maxlen=1000)
        self._from, self._start = -math.inf, task.start

    def add(self, plan: Plan) -> None:
        self._start, knot = plan.xs[0, : self._n], min(round(self._lag / plan.dt), len(plan.us))
        if plan.stamp > self._from:
            self._states.append((plan.stamp + knot * plan.dt, plan.xs[knot]))

    def forget(self, stamp: float) -> None:
        """Drop the plans from up to `stamp`, as the robot was not meant to follow them."""
        self._states.clear()
        self._from = stamp + _IN_FLIGHT + self._cycle

    def of(self, estimate: Estimate) -> Array | None:
        """Return the joints' positions: for a robot that is held, where the newest plan begins."""
        states, stamp = self._states, estimate.stamp
        if estimate.held or estimate.in_charge != "planner":
            self.forget(stamp)
            return self._start
        while states and states[0][0] < stamp - self._cycle / 2:
            states.popleft()
        if not states or states[0][0] > stamp + self._cycle / 2:
            return None
        then, x = states[0]
        return x[: self._n] + (stamp - then) * x[self._n :]
