"""The plant's place in the loop: PyBullet, the guard beside it, and the judge."""

from collections.abc import Sequence

import numpy as np

from poise.core.component import Component, Health
from poise.core.messages import Aim, Command, Estimate, Message, Reset, Status, Stop
from poise.core.tally import Tally
from poise.core.targets import PoseTarget
from poise.loop.estimator import observer_for
from poise.loop.guard import Guard
from poise.loop.judge import Judge
from poise.plants.block import Block
from poise.plants.bullet import BulletPlant
from poise.tasks.draws import NOISE_STREAM
from poise.tasks.task import Task

_STATUS_INTERVAL = 0.1


class Simulation(Component):
    """Holds the robot still until the first command, as brakes would. The episode starts then.

    The guard has a filter of its own, so that it goes on when every other component has died.
    """

    def __init__(self, task: Task, seed: int, gui: bool = False, take: int = 0) -> None:
        settings, self._period = task.settings, 1 / task.rate
        self._observer = observer_for(task, guards=True)
        self._guard = Guard(task, settings.simulator.adds_gravity)
        goal, hole = task.draw_true_goal(seed), settings.simulator.hole
        self.plant = BulletPlant(
            task.simulated_tree,
            settings.simulator,
            settings.sensors,
            start=task.draw_start(seed),
            period=self._period,
            seed=np.random.SeedSequence([seed, NOISE_STREAM]),
            tool=task.frame,
            scene=task.scene,
            block=Block(hole, goal.xyz) if hole and isinstance(goal, PoseTarget) else None,
            take=take,
            gui=gui,
        )
        self._judge = Judge(task, goal, self.plant)
        self._estimate: Estimate | None = None
        self._started: float | None = None
        self._status: Status | None = None
        self._latency = Tally()

    def tick(self, t: float) -> Sequence[Message]:
        self._advance(t)
        measurement = self.plant.measure(t)
        self._estimate = self._observer.observe(measurement) or self._estimate
        self._guard.distrust(self._observer.fault)
        messages: list[Message] = [measurement]
        if self._guard.is_due(t):
            messages += self._act(t)
        return [*messages, *self._report(t)]

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Aim):
            # After a trip the aim is wherever the robot stops, which says nothing of the goal.
            # A hole stays the goal, whatever way the robot is sent there.
            if self._guard.state != "tripped" and not self.plant.block:
                self._judge.target = message.target
        elif isinstance(message, Stop):
            self._guard.trip(message.reason)
            self._advance(t)
            return [*(self._act(t) if self._guard.is_due(t) else ()), *self._report(t)]
        elif isinstance(message, Reset):
            self._guard.reset(t)
            return self._report(t)
        elif isinstance(message, Command) and self._estimate is not None:
            self._guard.accept(t, message)
            self._latency.add(t - message.stamp)
            if self._started is None:
                self._started = t
            self._advance(t)
            return self._act(t)
        return ()

    def health(self) -> Health:
        guard, latency = self._guard, self._latency.take()
        values = {"guard": guard.state, **latency.in_milliseconds("latency")}
        return Health(values, error=guard.reason and f"The guard has tripped: {guard.reason}")

    def close(self) -> None:
        self.plant.close()

    def _advance(self, t: float) -> None:
        if self._started is not None:
            self.plant.advance_to(t - self._started)

    def _act(self, t: float) -> Sequence[Message]:
        if self._estimate is None:
            return ()
        to_drive, applied = self._guard.act(t, self._estimate)
        self.plant.apply(to_drive)
        self._observer.apply(applied)
        return (applied,)

    def _report(self, t: float) -> Sequence[Message]:
        judge, guard, last = self._judge, self._guard, self._status
        due = last is None or t - last.stamp > _STATUS_INTERVAL - self._period / 2
        due = due or (last is not None and (last.guard == "tripped") != (guard.state == "tripped"))
        if due or (judge.verdict == "running" and judge.in_last_stretch()):
            judge.look(guard.reason)
        if not due and last is not None and last.verdict == judge.verdict:
            return ()
        reason = guard.reason if guard.reason not in judge.reason else judge.reason
        self._status = Status(
            t, self.plant.time, judge.distance, judge.angle, guard.state, judge.verdict, reason
        )
        return (self._status,)
