"""`poise check --hardware` in lockstep time, with a person who sees the true robot."""

import math
import re
from functools import partial
from unittest.mock import patch

import numpy as np

import buses
from bench_driver import Bench
from poise import load_task
from poise.commissioning.examination import examine_rig
from poise.tasks.drivers import connect
from poise.tasks.on_hardware import on_hardware
from rigs import block


class Person:
    """Says yes to the questions that hold one of `agrees`, and if it `looks` measures each move."""

    def __init__(self, robot, plant, agrees, looks=False, stop_at=math.inf):
        self._robot, self._plant, self._agrees, self._looks = robot, plant, agrees, looks
        self.questions, self.supported_at, self._stop_at = [], None, stop_at

    @property
    def stopped(self):
        return self._plant().time > self._stop_at

    def ask(self, question, meanwhile):
        self.questions.append(question)
        for _ in range(3):
            meanwhile()
        q = self._plant().true_state()
        if "did you see" not in question:
            self._before = q
            return "y" if any(word in question for word in self._agrees) else ""
        j = self._robot.joint_names.index(re.match("'(.*?)'", question)[1])
        seen = q[j] - self._before[j]
        return str(seen if self._robot.prismatic[j] else math.degrees(seen)) * self._looks

    def await_support(self, meanwhile):
        self.supported_at = self._plant().true_state()


def on_bus(driver, folder, *real, agrees=("Move",), task="cartpole_swingup", told=(), **person):
    """Return the report, the emulator's log and the person."""
    with buses.Rig(driver, folder, *real, task=task) as rig:
        mine = on_hardware(load_task(task, [*buses.overrides(driver, folder), *real, *told]))
        user = Person(mine.robot, lambda: rig.machine.plant, agrees, **person)
        timed = partial(connect, clock=rig.clock)
        with (
            patch("poise.loop.motors.connect", timed),
            patch("poise.commissioning.bus.connect", timed),
        ):
            report = examine_rig(mine, rig.clock, user)
        rig.clock.sleep(0.01)
        return report, rig.log, user


class _BenchPace:
    """The bench moves on by a period with each reading, and there is one after each sleep."""

    _now = 0.0

    def now(self):
        return self._now

    def sleep(self, seconds):
        self._now = Bench.made[-1].now + Bench.made[-1].period


def on_bench(name, *told, real=(), agrees=("Move",), prepare=None, person=None, **options):
    """The bench's shafts are its joints, so any actuator that it is `told` of is a mistake."""
    task = on_hardware(load_task(name, [block(name, *real, **options), *told]))
    user = Person(task.robot, lambda: Bench.made[-1].plant, agrees, **person or {})
    states = []

    def connected(*arguments):
        bench, actuators = connect(*arguments)
        bench.tamper = lambda q, v: states.append(bench.plant.true_state())
        if prepare:
            prepare(bench)
        return bench, actuators

    with patch("poise.loop.motors.connect", connected):
        report = examine_rig(task, _BenchPace(), user)
    return report, Bench.made.pop(), np.array(states), user
