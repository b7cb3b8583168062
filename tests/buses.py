"""A driver and its emulator, joined by a real pseudo-terminal, in lockstep time."""

import json
from contextlib import ExitStack

import numpy as np

import poise
from poise.emulators.faults import Faults
from poise.emulators.lockstep import LockstepClock
from poise.emulators.log import Log
from poise.emulators.registry import emulator_for
from poise.tasks.drivers import connect

PERIOD = 0.01
ACTUATORS = {
    "odrive": {
        "slider": {"id": 3, "radius": 0.02, "gear": 2, "sign": -1, "offset": 0.1},
        "hinge": {"id": 5, "offset": 1.0},
    },
    "dynamixel": {
        "slider": {"id": 3, "radius": 0.4, "sign": -1, "offset": 0.1, "torque_constant": 1.8},
        "hinge": {"id": 5, "offset": 1.0},
    },
}


def overrides(driver, folder):
    """Return what puts the bundled cart-pole on `driver`, with exact sensors."""
    block = {"driver": driver, "port": f"{folder}/port", "actuators": ACTUATORS[driver]}
    block |= {"adds_gravity": False, "safe_action": "zero"}
    if driver == "odrive":
        block["endpoints"] = f"{folder}/endpoints.json"
    return [f"hardware={json.dumps(block)}", "sensors={}"]


def stored(joint="slider", **parameters):
    return f"emulator.actuators.{joint}.parameters={json.dumps(parameters)}"


class Rig(ExitStack):
    def __init__(self, driver, folder, *more, task="cartpole_swingup"):
        super().__init__()
        self._source = task, [*overrides(driver, folder), *more]
        self.task, self._samples = poise.load_task(*self._source), []
        self.emulator = self.enter_context(emulator_for(self.task, 0, self._samples.append))
        self.machine, self.clock = self.emulator.machine, LockstepClock(self.emulator)

    def connect(self, *changes):
        """Connect a driver whose task has `changes` that the emulator's has not."""
        task = poise.load_task(self._source[0], [*self._source[1], *changes])
        self.driver, self.map = connect(task, PERIOD, clock=self.clock)
        self.callback(self.driver.close)
        return self

    def arm(self, effort=0.0):
        self.driver.enable(self.map.to_shafts(np.atleast_1d(effort)))
        assert self.run(0.08, effort).enabled
        return self

    def run(self, seconds, effort=None):
        """Read, and write `effort` if there is one, each period. Return the last reading."""
        end = self.clock.now() + seconds
        while True:
            due = self.clock.now() + PERIOD
            reading = self.map.to_joints(self.driver.read())
            if effort is not None:
                self.driver.write(self.map.to_shafts(np.atleast_1d(effort)))
            self.clock.sleep(max(due - self.clock.now(), 0) if due < end else 0)
            if due >= end:
                return reading

    def inject(self, **faults):
        self.emulator.inject(Faults(**faults))
        return self.clock.now()

    @property
    def log(self):
        return Log.of(self._samples)

    def stopped_at(self):
        """Return when a motor was last on. None may be now."""
        log = self.log
        on = log.enabled.any(axis=1)
        assert not on[-1]
        return log.time[np.flatnonzero(on)[-1] + 1]
