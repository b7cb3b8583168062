"""The tests of `Stillness`, a reading at a time. Each array has an entry for each moving joint."""

import math
from typing import NamedTuple

import numpy as np

from poise.compiler.routine import compiled
from poise.core.angles import wrapped
from poise.core.arrays import Array

# In units of a large move: an encoder's step, and the way that a coasting or strained joint may go
# unseen beyond `_STEPS` of those. Turning round within one step takes as long as crossing four.
COARSEST, _FINEST, COASTED, _STRAINED, _STEPS = 0.02, 1e-7, 0.01, 0.003, 5.0
# Seconds for which a velocity or a noisy position may repeat, and over which a drift is forgotten.
_REPEATING, _FORGETTING = 0.055, 0.5
# A blocked joint stays within this share of a unit, for so many seconds.
_BLOCKED_WITHIN, _BLOCKED_FOR = 0.05, 0.4
# Once a joint has moved this share of a unit, it sticks at most so many times as hard as it has.
_EXPLORED, _STICKIER = 0.002, 3.0
FROZEN, BLOCKED = 1, 2


class Bounds(NamedTuple):
    unit: Array
    circular: Array
    lower: Array
    upper: Array
    noise: Array
    stiction: Array
    """The most that a joint could have, and the least that one which moves freely is allowed."""
    least_stiction: Array
    slowing: Array
    """The deceleration that a moving joint may have beyond the model's."""
    usable: Array
    """The effort against which a joint counts as blocked."""
    limit: Array
    patience: Array
    """Seconds before a coasting joint, and before a strained one, must have been seen to move."""


class Now(NamedTuple):
    stamp: Array
    position: Array
    velocity: Array
    effort: Array
    unexplained: Array
    """The effort that the joint's motion does not account for. For a passive one, per inertia."""
    free: Array
    """The same, had the joint stood still."""
    usual: Array
    """How much of that the filter has come to expect."""
    inertia: Array


class Past(NamedTuple):
    stamp: Array
    position: Array
    velocity: Array
    step: Array
    earlier_step: Array
    restless: Array
    """The share of late steps that reversed the one before, as noise does."""
    changed_at: Array
    repeats: Array
    usual: Array
    coasting: Array
    coasted: Array
    strained_at: Array
    straining: Array
    strained: Array
    drifted: Array
    load: Array
    anchor: Array
    resistance: Array
    """The most effort that the joint was ever seen to take before it moved, or while it did."""
    resisting: Array
    first_position: Array
    explored: Array
    free_at: Array


@compiled
def check(now: Now, past: Past, bounds: Bounds, grain: Array) -> int:
    """Return three times a joint's index plus its fault, or 0."""
    code = 0
    for i in range(len(grain)):
        t, q = now.stamp[i], now.position[i]
        if not math.isfinite(q):
            continue
        dt, step = t - past.stamp[i], wrapped(q - past.position[i], bounds.circular[i], np.floor)
        if not dt > 0.0:
            past.step[i] = past.restless[i] = past.load[i] = 0.0
            past.free_at[i], past.first_position[i], past.resisting[i] = t, q, 0.0
            _changed(i, 0.0, 1.0, now, past, bounds, grain)
        elif step != 0.0:
            _changed(i, step, dt, now, past, bounds, grain)
        elif _frozen(i, dt, now, past, bounds, grain):
            code = 3 * i + FROZEN
        if dt > 0.0 and _blocked(i, dt, now, past, bounds):
            code = 3 * i + BLOCKED
        past.stamp[i], past.position[i], past.velocity[i] = t, q, now.velocity[i]
    return code


@compiled
def _changed(
    i: int, step: float, dt: float, now: Now, past: Past, bounds: Bounds, grain: Array
) -> int:
    size, last, earlier = abs(step), past.step[i], past.earlier_step[i]
    if size > 0.0:
        grain[i] = min(grain[i], max(size, _FINEST * bounds.unit[i]))
    reverses = step * last < 0.0 and min(size, abs(last)) > 20.0 * grain[i]
    past.restless[i] += 0.1 * (reverses - past.restless[i])
    # Only steady motion is counted on, and any slowing down is taken to go on.
    steady = max(min(size, 2.0 * size - abs(last), abs(last), abs(earlier)), 0.0)
    if step * last <= 0.0 or step * earlier <= 0.0:
        steady = 0.0
    past.coasting[i] = (steady if step > 0.0 else -steady) / dt
    past.step[i], past.earlier_step[i], past.usual[i] = step, last, now.usual[i]
    past.resistance[i] = max(past.resistance[i], past.resisting[i], abs(past.load[i]))
    past.explored[i] = max(past.explored[i], abs(now.position[i] - past.first_position[i]))
    past.changed_at[i] = past.strained_at[i] = now.stamp[i]
    past.repeats[i] = past.coasted[i] = past.drifted[i] = 0.0
    past.straining[i] = past.strained[i] = 0.0
    return 0


@compiled
def _frozen(i: int, dt: float, now: Now, past: Past, bounds: Bounds, grain: Array) -> bool:
    t, free, usual, inertia = now.stamp[i], now.free[i], past.usual[i], now.inertia[i]
    still, unseen, unit = t - past.changed_at[i], _STEPS * grain[i], bounds.unit[i]
    past.step[i], past.repeats[i] = 0.0, past.repeats[i] + 1.0

    way = 1.0 if past.coasting[i] > 0.0 else -1.0
    slowing = bounds.slowing[i] + max(-way * (free - usual) / inertia, 0.0)
    past.coasting[i] = way * max(abs(past.coasting[i]) - slowing * dt, 0.0)
    past.coasted[i] += abs(past.coasting[i]) * dt
    coasted = past.coasted[i] > unseen + COASTED * unit and still >= bounds.patience[0]

    stiction, past.resisting[i] = bounds.stiction[i], max(past.resisting[i], abs(free))
    if past.explored[i] > unseen + _EXPLORED * unit:
        stiction = min(stiction, bounds.least_stiction[i] + _STICKIER * past.resistance[i])
    # What was usual may have been a load, which stays, or friction, which may turn round.
    excess = max(free - max(usual, 0.0) - stiction, 0.0) + min(
        free - min(usual, 0.0) + stiction, 0.0
    )
    if excess != 0.0 and excess * past.straining[i] >= 0.0:
        past.straining[i] += excess / inertia * dt
        past.strained[i] += abs(past.straining[i]) * dt
    else:
        past.strained_at[i], past.straining[i], past.strained[i] = t, 0.0, 0.0
    long_enough = t - past.strained_at[i] >= bounds.patience[1]
    strained = past.strained[i] > unseen + _STRAINED * unit and long_enough

    same = now.velocity[i] == past.velocity[i]
    kept = past.drifted[i] / (1.0 + dt / _FORGETTING)
    past.drifted[i] = kept + abs(now.velocity[i]) * dt if same else 0.0
    drifted = past.drifted[i] > unseen + 1e-4 * unit
    silenced = bounds.noise[i] > 0.0 and past.restless[i] > 0.3 and past.repeats[i] > 2.0

    # The model knows nothing of the stops at the ends of a joint's range.
    inside = bounds.lower[i] < now.position[i] < bounds.upper[i]
    repeated = (drifted or silenced) and still >= _REPEATING
    return past.repeats[i] > 1.0 and (repeated or (inside and (coasted or strained)))


@compiled
def _blocked(i: int, dt: float, now: Now, past: Past, bounds: Bounds) -> bool:
    if math.isfinite(now.unexplained[i]):
        past.load[i] += (now.unexplained[i] - past.load[i]) * dt / (dt + 0.05)
    share = abs(past.load[i]) / bounds.usable[i]
    spent = share > 0.9 or (share > 0.5 and abs(now.effort[i]) > 0.97 * bounds.limit[i])
    near = _BLOCKED_WITHIN * bounds.unit[i] + 6.0 * bounds.noise[i]
    if not (spent and abs(now.position[i] - past.anchor[i]) < near):
        past.anchor[i], past.free_at[i] = now.position[i], now.stamp[i]
    return now.stamp[i] - past.free_at[i] > _BLOCKED_FOR
