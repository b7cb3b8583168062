"""Ways to move a robot so that its data says something."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.component import Component
from poise.core.messages import Command, Estimate, Message
from poise.fitting.series import scales_of
from poise.learning.rollout import Rollout, fresh_setup, roll_out
from poise.loop.tracker import Tracker
from poise.loop.wiring import PARTS, Part
from poise.tasks.task import Task

# The probe's first effort as a share of the limit, and the seconds in which it may double.
_FIRST_SHARE, _DOUBLING = 0.0005, 0.04
# It turns round at this share of a typical speed, or of the limit.
_SPEED_SHARE = 0.3
_STROKES = 4
# While any joint is this many times faster, the others' efforts shrink so in a doubling time.
_WHIPPED, _EASING = 2.0, 0.1
# The noise's share of a swing's usable effort and of a reach's acceleration, and its seconds.
_DITHER, _REACH_DITHER, _REACH_MEMORY = 0.1, 0.4, 0.15


class Probe(Component):
    """Rocks each driven joint about its start, knowing nothing of how heavy it is.

    It pushes one way until the joint is fast or far, then the other way. The effort starts tiny,
    and grows only while strokes take too long.
    """

    def __init__(self, task: Task, random: np.random.Generator, haste: float = 1.0) -> None:
        """Raising `haste` makes the strokes quicker and shorter."""
        self._task = task
        robot, self._random, self._period = task.robot, random, 1 / task.rate
        scales, self._driven = scales_of(robot), np.array(robot.driven)
        self._limit, self._n = robot.effort_limit, robot.n
        self._pace = haste * (scales.speed / scales.position)[self._driven]
        speed = np.minimum(scales.speed, robot.velocity_limit)[self._driven]
        self._speed = _SPEED_SHARE * speed / haste**0.75
        self._stroke = np.maximum(0.6 / self._pace, 2 * self._period)
        self._effort = _FIRST_SHARE * self._limit * random.choice([-1.0, 1.0], robot.m)
        self._age, self._strokes, self._bar = np.zeros(robot.m), np.zeros(robot.m), self._speed
        self._start: Array | None = None

    def run(self, seconds: float, *, whole: bool = False) -> Rollout:
        """Probe for at most `seconds`; unless for the `whole` of them, for a few strokes."""
        parts = [part for part in PARTS if part.name in ("plant", "estimator")]
        parts.append(Part("probe", lambda _: self, (Estimate,), (Command,)))
        setup = fresh_setup(self._task, self._random)
        return roll_out(
            setup, parts, seconds, lambda: not whole and self._strokes.min() >= _STROKES
        )

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        assert isinstance(message, Estimate)
        q, v = message.x[self._driven], message.x[self._n + self._driven]
        if self._start is None:
            self._start = q
        self._age += self._period
        ahead = np.sign(self._effort) * (v + self._pace * (q - self._start))
        spent = (np.abs(self._effort) >= self._limit) & (self._age > 4 * self._stroke)
        turns = (ahead > self._bar) | spent
        slow = (self._age > self._stroke) | (self._strokes == 0)
        growth = np.where(slow, 2 ** min(self._period / _DOUBLING, 1.0), 1.0)
        easing = np.where(self._age < self._stroke / 2, 0.5, 1.0)
        factor = np.where(turns, -easing, np.where(ahead < self._bar / 2, growth, 1.0))
        # One joint's effort can whip a lighter one, which its own motor then cannot hold.
        if (np.abs(v) > _WHIPPED * self._speed).any():
            eased = np.where(turns, -1.0, 1.0) * _EASING ** (self._period / _DOUBLING)
            factor = np.where(ahead < -_WHIPPED * self._speed, factor, eased)
        self._effort = np.clip(factor * self._effort, -self._limit, self._limit)
        # Strokes of unequal length keep the joints' efforts from moving in step.
        self._bar = np.where(turns, self._speed * self._random.uniform(0.6, 1, len(q)), self._bar)
        self._age[turns], self._strokes = 0.0, self._strokes + turns
        return (Command(message.stamp, self._effort),)


class DitheringTracker(Tracker):
    """Adds noise to the plan's efforts: in closed loop alone, state and effort are confounded."""

    def __init__(self, task: Task, random: np.random.Generator) -> None:
        super().__init__(task)
        strategy, robot, seconds = task.derived.strategy, task.robot, task.derived.dt
        if isinstance(strategy, Swing):
            self._size = _DITHER * strategy.guess_effort
        else:
            # As accelerations, or a light wrist would take the noise that suits a shoulder.
            inertia = 1 / np.diag(np.linalg.inv(robot.mass_matrix(task.start)))
            self._size, seconds = _REACH_DITHER * inertia * strategy.acceleration, _REACH_MEMORY
        self._random, self._noise = random, np.zeros(robot.m)
        self._memory = math.exp(-1 / (task.rate * seconds))

    def receive(self, t: float, message: Message) -> Sequence[Command]:
        commands = []
        for command in super().receive(t, message):
            fresh = self._size * self._random.standard_normal(len(self._size))
            self._noise = self._memory * self._noise + math.sqrt(1 - self._memory**2) * fresh
            commands.append(Command(command.stamp, command.effort + self._noise))
        return commands
