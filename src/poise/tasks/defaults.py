"""Settings derived from the model, so that a robot and a goal are enough.

Every figure is a pure number times the robot's own scales (inertia, limits, natural frequency),
so a robot that is heavier or larger in proportion gets the same behaviour in proportion.
"""

import math
from dataclasses import dataclass

import numpy as np

from poise.control.reach import Reach
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.estimation.observer import Tuning
from poise.estimation.process import ProcessNoise
from poise.model.envelope import Envelope, derive_envelope
from poise.model.robot import Robot
from poise.model.target import Target
from poise.tasks.schema import MAX_HORIZON, TaskSettings

import os, json

K = dict(wq=1.0, wp=1.0, wv=0.1, wpv=0.1, wu=0.1, jit=1e-4, mis=0.02, drift=1e-4, d0=0.02, hor=9.0)
K.update(json.loads(os.environ.get("K", "{}")))

_REACH_RATE, _REACH_DT, _REACH_HORIZON, _REACH_RAMP = 200.0, 0.02, 30, 0.05


@dataclass(frozen=True)
class Derived:
    """A task's settings, with every gap filled."""

    rate: float
    duration: float
    dt: float
    horizon: int
    iterations: int
    ramp: float
    bandwidth: float
    """In rad/s, of the guard's safe actions."""
    envelope: Envelope
    strategy: Reach | Swing
    tuning: Tuning


def derive(settings: TaskSettings, robot: Robot, start: Array, target: Target) -> Derived:
    """Return the defaults for reaching, or for swinging if the motors cannot simply carry it."""
    goal = start if target.position is None else target.position
    path = start + np.linspace(0, 1, 33)[:, None] * robot.difference(goal, start)
    weight = np.abs(robot.statics(path)[1][:, robot.driven])
    if robot.m == robot.n and (target.position is None or (weight < robot.effort_limit).all()):
        return _for_reaching(settings, robot, start)
    return _for_swinging(settings, robot, start, goal)


def _for_reaching(settings: TaskSettings, robot: Robot, start: Array) -> Derived:
    rate, planner, sensors = settings.rate or _REACH_RATE, settings.planner, settings.sensors
    period, ramp = 1 / rate, settings.guard.ramp or _REACH_RAMP
    envelope = derive_envelope(robot, max(ramp, 2 * period), sensors.position_noise)
    unit, lag = envelope.unit, period + sensors.delay
    bandwidth, watching = min(15.0, 0.25 / lag, 0.75 / ramp), min(80.0, 0.8 / lag)
    speed = np.minimum(0.85 * robot.velocity_limit, envelope.frequency * unit)
    acceleration = np.minimum(0.7 * envelope.braking, 2 * envelope.frequency**2 * unit)
    longest = np.minimum(robot.upper - robot.lower, np.where(robot.prismatic, 10, math.tau) * unit)
    travel = float((longest / speed + speed / acceleration).max())

    drift = 20.0 * unit**2
    # Sensors are not believed beyond the point where the filter would be faster than `watching`.
    floor = np.sqrt(np.r_[drift / watching**6, drift / watching**4] / period)
    deviation = np.maximum(_sensor_noise(settings, robot), floor)
    noise = ProcessNoise(drift / watching**2, 0.001, drift, bandwidth)
    unknown = np.r_[deviation[: robot.n], 0.1 * speed, 0.1 * robot.effort_limit]
    return Derived(
        rate=rate,
        duration=settings.duration or math.ceil(travel + 25 / bandwidth + settings.success.hold),
        dt=planner.dt or _whole_periods(_REACH_DT, period),
        horizon=planner.horizon or _REACH_HORIZON,
        iterations=planner.iterations or 2,
        ramp=ramp,
        bandwidth=bandwidth,
        envelope=envelope,
        strategy=Reach(bandwidth, speed, acceleration),
        tuning=_tuning(settings, robot, noise, deviation, unknown, 0.01, period),
    )


def _for_swinging(settings: TaskSettings, robot: Robot, start: Array, goal: Array) -> Derived:
    planner, sensors, driven = settings.planner, settings.sensors, robot.driven
    mass, _, stiffness = robot.statics(np.array([start, goal]))
    size = derive_envelope(robot, 1.0, 0.0).frequency
    modes = np.sqrt(np.abs(np.linalg.eigvals(np.linalg.solve(mass, stiffness))))
    modes = modes[modes > 1e-2 * size] if (modes > 1e-2 * size).any() else np.array([size])
    slow, fast = float(modes.min()), float(modes.max())

    rate = settings.rate or 10.0 * math.ceil(0.7 * fast)
    period = 1 / rate
    dt = planner.dt or _whole_periods(0.35 / fast, period)
    ramp = settings.guard.ramp or dt / 5
    envelope = derive_envelope(robot, max(ramp, 2 * period), sensors.position_noise)
    unit = np.where(robot.prismatic, envelope.size / 2, 1.0)
    natural = np.diag(mass[1])[driven] * slow**2 * unit[driven]
    weakness = float(np.clip(natural / robot.effort_limit, 1.0, 20.0).min())
    span = (K["hor"] + 3.5 * weakness) / slow
    usable = np.minimum(robot.effort_limit, 1.5 * natural)
    position = unit / np.sqrt(np.where(robot.prismatic, K["wp"], K["wq"]))
    velocity = slow * unit / np.sqrt(np.where(robot.prismatic, K["wpv"], K["wv"]))
    strategy = Swing(slow, np.r_[position, velocity], usable / np.sqrt(K["wu"]), usable)

    pull = slow**2 * unit
    noise = ProcessNoise(
        K["jit"] * pull**2 / slow, K["mis"] / slow, K["drift"] * pull[driven] ** 2 * slow, slow
    )
    deviation = np.maximum(_sensor_noise(settings, robot), 1e-3 * np.r_[unit, slow * unit])
    unknown = np.r_[deviation[: robot.n], 0.03 * slow * unit, K["d0"] * usable]
    return Derived(
        rate=rate,
        duration=settings.duration or math.ceil(2 * span + settings.success.hold),
        dt=dt,
        horizon=planner.horizon or min(math.ceil(span / dt), MAX_HORIZON),
        iterations=planner.iterations or 10,
        ramp=ramp,
        bandwidth=min(slow, 0.25 / (period + sensors.delay)),
        envelope=envelope,
        strategy=strategy,
        tuning=_tuning(settings, robot, noise, deviation, unknown, 0.1 / fast, period),
    )


def _whole_periods(seconds: float, period: float) -> float:
    return period * max(math.floor(seconds / period + 1e-6), 1)


def _sensor_noise(settings: TaskSettings, robot: Robot) -> Array:
    return np.repeat([settings.sensors.position_noise, settings.sensors.velocity_noise], robot.n)


def _tuning(
    settings: TaskSettings,
    robot: Robot,
    noise: ProcessNoise,
    deviation: Array,
    unknown: Array,
    longest_step: float,
    period: float,
) -> Tuning:
    if not settings.estimator.disturbance:
        noise.drift[:] = unknown[2 * robot.n :] = 0.0
    if any(joint.friction for joint in robot.tree.joints):
        # Coulomb friction changes within a fraction of a period when a joint starts or stops.
        longest_step = min(longest_step, 0.00125)
    return Tuning(settings.estimator.filter, noise, deviation, unknown, longest_step, period)
