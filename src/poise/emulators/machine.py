"""The emulated robot as its drives see it: shafts, behind gears, pulleys and encoders.

It does its own sums, and not the actuator map's, so that it can show that map to be wrong.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poise.core.arrays import Array
from poise.emulators.faults import NO_FAULTS
from poise.emulators.log import Sample
from poise.hardware.settings import ActuatorSettings, Encoder
from poise.plants.bullet import BulletPlant
from poise.tasks.draws import NOISE_STREAM
from poise.tasks.emulator import EmulatorSettings, WiringSettings
from poise.tasks.task import Task

_NOISE_PERIOD = 0.01
"""Seconds between draws of `simulator.effort_noise`, unless the task gives a rate."""


class Shafts(NamedTuple):
    """What the encoders report, for each moving joint."""

    position: Array
    velocity: Array


class Machine:
    """`encoder` is the kind that the devices have unless the task says otherwise."""

    def __init__(
        self, task: Task, seed: int, log: Callable[[Sample], object] | None, encoder: Encoder
    ) -> None:
        settings, tree = task.settings, task.simulated_tree
        self.settings = settings.emulator or EmulatorSettings()
        self.names = tuple(joint.name for joint in tree.moving)
        self.driven = [i for i, joint in enumerate(tree.moving) if joint.role == "driven"]
        told = settings.hardware.actuators if settings.hardware else {}
        self.wiring = wiring = [
            _wiring(told.get(name), self.settings.actuators.get(name), encoder)
            for name in self.names
        ]
        self._ratio = np.array([(w.sign or 1) * (w.gear or 1) / (w.radius or 1) for w in wiring])
        self._strength = (self._ratio * [w.torque_constant or 1 for w in wiring])[self.driven]
        self._zero = np.array([w.offset or 0.0 for w in wiring])
        self._counted = [(i, math.tau / w.counts) for i, w in enumerate(wiring) if w.counts]

        simulator = settings.simulator
        if settings.hardware and "adds_gravity" not in simulator.model_fields_set:
            adds = {"adds_gravity": settings.hardware.adds_gravity}
            simulator = simulator.model_copy(update=adds)
        # Motors give whatever they are told to, so that an effort past a limit shows.
        joints = tuple(replace(joint, effort_limit=math.inf) for joint in tree.joints)
        self.plant = BulletPlant(
            replace(tree, joints=joints),
            simulator,
            settings.sensors.model_copy(update={"velocity": True}),
            start=task.resting_start(seed) if self.settings.brakes else task.draw_start(seed),
            period=1 / settings.rate if settings.rate else _NOISE_PERIOD,
            seed=np.random.SeedSequence([seed, NOISE_STREAM]),
            tool=task.frame,
            scene=task.scene,
            stiction=np.array([w.stiction for w in wiring]),
        )
        self.faults = NO_FAULTS
        self.time = -math.inf
        self.effort = np.zeros(len(self.driven))
        """What each motor gives its joint."""
        self.enabled = [False] * len(self.driven)
        self._log = log
        self._released: float | None = None
        self._shafts: Shafts | None = None
        self._forgotten = np.zeros(len(wiring))
        for index in range(len(wiring)):
            self.power_up(index)

    def advance(self, now: float) -> None:
        """Move on to `now`, under the efforts last given to `drive`."""
        if now <= self.time:
            return
        self.time = now
        if self._released is None and not self.settings.brakes:
            self._released = now
        if self._released is not None:
            self.plant.advance_to(now - self._released)
        if not self.faults.frozen:
            self._shafts = None
        self._record()

    def drive(self, command: Sequence[float] | Array, enabled: Sequence[bool]) -> None:
        """From now on, give each enabled motor its torque or current."""
        effort = np.where(enabled, self._strength * command, 0.0)
        if list(enabled) == self.enabled and (effort == self.effort).all():
            return
        self.effort, self.enabled = effort, list(enabled)
        if self._released is None and any(enabled):
            self._released = self.time
        self.plant.apply(effort)
        self._record()

    def shafts(self) -> Shafts:
        """Return the readings, with the task's `sensors` and any fault of the encoders."""
        if self.faults.nan:
            return Shafts(*np.full((2, len(self.names)), np.nan))
        if self._shafts is None:
            measured = self.plant.measure(self.time)
            slip = [self.faults.jump.get(name, 0.0) for name in self.names]
            position = (measured.position + slip - self._zero) * self._ratio - self._forgotten
            for i, step in self._counted:
                position[i] = step * round(position[i] / step)
            self._shafts = Shafts(position, measured.velocity * self._ratio)
        return self._shafts

    def power_up(self, index: int) -> None:
        """Make a joint's encoder forget what its kind does when it is switched on."""
        angle = (self.plant.true_state()[index] - self._zero[index]) * self._ratio[index]
        lost = {"incremental": angle, "single_turn": angle - angle % math.tau}
        self._forgotten[index] = lost.get(self.wiring[index].encoder or "", 0.0)
        self._shafts = None

    def _record(self) -> None:
        if self._log is not None:
            x, faulty = self.plant.true_state().tolist(), self.faults != NO_FAULTS
            self._log(Sample(self.time, self.effort.tolist(), self.enabled, x, faulty))


def _wiring(
    told: ActuatorSettings | None, built: WiringSettings | None, encoder: Encoder
) -> WiringSettings:
    told, built = told or ActuatorSettings(), built or WiringSettings()
    return WiringSettings.model_validate(
        {"encoder": encoder if told.home is None else "incremental"}
        | told.model_dump(exclude_none=True, exclude={"home"})
        | built.model_dump(exclude_none=True)
    )
