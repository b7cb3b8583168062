"""One robot in a PyBullet client of its own, with PyBullet's additions to the physics removed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.model.tree import GRAVITY, Link, Tree
from poise.plants.block import Block
from poise.plants.client import load_body, pybullet
from poise.plants.contact import Contact
from poise.plants.export import link_indices, padding, principal_inertia, write_urdf

_UNLIMITED = 1e6
_MAX_OVERLAP = 0.003
"""Metres. PyBullet itself makes each of two meshes a millimetre larger."""


class Body:
    """Frictionless rigid links on ideal joints, with stops, among a fixed `scene` and `block`.

    Its coordinates are `joints`: the tree's moving joints and their followers.
    """

    def __init__(
        self, tree: Tree, step: float, scene: Tree | None = None, block: Block | None = None
    ) -> None:
        self.indices = [
            index
            for index, joint in enumerate(tree.joints)
            if joint.role not in ("fixed", "locked")
        ]
        self.joints = [tree.joints[index] for index in self.indices]
        self._links = link_indices(tree)
        self._zeros = [0.0] * len(self.joints)
        self._excess: Body | None = None
        self.contact: Contact | None = None
        self._client = pybullet.connect(pybullet.DIRECT)
        try:
            if scene is not None:
                load_body(self._client, write_urdf(scene, "collision", scene=True), scene.path)
            urdf = write_urdf(tree, "collision" if scene or block else None)
            self._body = load_body(self._client, urdf, tree.path, sharp=bool(block))
            if block:
                self.contact = Contact(self._client, self._body, block, step)
        except BaseException:
            self.close()
            raise
        pybullet.setGravity(0, 0, -GRAVITY, self._client)
        pybullet.setTimeStep(step, self._client)
        self._remove_defaults()
        self._add_gears()
        self._remove_padding(tree, step)

    def place(self, q: Array) -> None:
        """Put the joints at `q`, at rest. Raises `InputError` if that is inside the scene."""
        self.set_state(q.tolist(), self._zeros)
        # Pushing a link out along a direction in which it hardly moves takes enormous speeds.
        pybullet.performCollisionDetection(self._client)
        for contact in pybullet.getContactPoints(self._body, physicsClientId=self._client):
            index, depth = contact[3], -contact[8]
            if depth > _MAX_OVERLAP:
                thing = "block" if self.contact and contact[2] == self.contact.block else "scene"
                raise InputError(
                    f"{thing}: link '{list(self._links)[index + 1]}' starts {1e3 * depth:.0f} mm"
                    f" inside it. Move the {thing}, or change start.position."
                )

    def set_state(self, q: Sequence[float], v: Sequence[float]) -> None:
        for index, position, velocity in zip(self.indices, q, v, strict=True):
            pybullet.resetJointState(self._body, index, position, velocity, self._client)

    def state(self) -> tuple[Sequence[float], Sequence[float]]:
        """Return the positions and the velocities."""
        states = pybullet.getJointStates(self._body, self.indices, self._client)
        q, v, _, _ = zip(*states, strict=True)
        return q, v

    def step(self, effort: Array) -> None:
        """Advance one step by semi-implicit Euler, with `effort` on the joints."""
        if self.contact is None:
            self._integrate(effort)
        else:
            self.contact.step(
                partial(self._integrate, effort), partial(self.set_state, *self.state())
            )

    def mass_matrix(self, q: Sequence[float]) -> Array:
        """Return M(q)."""
        mass = np.array(pybullet.calculateMassMatrix(self._body, q, physicsClientId=self._client))
        return mass - self._excess.mass_matrix(q) if self._excess else mass

    def bias(self, q: Sequence[float], v: Sequence[float] | None = None) -> Array:
        """Return the effort at which nothing accelerates; without `v`, that of gravity alone."""
        bias = np.array(
            pybullet.calculateInverseDynamics(
                self._body, q, v or self._zeros, self._zeros, physicsClientId=self._client
            )
        )
        return bias - self._excess.bias(q, v) if self._excess else bias

    def effort_of(
        self, force: Array, link: str, q: Sequence[float], point: Array | None = None
    ) -> Array:
        """Return the efforts of `force`, along the root's axes, on `link`'s origin or `point`."""
        if self._links[link] < 0:
            return np.array(self._zeros)
        linear, angular = pybullet.calculateJacobian(
            self._body, self._links[link], (0, 0, 0), q, self._zeros, self._zeros, self._client
        )
        effort = force @ np.array(linear)
        if point is not None:
            effort += np.cross(self.pose(link)[:3, :3] @ point, force) @ np.array(angular)
        return effort

    def pose(self, link: str) -> Array:
        """Return the pose of `link` in the root link's frame, (4, 4), to single precision."""
        pose = np.eye(4)
        if (index := self._links[link]) >= 0:
            state = pybullet.getLinkState(
                self._body, index, computeForwardKinematics=True, physicsClientId=self._client
            )
            pose[:3, 3] = state[4]
            pose[:3, :3] = np.reshape(pybullet.getMatrixFromQuaternion(state[5]), (3, 3))
        return pose

    def close(self) -> None:
        """Release the client. Closing twice does no harm."""
        if self._excess:
            self._excess.close()
        if self._client >= 0:
            pybullet.disconnect(self._client)
        # PyBullet gives the number to the next client, which must not be reached from here.
        self._client = -1

    def _integrate(self, effort: Array) -> None:
        pybullet.setJointMotorControlArray(
            self._body,
            self.indices,
            pybullet.TORQUE_CONTROL,
            forces=effort.tolist(),
            physicsClientId=self._client,
        )
        pybullet.stepSimulation(self._client)

    def _remove_defaults(self) -> None:
        """Switch off the joint brakes, the air drag and the clamp at 100 rad/s."""
        pybullet.setJointMotorControlArray(
            self._body,
            self.indices,
            pybullet.VELOCITY_CONTROL,
            forces=self._zeros,
            physicsClientId=self._client,
        )
        self._change(-1, linearDamping=0, angularDamping=0, maxJointVelocity=_UNLIMITED)
        for index in self.indices:
            self._change(index, jointLimitForce=_UNLIMITED)

    def _add_gears(self) -> None:
        """Tie followers to leaders in the contact solver, so that a blocked one stops the other."""
        indices = {joint.name: i for joint, i in zip(self.joints, self.indices, strict=True)}
        for joint in self.joints:
            if tie := joint.mimic:
                ends = self._body, indices[joint.name], self._body, indices[tie.joint]
                unused = (1, 0, 0), (0, 0, 0), (0, 0, 0)
                gear = pybullet.createConstraint(
                    *ends, pybullet.JOINT_GEAR, *unused, physicsClientId=self._client
                )
                pybullet.changeConstraint(
                    gear,
                    gearRatio=-tie.multiplier,
                    relativePositionTarget=tie.offset,
                    erp=0.2,
                    maxForce=_UNLIMITED,
                    physicsClientId=self._client,
                )

    def _remove_padding(self, tree: Tree, step: float) -> None:
        """Give links whose inertia no real body has the moments that their file states.

        The simulation takes them once loaded, but the mass matrix and the bias keep the padded
        ones. Both are linear in the inertias, so a second body of padding alone corrects them.
        """
        excess = {name: padding(link) for name, link in tree.links.items()}
        padded = [name for name in excess if excess[name] > 0 and name != tree.root]
        if not padded:
            return
        # The first call makes PyBullet copy the inertias, while they are still acceptable.
        self.mass_matrix(self._zeros)
        for name in padded:
            moments, _ = principal_inertia(tree.links[name])
            self._change(self._links[name], localInertiaDiagonal=moments.tolist())
        links = {name: Link(name, 0.0, np.zeros(3), excess[name] * np.eye(3)) for name in excess}
        self._excess = Body(replace(tree, links=links), step)

    def _change(self, index: int, **dynamics: object) -> None:
        pybullet.changeDynamics(self._body, index, **dynamics, physicsClientId=self._client)
