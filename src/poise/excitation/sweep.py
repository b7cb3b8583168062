"""A trajectory around the start pose, for a robot whose motors can carry it."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from poise.compiler.graph import symbols
from poise.control.reach import Reach
from poise.core.arrays import Array
from poise.core.messages import TrajectoryGoal
from poise.excitation.waves import draw_frequencies, fade, waves
from poise.tasks.task import Task

_STEP, _FADE, _LEAD, _SETTLING = 0.02, 1.5, 0.2, 0.6
# Shares of the limits. The robot may be twice as heavy as its URDF says, and feedback needs room.
_SPEED, _EFFORT, _SPARE = 0.65, 0.42, 0.1
# A stray effort of this share of the limit acts for a period before feedback can answer it. That
# jolts a light wrist, which therefore moves slower, down to this share of its velocity limit.
_STRAY, _LEAST_SPEED = 0.005, 0.25
_CLEARANCE, _SHRINK, _ROUNDS = 0.1, 0.85, 400


def sweep(task: Task, duration: float, span: float, seed: int) -> TrajectoryGoal:
    """Return a motion from rest to rest at the start pose, in a little under `duration` seconds.

    No joint goes further from the start than `span` times the envelope's large move.
    """
    robot, start, derived = task.robot, task.start, task.derived
    reach, unit, random = derived.strategy, derived.envelope.unit, np.random.default_rng(seed)
    assert isinstance(reach, Reach)
    times = np.arange(_LEAD, duration - _SETTLING, _STEP)
    inset = np.minimum(_CLEARANCE * unit, (robot.upper - robot.lower) / 4)
    low, high = (
        np.clip(start + way * span * unit, robot.lower + inset, robot.upper - inset)
        for way in (-1, 1)
    )
    jolt = (
        _STRAY * robot.effort_limit * np.diag(np.linalg.inv(robot.mass_matrix(start))) / task.rate
    )
    share = np.maximum(_SPEED - jolt / robot.velocity_limit, _LEAST_SPEED)
    speed = np.minimum(reach.speed, share * robot.velocity_limit)
    # Slow sines use up the room, and fast ones the acceleration.
    frequencies = draw_frequencies(random, robot.n, 0.04 * reach.bandwidth, 0.7 * reach.bandwidth)
    room, most = (high - low) / 2, reach.acceleration
    sizes = 1 / (1 / room + frequencies.T / speed + frequencies.T**2 / most).T
    weights = fade(times, times[0], times[-1], _FADE)
    wave = waves(random, times, frequencies, sizes)
    wave *= room / np.abs(wave).max(axis=0)
    # A joint that starts near a limit swings about a point further in.
    shift, wave = (_with_rates(weights * part) for part in (low + room - start, wave))
    for order, limit in ((1, speed), (2, most)):
        shift /= np.maximum(1, 2 * np.abs(shift[order]).max(axis=0) / limit)
        spare = (limit - np.abs(shift[order])) / (np.abs(wave[order]) + 1e-300)
        wave *= np.minimum(1, spare.min(axis=0))
    q, v, _ = _shrunk(shift + wave, _excess(task))
    v[[0, -1]] = 0
    return TrajectoryGoal(tuple(robot.joint_names), times, start + q, v)


def _with_rates(q: Array) -> Array:
    v = np.gradient(q, _STEP, axis=0)
    return np.stack([q, v, np.gradient(v, _STEP, axis=0)])


def _excess(task: Task) -> Callable[[Array], Array]:
    """Return what tells how far each row of a (3, rows, n) motion oversteps, or 0.

    Efforts have a bound. A link that starts above the base stays at least half as high, and every
    link at least half as far from the base.
    """
    robot, size = task.robot, task.derived.envelope.size
    model, motion = robot.dynamics, symbols(3 * robot.n)
    shift, v, a = ca.vertsplit(motion, robot.n)
    effort = model.inverse_dynamics(task.start + shift, v, a) / robot.effort_limit
    weight = np.abs(robot.gravity(task.start)) / robot.effort_limit
    excesses = [ca.fabs(effort) - np.maximum(_EFFORT, weight + _SPARE)]
    for name, link in robot.tree.links.items():
        origin, rotation = robot.equations.frame_pose(task.start + shift, name)
        for point in (origin, origin + rotation @ link.center):
            for distance in (point[2], ca.norm_2(point)):
                first = float(ca.evalf(ca.substitute(distance, shift, 0 * shift)))
                if first > 0.05 * size:
                    excesses.append((first / 2 - distance) / size)
    total = ca.sum1(ca.fmax(ca.vertcat(*excesses), 0))
    function = ca.Function("excess", [motion, model.parameters], [ca.cse(total)])
    return lambda rows: function(np.hstack(list(rows)).T, robot.parameters.values).full()[0]


def _shrunk(motion: Array, excess: Callable[[Array], Array]) -> Array:
    """Return the motion, with those joints moving less that make it overstep."""
    trials = 1 - (1 - _SHRINK) * np.eye(motion.shape[2])
    rows = np.zeros(0, dtype=np.intp)
    for _ in range(_ROUNDS):
        if not len(rows) or not (over := excess(motion[:, rows])).any():
            over = excess(motion)
            rows, over = np.flatnonzero(over), over[over > 0]
            if not len(rows):
                break
        worst = motion[:, rows[over.argmax()], None]
        gains = over.max() - excess(worst * trials)
        to_blame = (gains >= gains.max() / 2) | (gains.max() <= 0)
        motion = motion * np.where(to_blame, _SHRINK, 1.0)
        rows = rows[over > 0]
    return motion
