"""The loop on hardware in lockstep time, with the bench for a robot."""

import json

import numpy as np

from bench_driver import Bench
from poise import load_task
from poise.core.messages import Arm, Status
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup

EXACT = ("sensors.position_noise=0", "sensors.velocity_noise=0")


def block(name, *changes, safe_action="hold", adds_gravity=False, **options):
    """Return the override that puts the task `name` on a bench whose robot has `changes`."""
    changes = [*changes, f"simulator.adds_gravity={json.dumps(adds_gravity)}"]
    keys = {"driver": "bench_driver:Bench", "task": name, "changes": changes, **options}
    return "hardware=" + json.dumps(
        keys | {"safe_action": safe_action, "adds_gravity": adds_gravity}
    )


class Rigged(Lockstep):
    """`both` changes the task and the real robot, `told` only the one, and `real` the other."""

    def __init__(self, name, *both, told=(), real=(), shadow=False, policy=None, **options):
        task = load_task(name, [*both, *told, block(name, *both, *real, **options)])
        task = task.with_policy(policy) if policy else task
        self.setup = Setup(task, 0, task.controller, hardware=True, shadow=shadow)
        super().__init__(self.setup)
        self.task, self.robot, self.bench = self.setup.task, task.robot, Bench.made.pop()
        self.plant, self.sent, self.status = self.components["plant"], [], None

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds * self.task.rate)):
            self._keep(self.step())
            if until():
                break
        return self.status

    def ask(self, *messages):
        self._keep(self.send(messages))

    def stall(self, periods):
        """Let time pass in which no part runs."""
        for _ in range(periods):
            next(self._ticks)
        self.bench.now += periods / self.task.rate

    def arm(self):
        self.run(0.3)
        self.ask(Arm(True))
        return self

    def finish(self):
        return self.run(self.task.duration + 1, lambda: self.status.verdict != "running")

    def until_trip(self, seconds=3.0):
        """Return the seconds from the last reading until the guard trips."""
        began, seen = self.bench.now, len(self.sent)
        assert self.status.guard != "tripped"
        assert self.run(seconds, lambda: self.status.guard == "tripped").guard == "tripped"
        statuses = (message for message in self.sent[seen:] if isinstance(message, Status))
        return next(status.stamp for status in statuses if status.guard == "tripped") - began

    def tool(self):
        return self.bench.plant.frame_pose(self.task.frame)[:3, 3]

    def efforts(self):
        """Return what the motors were given."""
        return np.array([effort for _, effort in self.bench.writes])

    def state(self):
        return np.split(self.bench.plant.true_state(), 2)

    def _keep(self, messages):
        self.sent += messages
        self.status = next((m for m in messages[::-1] if isinstance(m, Status)), self.status)
