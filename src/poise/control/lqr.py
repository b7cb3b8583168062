"""The linear-quadratic regulator, for x' = A·x + B·u + f.

A step costs ½·xᵀQx + ½·uᵀRu + xᵀNu + qᵀx + rᵀu.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.routine import bind, compiled
from poise.control.riccati import Riccati, allocate, backward
from poise.core.arrays import Array, checked
from poise.core.errors import InputError

MAX_HORIZON = 1_000_000
_STEPS_PER_ROUND = 50


@dataclass(frozen=True)
class LinearController:
    """At step t, u = gains[t]·x + offsets[t]."""

    gains: Array
    offsets: Array
    curvatures: Array
    """Quu at each step: how fast the cost to go grows with a wrong effort."""
    cost_to_go: Array
    """The Hessian of the cost to go at the first step."""
    dynamics: Array
    """[A | f | B] at each step."""

    def rollout(self, x0: ArrayLike) -> tuple[Array, Array]:
        """Return the states and efforts that follow from `x0`."""
        xs, us = [checked("x0", x0, (len(self.cost_to_go),))], []
        for gain, offset, dynamics in zip(self.gains, self.offsets, self.dynamics, strict=True):
            us.append(gain @ xs[-1] + offset)
            xs.append(dynamics @ np.concatenate([xs[-1], [1.0], us[-1]]))
        return np.array(xs), np.array(us)


@dataclass(frozen=True)
class Regulator:
    """u = gain·x, with the cost to go ½·xᵀ·cost_to_go·x."""

    gain: Array
    cost_to_go: Array


def finite_horizon_lqr(
    A: ArrayLike,
    B: ArrayLike,
    Q: ArrayLike,
    R: ArrayLike,
    horizon: int,
    *,
    final: ArrayLike | None = None,
    f: ArrayLike | None = None,
    N: ArrayLike | None = None,
    q: ArrayLike | None = None,
    r: ArrayLike | None = None,
    final_q: ArrayLike | None = None,
) -> LinearController:
    """Return the best controller for `horizon` steps.

    Each term is constant, or has time as its first axis. The last knot costs
    ½·xᵀ·final·x + final_qᵀx, where `final` is by default the last Q.
    """
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"horizon must be from 1 to {MAX_HORIZON}, not {horizon}.")
    work = _filled(horizon, A, B, Q, R, f, N, q, r)
    nx = len(work.final)
    last = work.costs[-1, :nx, :nx] if final is None else checked("final", final, (nx, nx))
    work.final[:, :nx] = (last + last.T) / 2
    work.final[:, nx] = 0.0 if final_q is None else checked("final_q", final_q, (nx,))
    if not unbounded_pass(work)() or not np.isfinite(work.gains).all():
        raise InputError("The cost has no minimum. R must be positive definite, and Q at least 0.")
    gains, value = work.gains, work.value[:, :nx]
    return LinearController(gains[..., :nx], gains[..., nx], work.curvatures, value, work.dynamics)


def infinite_horizon_lqr(
    A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike, *, N: ArrayLike | None = None
) -> Regulator:
    """Return the best stabilising constant gain: the limit of ever longer horizons."""
    work = _filled(_STEPS_PER_ROUND, A, B, Q, R, None, N, None, None)
    nx, sweep = len(work.final), unbounded_pass(work)
    # A definite start finds the stabilising solution even where Q does not see an unstable mode.
    work.final[:, :nx] = np.eye(nx) * (np.abs(work.costs[0]).max() or 1.0)
    first = work.final[0, 0]
    for _ in range(MAX_HORIZON // _STEPS_PER_ROUND):
        if not sweep() or not np.isfinite(work.value).all():
            break
        scale = max(np.abs(work.value).max(), 1e-30 * first)
        if np.abs(work.value - work.final).max() <= 1e-12 * scale:
            gain, F = work.gains[0, :, :nx].copy(), work.dynamics[0]
            # The cost also settles around a mode that it does not see and no effort can move.
            if np.abs(np.linalg.eigvals(F[:, :nx] + F[:, nx + 1 :] @ gain)).max() >= 1:
                break
            return Regulator(gain, work.value[:, :nx].copy())
        work.final[:] = work.value
    raise InputError(
        "No gain is best and stable. (A, B) must be stabilisable, and R positive definite."
    )


def unbounded_pass(work: Riccati) -> Callable[[], int]:
    """Return a call that runs the backward pass on `work` without effort limits."""
    steps, m, _ = work.gains.shape
    return bind("the regulator", _undamped, work, np.zeros((steps, m)), np.full(m, np.inf))


@compiled
def _undamped(work: Riccati, us: Array, limit: Array) -> int:
    return backward(work, us, limit, 0.0)


def _filled(steps: int, A: ArrayLike, B: ArrayLike, *terms: ArrayLike | None) -> Riccati:
    if np.ndim(B) not in (2, 3) or 0 in np.shape(B):
        raise InputError(f"B must be a matrix with a column for each effort, not {np.shape(B)}.")
    nx, m = np.shape(B)[-2:]
    work = allocate(steps, nx, m)
    x, one, u = slice(nx), nx, slice(nx + 1, None)
    F, L = work.dynamics, work.costs
    places = {
        "A": F[:, :, x],
        "B": F[:, :, u],
        "Q": L[:, x, x],
        "R": L[:, u, u],
        "f": F[:, :, one],
        "N": L[:, x, u],
        "q": L[:, x, one],
        "r": L[:, u, one],
    }
    for (name, place), value in zip(places.items(), (A, B, *terms), strict=True):
        if value is not None:
            varies = np.ndim(value) == place.ndim
            place[:] = checked(name, value, place.shape if varies else place.shape[1:])
    L[:, u, x] = L[:, x, u].swapaxes(1, 2)
    for block in (places["Q"], places["R"]):
        block[:] = (block + block.swapaxes(1, 2)) / 2
    return work
