"""The watchdog's safe action and last effort, in lockstep time."""

import itertools
import json

import numpy as np
import pytest

from poise.emulators.faults import Faults
from poise.emulators.machine import Machine
from poise.hardware.driver import Reading
from poise.ros.control.standby import Standby
from poise.tasks.on_hardware import on_hardware
from poise.tasks.task import load_task

STEP, TILT = 0.01, 0.15
# Of the bundled pendulum: 1.1 kg at 5/11 m.
MOMENT = 0.5 * 9.81


class Bench:
    def __init__(self, safe_action, adds_gravity=False, mass_scale=1.0):
        block = {"driver": "ros2_control", "command_topic": "commands"}
        block |= {"adds_gravity": adds_gravity, "safe_action": safe_action}
        overrides = [f"hardware={json.dumps(block)}", f"start={{position: {{hinge: {TILT}}}}}"]
        overrides += ["guard.cap=1", f"simulator.mass_scale={mass_scale}"]
        task = load_task("pendulum_swingup", overrides)
        self.machine, self.standby = Machine(task, 0, None, "absolute"), Standby(on_hardware(task))
        self._times = itertools.count(1.0, STEP)

    def run(self, seconds, sent=None):
        """Return the angle and speed, after the sender's effort or else the watchdog's."""
        for t in itertools.islice(self._times, round(seconds / STEP)):
            self.machine.advance(t)
            reading = Reading(*self.machine.shafts(), np.full(1, np.nan), np.zeros(1), True)
            if sent is None:
                self.machine.drive(self.standby.act(t, reading), [True])
            else:
                self.standby.follow(t, reading, np.array([sent]))
                self.machine.drive([sent], [True])
        return self.machine.plant.true_state()


def test_hold_leaves_what_carries_the_real_robot_and_not_the_models_weight():
    bench = Bench("hold", mass_scale=1.3)
    bench.run(0.2, sent=1.6)
    assert not bench.standby.done
    angle, speed = bench.run(3.0)
    assert bench.standby.done
    assert abs(speed) < 0.05
    assert bench.standby.parting == pytest.approx([1.3 * MOMENT * np.sin(angle)], rel=0.08)


def test_hold_leaves_the_last_known_weight_if_the_encoder_failed_before_the_sender():
    bench, weight = Bench("hold"), MOMENT * np.sin(TILT)
    bench.run(0.2, sent=weight)
    bench.machine.faults = Faults(jump={"hinge": 2.0})
    bench.run(0.2, sent=weight)
    assert bench.standby.done
    assert bench.standby.parting == pytest.approx([weight], rel=0.05)


@pytest.mark.parametrize(("safe_action", "adds_gravity"), [("damp", False), ("hold", True)])
def test_a_braking_effort_is_never_the_one_that_is_left(safe_action, adds_gravity):
    bench = Bench(safe_action, adds_gravity)
    _, speed = bench.run(0.2, sent=1.9)
    bench.run(0.05)
    assert speed > 0.5
    assert bench.machine.effort[0] < -0.5
    assert bench.standby.parting.tolist() == [0.0]
