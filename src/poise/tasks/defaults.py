"""Settings derived from the model, so that a robot and a goal are enough.

A swing's figures are pure numbers times the robot's own scales (inertia, limits, natural
frequency), so a robot that is heavier or larger in proportion behaves the same in proportion.
A reach's figures follow the robot's limits, and the time that a measurement takes to act.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from poise.control.reach import Reach
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Model
from poise.core.targets import JointTarget, Target
from poise.estimation.observer import Tuning
from poise.estimation.process import ProcessNoise
from poise.model.envelope import Envelope, derive_envelope, size_of
from poise.model.friction import Softening
from poise.model.robot import Robot
from poise.model.tree import GRAVITY
from poise.tasks.cap import capped, capped_for_reaching
from poise.tasks.possible import check_possible
from poise.tasks.schema import TaskSettings

_REACH_RATE, _REACH_DT, _REACH_HORIZON, _REACH_RAMP = 200.0, 0.02, 30, 0.05
# In rad/s. The filter is much the faster, which keeps a payload on a light wrist well damped.
_REACH_BANDWIDTH, _FILTER_BANDWIDTH = 15.0, 120.0
# A real motor acts some milliseconds late, which a quick filter takes for a disturbance, and the
# loop rings. With this much jitter it follows one smoothly, at 1/√jitter of its bandwidth.
_JITTER, _REAL_JITTER = 0.01, 6.0
_MOST_SWUNG_JOINTS, _LONGEST_SWING_HORIZON = 2, 300


@dataclass(frozen=True)
class Derived:
    """A task's settings, with every gap filled."""

    rate: float
    duration: float
    longest_move: float
    """Seconds within which any goal that can be reached should be."""
    dt: float
    horizon: int
    iterations: int
    lifetime: float
    timeout: float
    ramp: float
    bandwidth: float
    """In rad/s, of the guard's safe actions."""
    envelope: Envelope
    """Its robot is the model that the loop controls with."""
    strategy: Reach | Swing
    tuning: Tuning
    softening: Softening

    def values_for(self, model: Model) -> Array:
        """Return the parameters to control with under `model`, or raise `InputError`."""
        if not model.stamp or not math.isfinite(model.stamp):
            raise InputError("A model needs a stamp that is not zero: estimates name it by that.")
        robot = self.envelope.robot.with_parameters(**model.parameters)
        check_possible(robot, self.envelope.robot)
        return self.softening(robot).parameters.values


def derive(settings: TaskSettings, robot: Robot, start: Array, target: Target) -> Derived:
    """Return the defaults for reaching, or for swinging if the motors cannot simply carry it."""
    goal = target.position if isinstance(target, JointTarget) else start
    for key, q in (("start", start), ("goal", goal)):
        mass = robot.mass_matrix(q)
        scale = np.sqrt(np.abs(np.diag(mass))) + 1e-150
        if np.linalg.eigvalsh(mass / np.outer(scale, scale))[0] < 1e-10:
            raise InputError(
                f"{key}.position: there some joints can move together without moving any mass. "
                "Choose another pose, or set robot.armature."
            )
    if why_it_swings(robot, start, target):
        robot = capped(robot, settings.guard.cap, np.array([start, goal]))
        return _for_swinging(settings, robot, start, goal)
    return _for_reaching(settings, robot, start)


def why_it_swings(robot: Robot, start: Array, target: Target) -> str:
    """Return why the robot must swing to its goal, or "" if it reaches for it."""
    if passive := [name for name in robot.joint_names if name not in robot.driven_names]:
        return f"no motor drives {', '.join(passive)} (see robot.driven and robot.effort_limit)"
    # Nobody expects an arm to fling itself about. One that is too weak just stops short.
    if robot.n > _MOST_SWUNG_JOINTS or not isinstance(target, JointTarget):
        return ""
    path = start + np.linspace(0, 1, 33)[:, None] * robot.difference(target.position, start)
    load = np.abs(robot.statics(path)[1]) / robot.effort_limit
    if load.max() < 1 or load[-1].max() >= 1:
        return ""
    name = robot.joint_names[int(load.max(axis=0).argmax())]
    return f"on the way, gravity takes {load.max():.2g} times the effort limit of {name}"


def _for_reaching(settings: TaskSettings, robot: Robot, start: Array) -> Derived:
    rate, planner, sensors = settings.rate or _REACH_RATE, settings.planner, settings.sensors
    period, ramp = 1 / rate, settings.guard.ramp or _REACH_RAMP
    dt, horizon = planner.dt or _whole_periods(_REACH_DT, period), planner.horizon or _REACH_HORIZON
    lag = period + sensors.delay
    bandwidth = min(_REACH_BANDWIDTH, 0.25 / lag, 0.75 / ramp)
    watching = min(_FILTER_BANDWIDTH, 0.8 / lag)
    softening = Softening(start, bandwidth)
    envelope = derive_envelope(softening(robot), max(ramp, 2 * period), sensors.position_noise)
    envelope = capped_for_reaching(envelope, settings.guard.cap)
    unit, frequency = envelope.unit, envelope.frequency
    # A slower filter is later to notice a wrong load, so the robot must move slower too.
    care = watching / _FILTER_BANDWIDTH
    speed = care * np.minimum(0.8 * robot.velocity_limit, frequency * unit)
    acceleration = care * np.minimum(0.55 * envelope.braking, 2 * frequency**2 * unit)
    longest = np.minimum(robot.upper - robot.lower, np.where(robot.prismatic, 10, math.tau) * unit)
    travel = float((longest / speed + speed / acceleration).max())

    drift = 100.0 * unit**2
    # Sensors are not believed beyond the point where the filter would be faster than `watching`.
    floor = np.sqrt(np.r_[drift / watching**6, drift / watching**4] / period)
    real = settings.hardware is not None and settings.hardware.driver is not None
    jitter = (_REAL_JITTER if real else _JITTER) * drift / watching**2
    noise = ProcessNoise(jitter, np.zeros(robot.m), 0.0, drift, bandwidth)
    unknown = np.r_[0.1 * speed, 0.1 * robot.effort_limit]
    return Derived(
        rate=rate,
        duration=settings.duration
        or math.ceil(travel + 25 / bandwidth + 6 * ramp + settings.success.hold),
        longest_move=travel + 25 / bandwidth,
        dt=dt,
        horizon=horizon,
        iterations=planner.iterations or (60 if settings.cost else 2),
        lifetime=_lifetime(settings, max(dt, period), horizon * dt),
        timeout=_timeout(settings, period),
        ramp=ramp,
        bandwidth=bandwidth,
        envelope=envelope,
        softening=softening,
        strategy=Reach(bandwidth, speed, acceleration),
        tuning=_tuning(settings, noise, floor, unknown, longest_step=0.01, period=period),
    )


def _for_swinging(settings: TaskSettings, robot: Robot, start: Array, goal: Array) -> Derived:
    planner, sensors, driven = settings.planner, settings.sensors, robot.driven
    mass, _, stiffness = robot.statics(np.array([start, goal]))
    size = size_of(robot)
    typical = math.sqrt(GRAVITY / size)
    rates = np.sqrt(np.abs(np.linalg.eigvals(np.linalg.solve(mass, stiffness))))
    # A mode far slower than gravity's, such as a cable's pull on a cart, plays no part in a swing.
    slowest = max(0.1 * typical, 0.4 * min(typical, rates.max()))
    modes = [float(rate) for rate in rates.ravel() if rate > slowest] or [typical]
    slow, fast = min(modes), max(modes)

    rate = settings.rate or 10.0 * math.ceil(0.7 * fast)
    period = 1 / rate
    dt = planner.dt or _whole_periods(0.35 / fast, period)
    # Swings switch from one limit to the other between two steps of the plan.
    ramp = settings.guard.ramp or dt / 5
    softening, reaction = Softening(start, slow), max(ramp, 2 * period)
    envelope = derive_envelope(softening(robot), reaction, sensors.position_noise, swings=True)
    # To tilt a pole by a radian, a cart travels about the length of the equivalent pendulum.
    travel = np.minimum(
        4 / 3 * GRAVITY / slow**2, np.maximum((robot.upper - robot.lower) / 4, size)
    )
    unit = np.where(robot.prismatic, travel, 1.0)
    pull = slow**2 * unit
    natural = (np.diag(mass[1]) * pull)[driven]
    # Pumping energy in takes longer in proportion as the motors are weaker than gravity.
    weakness = float(np.clip(natural / robot.effort_limit, 1.0, 20.0).min())
    span = (9.0 + 3.5 * weakness) / slow
    horizon = planner.horizon or min(math.ceil(span / dt), _LONGEST_SWING_HORIZON)
    usable = np.minimum(robot.effort_limit, 1.5 * natural)
    # Effort is dear, so that plans leave some of it for feedback; the more so if that is late.
    caution = max(1.0, slow * (period + sensors.delay) / 0.35) ** 0.4
    # A weak motor that is spared as well needs one more swing, unless lateness forbids the haste.
    haste = float(np.clip(weakness / 1.35 / caution**2, 1.0, 2.0))
    scales = np.r_[0.85 * unit, 1.55 * haste * slow * unit]
    strategy = Swing(slow, scales, 0.63 * haste * usable / caution, usable)

    noise = ProcessNoise(
        jitter=1e-4 * pull**2 / slow,
        shove=1e-3 * natural**2 / slow,
        mismatch=0.007 / slow,
        drift=1e-4 * pull[driven] ** 2 * slow,
        bandwidth=slow,
        # A swing is over before a slow disturbance could make up for a wrong mass.
        fading=1e-5 * slow,
    )
    floor = 1e-3 * np.r_[unit, slow * unit]
    unknown = np.r_[0.03 * slow * unit, 0.02 * usable, np.full(robot.m, 0.1)]
    return Derived(
        rate=rate,
        duration=settings.duration or math.ceil(2 * span + settings.success.hold),
        longest_move=2 * span,
        dt=dt,
        horizon=horizon,
        iterations=planner.iterations or 20,
        lifetime=_lifetime(settings, max(dt, period), horizon * dt),
        timeout=_timeout(settings, period),
        ramp=ramp,
        bandwidth=min(slow, 0.25 / (period + sensors.delay)),
        envelope=envelope,
        softening=softening,
        strategy=strategy,
        tuning=_tuning(settings, noise, floor, unknown, longest_step=0.1 / fast, period=period),
    )


def _lifetime(settings: TaskSettings, cycle: float, length: float) -> float:
    """`cycle` is the time from one plan to the next, and `length` that of a plan."""
    lifetime = settings.planner.lifetime or max(min(0.5, length), 3 * cycle)
    if lifetime < cycle:
        raise InputError(f"planner.lifetime: a plan comes every {cycle:.3g} s. Give at least that.")
    return lifetime


def _timeout(settings: TaskSettings, period: float) -> float:
    timeout = settings.guard.timeout or max(0.08, 2.5 * period)
    if timeout <= period:
        raise InputError(f"guard.timeout: it must be longer than the period, {period:.3g} s.")
    return timeout


def _whole_periods(seconds: float, period: float) -> float:
    return period * max(math.floor(seconds / period + 1e-6), 1)


def _tuning(
    settings: TaskSettings,
    noise: ProcessNoise,
    floor: Array,
    unknown: Array,
    *,
    longest_step: float,
    period: float,
) -> Tuning:
    """`floor` is the least noise on [q, v], and `unknown` the first doubt about all but q."""
    n, sensors = len(noise.jitter), settings.sensors
    deviation = np.maximum(np.repeat([sensors.position_noise, sensors.velocity_noise], n), floor)
    first = np.r_[deviation[:n], unknown]
    if not settings.estimator.disturbance:
        noise = replace(noise, drift=0 * noise.drift, fading=0.0)
        first = np.r_[first[: 2 * n], noise.drift]
    return Tuning(settings.estimator.filter, noise, deviation, first, longest_step, period)
