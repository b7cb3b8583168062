"""Adds what PyBullet lacks: armature, exact mimic joints, and stable damping and friction.

The body's coordinates q and v include the followers; w are the velocities of the moving joints
alone, and v = G·w. With the armature A, and C = damping + friction·tanh(v/0.01)/v, a step of
length h should end at the w' for which

    Gᵀ (M + A + h·C) G w' = Gᵀ (M v + A G w + h·(effort − bias)).

The body is given the effort that takes it there. M and the bias are PyBullet's own, and PyBullet
still integrates and resolves contact. An impulse from a contact or a stop shows in M v, and so
reaches the rotors one step later.
"""

from collections.abc import Sequence

import numpy as np

from poise.core.arrays import Array
from poise.model.tree import FRICTION_SPEED, Mimic, Tree
from poise.plants.body import Body

_SWEEPS = 4


class Mechanism:
    """A body that obeys the tree's joints. Efforts and states follow `tree.moving`.

    A joint that has nearly stopped stays at rest under any effort up to its `stiction`.
    """

    def __init__(
        self, tree: Tree, body: Body, start: Array, step: float, stiction: Array | None = None
    ) -> None:
        self._body, self._h = body, step
        names = [joint.name for joint in tree.moving]
        joints = body.joints
        self._G, offset = np.zeros((len(joints), len(names))), np.zeros(len(joints))
        for row, joint in enumerate(joints):
            tie = joint.mimic or Mimic(joint.name, 1.0, 0.0)
            self._G[row, names.index(tie.joint)] = tie.multiplier
            offset[row] = tie.offset
        self._state_rows = np.flatnonzero([joint.role != "mimic" for joint in joints] * 2)
        self._armature = np.array([joint.armature for joint in joints])
        self._friction = step * np.array([joint.friction for joint in joints])
        self._diagonal = self._armature + step * np.array([joint.damping for joint in joints])
        self._coupled, self._rubs = len(joints) > len(names), bool(self._friction.any())
        self._grip = step * stiction if stiction is not None and stiction.any() else None
        self._ideal = self._grip is None and not (
            self._coupled or self._rubs or self._diagonal.any()
        )
        self._rotor_momentum = np.zeros(len(joints))
        body.place(self._G @ start + offset)
        self._read()

    def step(self, effort: Array) -> None:
        """Advance one step under `effort`, and renew the body's `q` and the state `x`."""
        self._body.step(effort if self._ideal else self._corrected(effort))
        self._read()

    def move_into(self, body: Body) -> None:
        """Go on from the present state with `body`, which has the same joints and other masses."""
        body.set_state(self.q, self._v)
        self._body = body

    def gravity(self) -> Array:
        """Return the effort that holds the body still where it is."""
        return self._body.bias(self.q) @ self._G

    def effort_of(self, force: Array, link: str, point: Array | None = None) -> Array:
        """Return the effort of `force`, along the root's axes, on `link`'s origin or `point`."""
        return self._body.effort_of(force, link, self.q, point) @ self._G

    def _read(self) -> None:
        self.q: Sequence[float]
        self.q, self._v = self._body.state()
        self._full = np.array((*self.q, *self._v))
        self.x: Array = self._full[self._state_rows] if self._coupled else self._full

    def _corrected(self, effort: Array) -> Array:
        h, count = self._h, len(self.q)
        v = self._full[count:]
        M, bias = self._body.mass_matrix(self.q), self._body.bias(self.q, self._v)
        diagonal = self._diagonal
        if self._rubs:
            speed = np.abs(v) + 1e-12
            diagonal = diagonal + self._friction * np.tanh(speed / FRICTION_SPEED) / speed
        inertia = M.copy()
        inertia.ravel()[:: count + 1] += diagonal
        momentum = M.dot(v) + self._rotor_momentum - h * bias
        if self._grip is not None:
            G = self._G
            target = G @ self._gripped(G.T @ inertia @ G, momentum @ G + h * effort, self._grip)
        elif self._coupled:
            G = self._G
            target = G @ np.linalg.solve(G.T @ inertia @ G, momentum @ G + h * effort)
        else:
            target = np.linalg.solve(inertia, momentum + h * effort)
        self._rotor_momentum = self._armature * target
        return M.dot(target - v) / h + bias

    def _gripped(self, inertia: Array, momentum: Array, grip: Array) -> Array:
        """Return the next velocities, after the impulses of up to `grip` that stop slow joints."""
        mobility, impulse = np.linalg.inv(inertia), np.zeros(len(grip))
        w = mobility @ momentum
        slow = np.flatnonzero((grip > 0) & (np.abs(self.x[len(grip) :]) < FRICTION_SPEED))
        for i in slow.tolist() * _SWEEPS:
            wanted = min(max(impulse[i] - w[i] / mobility[i, i], -grip[i]), grip[i])
            w += (wanted - impulse[i]) * mobility[i]
            impulse[i] = wanted
        return w
