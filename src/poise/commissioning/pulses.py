"""Short pulses on one joint, and the accelerations that they give.

A stroke pushes one way and then as long the other way, so it ends at rest. At the reversal friction
and gravity stay as they are. So the bend in each joint's velocity there shows the effort alone.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from poise.commissioning.holder import Holder
from poise.commissioning.session import Session, Trace
from poise.core.arrays import Array

HALF = 0.12
"""Seconds of a push."""
SURE = 5.0
"""Standard errors from which a measured acceleration counts."""
# A stroke aims at this many units, or this share of the velocity limit. It turns at twice that.
_TRAVEL, _SPEED = 0.04, 0.25
# The first push as a share of the model's: a forgotten gear of 20 seems 400 times as strong.
_FIRST = 1 / 400
# The strongest as a share of the limit, and the units that it could go if the encoder were dead.
_STRONGEST, _BLIND = 0.35, 0.5
# The share of a stroke's aim from which a joint has moved.
_MOVED = 0.1
_STROKES, _LAGS = 4, np.arange(-0.01, 0.085, 0.002)


class Stroke(NamedTuple):
    trace: Trace
    efforts: Array
    """The pulse that acts from each beat on."""
    use: float
    """1 if the joint went as far or as fast as it should, or another twice that."""
    own: float
    """The same for the joint alone, and negative if it went against the push."""


class Response(NamedTuple):
    """Arrays follow the moving joints."""

    reading: Array
    acceleration: Array
    """For a unit of effort. NaN unless the joint went with the pushes."""
    doubt: Array
    """Its standard error."""
    effort: float
    lag: float
    backwards: bool
    """Whether the joint went against each push."""
    stuck: bool
    """Whether the strongest push did not move it."""
    travel: Array
    """The furthest that each joint went, beyond noise."""
    agreement: float
    """The change of position over what the measured velocity adds up to, or NaN."""

    @property
    def disagrees(self) -> bool:
        return self.agreement < 0.5 or self.agreement > 2


def strongest(session: Session, k: int) -> float:
    """Return the most effort that a pulse on the driven joint `k` may have."""
    robot = session.task.robot
    most = _STRONGEST * robot.effort_limit[k] + robot.tree.driven[k].friction
    return float(min(most, session.robot.effort_limit[k] * 0.6))


def respond(session: Session, holder: Holder, k: int, pose: Array) -> Response:
    """Pulse the driven joint `k` ever harder, until it moves a little, and measure that."""
    robot, j, most = session.robot, session.robot.driven[k], strongest(session, k)
    effort = min(_FIRST * holder.inertia[k] * _TRAVEL * session.unit[j] / HALF**2, most)
    reading, way, weak, strong = session.q, 1.0, 0.0, math.inf
    # Friction leaves a light joint only a narrow band between sticking and racing.
    while not 0.7 < (use := _stroke(session, holder, k, way * effort).use) < 1.8:
        weak, strong = (effort, strong) if use < 1 else (weak, effort)
        if weak == most or strong < 1.1 * weak or not weak:
            effort = min(strong, most)
            break
        effort, way = min(2 * effort, math.sqrt(weak * strong), most), -way
    strokes = [_stroke(session, holder, k, way * (-1) ** (i + 1) * effort) for i in range(_STROKES)]
    traces, own = [each.trace for each in strokes], np.array([each.own for each in strokes])
    travel = np.max([np.ptp(each.positions, axis=0) for each in traces], axis=0)
    bend, doubt, lag = _fit(
        session, [each for each in strokes if each.own > _MOVED] or strokes, j, pose
    )
    return Response(
        reading,
        bend
        if np.sign(own[np.abs(own) > _MOVED]).sum() >= _STROKES / 2
        else np.full(robot.n, np.nan),
        doubt,
        effort,
        lag,
        backwards=bool((own < -_MOVED).all()),
        stuck=bool(effort == most and (np.abs(own) < _MOVED / 5).all()),
        travel=np.maximum(travel - 2 * session.jitter[0], 0.0),
        agreement=_agreement(session, traces, j),
    )


def _stroke(session: Session, holder: Holder, k: int, effort: float) -> Stroke:
    driven, beat, jitter = session.robot.driven, session.motors.beat, session.jitter
    j, travel, speed = driven[k], _TRAVEL * session.unit, _SPEED * session.robot.velocity_limit
    blind = math.sqrt(_BLIND * session.unit[j] * holder.inertia[k] / abs(effort))
    holder.settle(0.03 * travel / HALF)
    start, pushed, uses, efforts = session.q, np.eye(len(driven))[k], [], []

    def use() -> float:
        v = np.maximum(np.abs(session.v) - jitter[1], 0.0)
        far = np.maximum(np.abs(session.q - start) - 1.5 * jitter[0], v * HALF) / travel
        efforts.append(holder.effort[k] - holder.steady[k])
        uses.append(np.maximum(far, v / speed)[driven] * (1 + pushed) / 2)
        return float(uses[-1].max())

    holder.pulse, drift = effort * pushed, session.v[j]
    push = session.watch(min(HALF, max(blind, 2 * beat)), lambda: use() > 2)
    holder.pulse = -effort * pushed
    going = float(session.v[j] - drift)
    going *= abs(going) > jitter[1, j]
    # Friction helps to stop it, and then the rest of the pull would send it back.
    pull = session.watch(
        push.times[-1] - push.times[0] + beat,
        lambda: use() > 5 or (session.v[j] - drift) * going < 0,
    )
    holder.pulse = 0 * pushed
    # A robot that answers late is still on its way.
    tail = session.watch(HALF / 2, lambda: use() > 5)
    holder.pulse = None
    trace, most = (
        Trace(*map(np.concatenate, zip(push, pull, tail, strict=True))),
        np.max(uses, axis=0),
    )
    own = math.copysign(min(most[k], 4 * abs(going) * HALF / travel[j]), effort * going)
    # Feedback would drive a motor that is reversed ever further.
    holder.engaged[k] &= own > -_MOVED
    trace = trace if session.measures_velocity else _centred(trace)
    return Stroke(trace, np.array(efforts), float(most.max()), own)


def _fit(
    session: Session, strokes: list[Stroke], j: int, pose: Array
) -> tuple[Array, Array, float]:
    robot = session.robot
    (mass,), _, (stiffness,) = robot.statics(pose[None])
    # A joint's own weight and damping act alike, whatever its sign and scale.
    free = np.linalg.inv(mass)
    springs = np.diag(np.diag(free @ stiffness))
    dampers = np.diag(free) * [joint.damping for joint in robot.tree.moving]
    bend, doubt, _ = _bend(strokes, j, springs, dampers)
    # What a passive joint's weight does to the pushed one goes by how far it was seen to follow.
    for i in set(range(robot.n)).difference(robot.driven):
        if abs(bend[i]) > SURE * doubt[i]:
            springs[j, i] = (free @ stiffness)[j, i] * free[i, j] / free[j, j] * bend[j] / bend[i]
    return _bend(strokes, j, springs, dampers)


def _centred(trace: Trace) -> Trace:
    """Return it with velocities that do not lag, as differences with the last position do."""
    return trace._replace(velocities=np.gradient(trace.positions, trace.times, axis=0))


def _bend(
    strokes: list[Stroke], j: int, springs: Array, dampers: Array
) -> tuple[Array, Array, float]:
    """Return b, its standard error and the lag in v + dampers·q + springs·∫q = a + c·t + b·∫u."""
    tables, freedom = [], -2
    for (times, stamps, q, v), efforts, *_ in strokes:
        rows = _moving(v[:, j] * np.sign(efforts[0]))
        v = v + cumulative_trapezoid(q - q[0], times, axis=0, initial=0) @ springs.T
        v += dampers * (q - q[0])
        totals, at = np.r_[0.0, np.cumsum(efforts[:-1] * np.diff(times))], stamps[rows, j]
        table = np.c_[np.interp(at[:, None] - _LAGS, times, totals), v[rows]]
        line = np.c_[np.ones(len(at)), at - times[0]]
        tables.append(table - line @ np.linalg.lstsq(line, table, rcond=None)[0])
        freedom += max(len(at) - 2, 0)
    xs, y = np.split(np.concatenate(tables), [len(_LAGS)], axis=1)
    sizes = (xs**2).sum(axis=0) + 1e-300
    best = int((y[:, j] @ xs / np.sqrt(sizes)).argmax())
    bend = xs[:, best] @ y / sizes[best]
    if freedom < 4:
        return bend, np.full(len(bend), np.inf), 0.0
    doubt = np.sqrt(((y - np.outer(xs[:, best], bend)) ** 2).sum(axis=0) / freedom / sizes[best])
    # With few readings after the reversal, a later lag and a sharper bend fit as well.
    bends = y[:, j] @ xs / sizes
    errors = y[:, j] @ y[:, j] - bends**2 * sizes
    rivals = bends[errors <= max(errors[best], 0.0) * (1 + 4 / freedom) + 1e-12]
    doubt[j] = max(doubt[j], np.abs(rivals - bend[j]).max(initial=0.0) / 2)
    return bend, doubt, float(_LAGS[best])


def _moving(v: Array) -> slice:
    """Return the rows around the peak of `v` in which friction keeps its direction."""
    peak = int(v.argmax())
    still = np.flatnonzero(v < 0.1 * v[peak])
    return slice(still[still < peak].max(initial=-1) + 1, still[still > peak].min(initial=len(v)))


def _agreement(session: Session, traces: list[Trace], j: int) -> float:
    seen = np.concatenate([each.positions[:, j] - each.positions[:, j].mean() for each in traces])
    sums = [np.cumsum(each.velocities[:, j] * np.gradient(each.times)) for each in traces]
    said = np.concatenate([each - each.mean() for each in sums])
    if not session.measures_velocity or (seen @ said) ** 2 <= 0.7 * (seen @ seen) * (said @ said):
        return math.nan
    return float(seen @ said / (said @ said))
