"""The simulated robot's place in the loop."""

from collections.abc import Sequence

import numpy as np

from poise.core.messages import Aim, Command, Message, Reset, Shove, Stop
from poise.core.targets import PoseTarget
from poise.loop.judge import Judge
from poise.loop.station import Station
from poise.plants.block import Block
from poise.plants.bullet import BulletPlant
from poise.tasks.draws import NOISE_STREAM
from poise.tasks.task import Task


class Simulation(Station):
    """Holds the robot still until the first command, as brakes would. The episode starts then."""

    def __init__(self, task: Task, seed: int, gui: bool = False, take: int = 0) -> None:
        super().__init__(task)
        settings = task.settings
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

    def tick(self, t: float) -> Sequence[Message]:
        self._advance(t)
        measurement = self.plant.measure(t)
        self._observe(measurement)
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
        elif isinstance(message, Shove):
            self._advance(t)
            self.plant.shove(message.frame, message.force)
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
