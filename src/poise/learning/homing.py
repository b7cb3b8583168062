"""How the planner brings a robot back to a start, and when the robot is there."""

import numpy as np

from poise.control.goals import Goals
from poise.control.reach import Reach
from poise.core.arrays import Array
from poise.core.messages import JointGoal, TrajectoryGoal
from poise.tasks.task import Task

# A way back takes this many times as long as the way out, but leaves out the robot's dithering.
_SLOWER = 1.2
# In units: the distance between its points. And its slowest, as a share of the cruising speed.
_STRIDE, _CRAWL = 0.02, 0.15
# At rest is within these shares of a unit and of a typical speed, for a reach and for a swing.
_REACH_REST, _SWING_REST = (0.005, 0.015), (0.03, 0.03)
# Seconds that a reach may take to stop, or to settle.
_SETTLING = 2.0
# Stiction may keep a real robot from such a rest. Between these shares of the time to settle, the
# bounds then widen to this share, which a schedule still accepts as its start.
_PATIENCE, _ROUGH_REST = (0.35, 0.65), 0.08


class Homing:
    """A reach retraces its way, so that it backs out of a hole. A swing gets the start as goal."""

    def __init__(self, task: Task) -> None:
        derived, sensors, self._robot = task.derived, task.settings.sensors, task.robot
        self._names, self._unit = tuple(task.robot.joint_names), derived.envelope.unit
        self._reach = derived.strategy if isinstance(derived.strategy, Reach) else None
        self._goals, self._longest_swing = Goals(task.running_problem), 2 * derived.longest_move
        position, velocity = _REACH_REST if self._reach else _SWING_REST
        self._near = position * self._unit + 2 * sensors.position_noise
        self._slow = velocity * derived.envelope.frequency * self._unit + 2 * task.velocity_noise
        self._roughest, self._roughness = _ROUGH_REST / np.array([position, velocity]), 0.0
        self.dwell = 0.0 if self._reach else 1 / derived.bandwidth
        """Seconds for which it must be at rest: a swing also passes its start by chance."""
        self.retraces = self._reach is not None

    def place(self, start: Array) -> Array:
        """Return the nearest to `start` that the planner goes: it keeps clear of the limits."""
        return np.clip(start, self._goals.lower, self._goals.upper)

    def make_allowance(self, waited: float) -> None:
        """From now on ask less of a robot that has not come to rest in `waited` seconds."""
        share = waited / (_SETTLING if self._reach else self._longest_swing)
        self._roughness = max(self._roughness, float(np.interp(share, _PATIENCE, (0, 1))))

    def is_slow(self, x: Array) -> bool:
        return bool(
            (np.abs(x[self._robot.n :]) <= self._slow * self._roughest[1] ** self._roughness).all()
        )

    def rests_at(self, x: Array, start: Array) -> bool:
        away = np.abs(self._robot.difference(x[: self._robot.n], start))
        return self.is_slow(x) and bool(
            (away <= self._near * self._roughest[0] ** self._roughness).all()
        )

    def way_to(self, x: Array, start: Array) -> tuple[JointGoal | TrajectoryGoal, float]:
        """Return the goal that leads straight to `start`, and the most seconds to allow for it."""
        if self._reach is None:
            return JointGoal(self._names, start), self._longest_swing
        q = x[: self._robot.n]
        way = self._robot.difference(start, q)
        strides = max(int(np.abs(way / self._unit).max() / _STRIDE), 2)
        path = q + np.linspace(0, 1, strides + 1)[:, None] * way
        goal = self._timed(path, np.zeros(strides), 0.5 * self._reach.speed)
        return goal, float(goal.times[-1]) + _SETTLING

    def longest_return(self, seconds: float) -> float:
        """Return the most seconds to allow for the way back from a trial of this length."""
        return self._longest_swing if self._reach is None else 2 * seconds + 2 * _SETTLING

    def way_back(self, stamps: Array, positions: Array, start: Array) -> TrajectoryGoal:
        """Return the goal that leads backwards through `positions`, and ends at `start`."""
        assert self._reach is not None
        kept = [len(positions) - 1]
        for i in range(len(positions) - 2, 0, -1):
            step = self._robot.difference(positions[i], positions[kept[-1]])
            if np.abs(step / self._unit).max() >= _STRIDE:
                kept.append(i)
        path, spans = np.vstack([positions[kept], start]), -np.diff(stamps[[*kept, 0]])
        return self._timed(path, _SLOWER * spans, self._reach.speed)

    def _timed(self, path: Array, spans: Array, speed: Array) -> TrajectoryGoal:
        """Each stride takes its span, if that is neither a crawl nor too fast to brake from."""
        assert self._reach is not None
        steps = np.abs(self._robot.difference(path[1:], path[:-1]))
        quickest = (steps / speed).max(axis=1) + 1e-3
        spans = np.clip(spans, quickest, quickest / _CRAWL)
        # Under an acceleration a, a stride of length s that is r from rest takes s / √(2·a·r).
        lengths = (steps / self._reach.acceleration).max(axis=1) + 1e-9
        gone = np.cumsum(lengths) - lengths / 2
        room = np.minimum(gone, lengths.sum() - gone)
        times = np.cumsum(np.maximum(spans, lengths / np.sqrt(room)))
        return TrajectoryGoal(self._names, times, self.place(path[1:]))
