"""The actuator map: between the shafts that a driver knows, and the robot's joints."""

from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.hardware.driver import Axis, Reading
from poise.hardware.settings import ActuatorSettings, HardwareSettings
from poise.model.settings import check_names
from poise.model.tree import Tree


class ActuatorMap:
    """Arrays follow the tree's moving joints, and efforts to send follow its driven ones."""

    def __init__(self, tree: Tree, settings: HardwareSettings, in_amperes: bool) -> None:
        names = [joint.name for joint in tree.moving]
        with located("hardware.actuators"):
            check_names("joint", settings.actuators, names)
        actuators = [settings.actuators.get(name, ActuatorSettings()) for name in names]
        self.axes = tuple(
            Axis(joint.name, actuator.id, joint.role == "driven")
            for joint, actuator in zip(tree.moving, actuators, strict=True)
        )
        for axis, actuator in zip(self.axes, actuators, strict=True):
            if in_amperes and axis.driven and actuator.torque_constant is None:
                raise InputError(
                    f"hardware.actuators.{axis.joint}: this driver commands current. "
                    "Give torque_constant, in N·m for each ampere."
                )
        self._driven = np.array([axis.driven for axis in self.axes])
        self._travel = np.array([a.sign * (a.radius or 1.0) / a.gear for a in actuators])
        self._force = np.array([a.torque_constant or 1.0 for a in actuators]) / self._travel
        self._offset = np.array([a.offset for a in actuators])
        self._homes = np.array([np.nan if a.home is None else a.home for a in actuators])

    def to_joints(self, reading: Reading) -> Reading:
        return replace(
            reading,
            position=self._travel * reading.position + self._offset,
            velocity=self._travel * reading.velocity,
            effort=self._force * reading.effort,
        )

    def to_shafts(self, effort: Array) -> Array:
        return effort / self._force[self._driven]

    def home(self, position: Array) -> None:
        """Make `position`, as `to_joints` gave it, the `home` of each joint that has one."""
        self._offset += np.nan_to_num(self._homes - position)
