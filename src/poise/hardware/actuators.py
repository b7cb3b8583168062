"""The actuator map: between the shafts that a driver knows, and the robot's joints."""

import math
from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.hardware.driver import LONGEST_WATCHDOG, Axis, Devices, Reading
from poise.hardware.settings import ActuatorSettings, Encoder, HardwareSettings
from poise.model.settings import check_names
from poise.model.tree import Joint, Tree

_STILL = 0.02
"""Radians by which a shaft may have moved unseen, and still be taken to have kept its count."""
_RESTART = 1.0
"""Seconds of silence in which a device may have been switched off and on."""
_ANY_DEVICES = Devices()


class ActuatorMap:
    """Arrays follow the tree's moving joints, and efforts to send follow its driven ones.

    Raises `InputError` unless the actuators suit the joints and the driver's `devices`.
    """

    def __init__(
        self,
        tree: Tree,
        settings: HardwareSettings,
        in_amperes: bool,
        devices: Devices = _ANY_DEVICES,
    ) -> None:
        joints = tree.moving
        self._names = names = [joint.name for joint in joints]
        with located("hardware.actuators"):
            check_names("joint", settings.actuators, names)
        actuators = [settings.actuators.get(name, ActuatorSettings()) for name in names]
        taken: dict[int, str] = {}
        for joint, actuator in zip(joints, actuators, strict=True):
            with located(f"hardware.actuators.{joint.name}"):
                _check_id(joint, actuator.id, devices.ids, taken)
                _check_scales(joint, actuator, in_amperes, devices)
                _check_encoder(joint, actuator, _encoder(actuator, devices))

        self._driven = np.array([joint.role == "driven" for joint in joints])
        self._travel = np.array([_travel(a) for a in actuators])
        self._force = np.array([a.torque_constant or 1.0 for a in actuators]) / self._travel
        efforts = np.abs([joint.effort_limit for joint in joints] / self._force).tolist()
        speeds = np.abs([joint.velocity_limit for joint in joints] / self._travel).tolist()
        self.axes = tuple(
            Axis(joint.name, actuator.id, joint.role == "driven", effort, speed)
            for joint, actuator, effort, speed in zip(
                joints, actuators, efforts, speeds, strict=True
            )
        )
        self.offset = np.array([a.offset for a in actuators])
        """The joints' positions where the shafts read zero. Homing changes it in place."""
        self._homes = np.array([np.nan if a.home is None else a.home for a in actuators])
        self._single_turn = np.array([_encoder(a, devices) == "single_turn" for a in actuators])
        self._middle = np.array([_middle(joint) for joint in joints])
        self._homed = np.isnan(self._homes)
        self._counts_turns = self._single_turn & self._homed & np.isfinite(self._middle)
        """The joints whose limits tell which turn they are in."""
        self._last = np.full(len(joints), np.nan)
        self._lost = np.ones(len(joints), bool)
        """The encoders that have been silent, and so may have lost power."""
        self._silence = np.zeros(len(joints))

    @property
    def unhomed(self) -> tuple[str, ...]:
        """The joints whose positions mean nothing until `home` is called."""
        return tuple(n for n, homed in zip(self._names, self._homed, strict=True) if not homed)

    def to_joints(self, reading: Reading) -> Reading:
        """Return the reading in the joints' terms. Every reading must pass through here."""
        shaft = reading.position
        heard = (reading.age <= LONGEST_WATCHDOG) & np.isfinite(shaft)
        if (back := heard & self._lost).any():
            # A joint that was homed at power-up reads zero both there and after any restart.
            restarted = (self._silence > _RESTART) & (np.abs(shaft) <= _STILL)
            moved = np.abs(shaft - self._last) > _STILL
            self._homed &= ~(back & (moved | restarted)) | np.isnan(self._homes)
            away = self._middle - self._travel * shaft - self.offset
            self.offset += np.where(back & self._counts_turns, self._whole_turns(away), 0.0)
        self._lost = (self._lost & ~heard) | (reading.age > LONGEST_WATCHDOG)
        self._last, self._silence = np.where(heard, shaft, self._last), reading.age
        return replace(
            reading,
            position=self._travel * shaft + self.offset,
            velocity=self._travel * reading.velocity,
            effort=self._force * reading.effort,
        )

    def to_shafts(self, effort: Array) -> Array:
        return effort / self._force[self._driven]

    def home(self, position: Array) -> None:
        """Make `position`, as `to_joints` gave it, the `home` of each joint that has one.

        A single-turn encoder keeps its accuracy: it takes only the turn that is nearest to home.
        """
        for name, home, value in zip(self._names, self._homes, position, strict=True):
            if math.isfinite(home) and not math.isfinite(value):
                raise InputError(f"'{name}' is not measured. Check its encoder, and home again.")
        away = np.nan_to_num(self._homes - position)
        self.offset += np.where(self._single_turn, self._whole_turns(away), away)
        self._homed[:] = True

    def _whole_turns(self, distance: Array) -> Array:
        turn = math.tau * self._travel
        return turn * np.round(distance / turn)


def _travel(actuator: ActuatorSettings) -> float:
    """Return how far the joint moves for a radian of the shaft."""
    return actuator.sign * (actuator.radius or 1.0) / actuator.gear


def _middle(joint: Joint) -> float:
    return (joint.lower + joint.upper) / 2


def _encoder(actuator: ActuatorSettings, devices: Devices) -> Encoder:
    if actuator.encoder:
        return actuator.encoder
    if actuator.home is not None:
        return "incremental"
    return "single_turn" if devices.single_turn else "absolute"


def _check_id(joint: Joint, number: int | None, ids: range | None, taken: dict[int, str]) -> None:
    if ids is not None and (number is None or number not in ids):
        raise InputError(f"give id, the device's address on the bus, from {ids[0]} to {ids[-1]}.")
    if number is not None and taken.setdefault(number, joint.name) != joint.name:
        raise InputError(f"'{taken[number]}' has id {number} too. Give each device its own.")


def _check_scales(
    joint: Joint, actuator: ActuatorSettings, in_amperes: bool, devices: Devices
) -> None:
    if joint.kind != "prismatic" and actuator.radius is not None:
        raise InputError("radius is for a prismatic joint, and this one turns. Use gear.")
    if joint.kind == "prismatic" and actuator.radius is None and devices.rotary:
        raise InputError(
            "the device turns and the joint slides. Give radius: the pulley's in metres, "
            "or a screw's lead divided by 2π."
        )
    if in_amperes and joint.role == "driven" and actuator.torque_constant is None:
        raise InputError(
            "this driver commands current. Give torque_constant, in N·m for each ampere."
        )
    if devices.rotary and not in_amperes and actuator.torque_constant is not None:
        raise InputError("this driver commands torque. Set torque_constant in the drive instead.")


def _check_encoder(joint: Joint, actuator: ActuatorSettings, encoder: Encoder) -> None:
    if (home := actuator.home) is not None:
        if encoder == "absolute":
            raise InputError("an absolute encoder is not homed. Give offset in place of home.")
        if not joint.lower <= home <= joint.upper:
            raise InputError(f"give a home within the limits, {joint.lower:g} to {joint.upper:g}.")
        return
    mend = "Give home, a position at which the joint can be put to rest."
    if encoder == "incremental":
        raise InputError(f"an incremental encoder counts from wherever it was at power-up. {mend}")
    turn = math.tau * abs(_travel(actuator))
    if joint.kind == "continuous":
        told = math.isclose(math.remainder(turn, math.tau), 0, abs_tol=1e-6 * turn)
    else:
        # The margin is for limits of ±3.1416.
        told = joint.upper - joint.lower <= 1.001 * turn
    if encoder == "single_turn" and not told:
        raise InputError(
            "the encoder forgets its turns at power-up, and the joint's range takes more than one "
            f"turn of the shaft. {mend} Or narrow robot.position_limit."
        )
