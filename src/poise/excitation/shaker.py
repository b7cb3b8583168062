"""Efforts that shake a robot with passive joints or weak motors, while plans keep it in place."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.messages import Command, Estimate, Message
from poise.excitation.waves import draw_frequencies, fade, waves
from poise.loop.tracker import Tracker
from poise.tasks.task import Task

# Shares of the room to a limit that the motion aims at. Its peaks go further.
_ROOM, _SPEED = 0.45, 0.45
# Of a large move, for a robot that would fall.
_BALANCING = 0.12
_FIRST_GAIN, _EFFORT = 0.15, 0.9
# Of the gain that began a swing past the room. A swing lasts, though the waves have stopped.
_KEPT_GAIN = 0.3


def resting_pose(task: Task) -> Array:
    """Return the start pose, with joints that no motor can hold there where they are at rest."""
    robot, q = task.robot, task.start.copy()
    strength = np.zeros(robot.n)
    strength[robot.driven] = robot.effort_limit
    free = np.abs(robot.gravity(q)) >= strength / 2
    for _ in range(30 * free.any()):
        _, (weight,), (stiffness,) = robot.statics(q[None])
        step = np.linalg.lstsq(stiffness[np.ix_(free, free)], weight[free], rcond=None)[0]
        q[free] -= np.clip(step, -0.2, 0.2)
    return np.clip(q, robot.lower, robot.upper)


class Shaker(Tracker):
    """A tracker that adds waves to each command, and none in the last part of `duration`.

    The waves grow until the measured motion fills its room, so they suit a robot of any mass.
    """

    def __init__(self, task: Task, rest: Array, duration: float, span: float, seed: int) -> None:
        super().__init__(task)
        robot, swing, random = task.robot, task.derived.strategy, np.random.default_rng(seed)
        assert isinstance(swing, Swing)
        self._robot, self._rest, self._pace = robot, rest, swing.frequency / task.rate
        self._times = times = np.arange(0, duration, 1 / task.rate)
        highest = min(6 * swing.frequency, task.rate)
        frequencies = draw_frequencies(random, robot.m, min(swing.frequency, highest) / 4, highest)
        wave = waves(random, times, frequencies, np.ones_like(frequencies))
        end = max(duration - 16 / swing.frequency, duration / 2)
        self._waves = fade(times, 0, end, 2 / swing.frequency) * wave / wave.std(axis=0) / 2
        self._size, self._gain = swing.guess_effort, _FIRST_GAIN
        self._least = _KEPT_GAIN * _FIRST_GAIN
        (mass,), _, (stiffness,) = robot.statics(rest[None])
        falls = np.linalg.eigvals(np.linalg.solve(mass, stiffness)).real.min()
        share = min(span, _BALANCING) if falls < -0.1 * swing.frequency**2 else span
        to_limit = np.minimum(robot.upper - rest, rest - robot.lower)
        unit = task.derived.envelope.unit
        self._room = np.maximum(np.minimum(share * unit, _ROOM * to_limit), 0.05 * share * unit)
        self._limit = _EFFORT * task.derived.envelope.robot.effort_limit
        self._speed = _SPEED * robot.velocity_limit
        self._frequency, self._let_go = swing.frequency, math.inf

    def receive(self, t: float, message: Message) -> Sequence[Command]:
        commands = super().receive(t, message)
        if not (commands and isinstance(message, Estimate)) or message.held:
            return commands
        self._let_go = min(self._let_go, message.stamp)
        row = np.searchsorted(self._times[:-1], message.stamp - self._let_go - 1e-6)
        q, v = np.split(message.x, 2)
        swing = np.hypot(self._robot.difference(q, self._rest), v / self._frequency)
        use = max((swing / self._room).max(), (np.abs(v) / self._speed).max())
        # It grows slowly, and gives way at once.
        growth = 0.25 if use < 1 else 0.25 - 5 * min(use - 1, 1)
        self._least = max(_KEPT_GAIN * self._gain, 1e-3) if use < 1 else self._least
        self._gain = min(max(self._gain * math.exp(self._pace * growth), self._least), 2.0)
        added = self._gain * min(max(3 - 2 * use, 0), 1) * self._size * self._waves[row]
        effort, limit = commands[0].effort, self._limit
        shaken = np.clip(effort + added, np.minimum(-limit, effort), np.maximum(limit, effort))
        return (Command(message.stamp, shaken),)
