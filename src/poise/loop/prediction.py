"""How well the model predicts a robot that something else moves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Applied, Measurement
from poise.loop.estimator import observer_for
from poise.tasks.task import Task

AHEAD = 0.1
"""Seconds over which the model predicts."""
_ERROR, _MOTION, _SECONDS = "prediction error", "motion", "seconds of motion"
# Brakes hide what the model would do, so a stretch counts only if some joint moves this share of
# a unit, beyond noise.
_LEAST_MOTION, _DEVIATIONS = 0.005, 5.0


class Prediction:
    """Runs the model alone from a measured state for `AHEAD` seconds, again and again.

    It is given the whole efforts that the motors report, or else only what their drives add.
    """

    def __init__(self, task: Task) -> None:
        self._robot, sensors = task.derived.envelope.robot, task.settings.sensors
        self._observer, self._model = observer_for(task), observer_for(task).filter
        self._scale = sensors.effort_scale or 1.0
        self._floats, self._timeout = task.settings.simulator.adds_gravity, task.derived.timeout
        self._least = _LEAST_MOTION * task.derived.envelope.unit
        self._least = self._least + _DEVIATIONS * sensors.position_noise
        self._squares, self._count = np.zeros((2, task.robot.n)), 0
        self._effort, self._start = np.zeros(task.robot.m), task.start
        self._began = self._stamp = -np.inf
        self._velocity = sensors.velocity
        self._robot.gravity(task.start)  # So that no measurement compiles it.

    def add(self, measurement: Measurement) -> None:
        if (estimate := self._observer.observe(measurement)) is None:
            return
        robot, stamp, last = self._robot, estimate.stamp, self._stamp
        measured = np.r_[measurement.position, measurement.velocity]
        measured[robot.n :] = measured[robot.n :] if self._velocity else np.nan
        x = np.where(np.isfinite(measured), measured, self._observer.filter.x[: 2 * robot.n])
        q, effort = x[: robot.n], self._acting(measurement, x[: robot.n])
        self._observer.apply(Applied(stamp, effort))
        unbroken = 0 < stamp - last <= self._timeout
        if unbroken:
            # A reported effort is the one that has been acting.
            self._model.predict(effort, stamp - last)
        self._stamp = stamp
        if unbroken and stamp - self._began < AHEAD - (stamp - last) / 2:
            return
        if unbroken:
            self._compare(q)
        self._began, self._start = stamp, q
        self._model.x[:] = np.r_[x, np.zeros(len(self._model.x) - len(x))]
        self._model.covariance[:] = 0.0

    def figures(self) -> dict[str, float]:
        """Return each joint's root mean square error and motion, in rad or m, so far."""
        figures = {_SECONDS: self._count * AHEAD}
        if self._count:
            errors, motions = np.sqrt(self._squares / self._count).tolist()
            for name, error, motion in zip(self._robot.joint_names, errors, motions, strict=True):
                figures |= {f"{name} {_ERROR}": error, f"{name} {_MOTION}": motion}
        return figures

    def _acting(self, measurement: Measurement, q: Array) -> Array:
        driven = self._robot.driven
        reported = self._scale * measurement.effort[driven]
        unreported = self._robot.gravity(q)[driven] if self._floats else 0.0
        return np.where(np.isfinite(reported), reported, unreported)

    def _compare(self, q: Array) -> None:
        robot = self._robot
        error = robot.difference(self._model.x[: robot.n], q)
        motion = robot.difference(q, self._start)
        if (np.abs(motion) > self._least).any() and np.isfinite(error).all():
            self._squares += np.array([error, motion]) ** 2
            self._count += 1


def as_fields(figures: Mapping[str, str]) -> dict[str, Any]:
    """Return `Prediction.figures`, as the diagnostics carry them, for JSON."""
    names = [key.removesuffix(f" {_ERROR}") for key in figures if key.endswith(_ERROR)]
    joints = {
        name: {
            "error": float(figures[f"{name} {_ERROR}"]),
            "motion": float(figures[f"{name} {_MOTION}"]),
        }
        for name in names
    }
    return {"ahead": AHEAD, "seconds": float(figures.get(_SECONDS, 0)), "joints": joints}


def as_sentence(figures: Mapping[str, str]) -> str:
    fields = as_fields(figures)
    if not fields["joints"]:
        return "the robot has not moved, so the model is untested"
    errors = ", ".join(
        f"{name} {joint['error']:.2g} of {joint['motion']:.2g}"
        for name, joint in fields["joints"].items()
    )
    return (
        f"in {fields['seconds']:.1f} s of motion, the model's error after {AHEAD:g} s was "
        f"{errors} (rad or m)"
    )
