"""A robot's joints, limits and compiled dynamics."""

import hashlib
from collections.abc import Callable
from copy import copy
from functools import cached_property

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.compiler.parameters import Parameters
from poise.core.angles import wrapped
from poise.core.arrays import Array, Expression, checked
from poise.core.errors import InputError, unknown_name
from poise.model.dynamics import Dynamics, Form
from poise.model.equations import Equations, RigidBody
from poise.model.inertials import inertials_of
from poise.model.steps import LinearSteps
from poise.model.tree import Tree


class Robot:
    """A fixed-base robot with n moving joints, m of them driven.

    Arrays follow `joint_names`, and efforts `u` follow `driven_names`. Units are SI.

    It moves as the rigid bodies of `tree` do, unless it has a `form`. That form's `parameters` are
    a run-time input of all its machine code, so robots that differ only in them share it.
    """

    def __init__(
        self, tree: Tree, form: Form | None = None, parameters: Parameters | None = None
    ) -> None:
        self.tree, self.form = tree, form
        self.parameters = parameters or Parameters(none=())
        """Never changed. Whoever runs a kernel has a copy of its values, and may change that."""
        self.steps: LinearSteps | None = None
        """If there are any, iLQR plans with these. All else goes by the robot's own motion."""
        joints = tree.moving
        self.joint_names = [joint.name for joint in joints]
        self.driven_names = [joint.name for joint in tree.driven]
        self.n, self.m = len(self.joint_names), len(self.driven_names)
        self.driven = [self.joint_names.index(name) for name in self.driven_names]
        """Where the driven joints are among the moving ones."""
        self.lower = np.array([joint.lower for joint in joints], dtype=np.float64)
        self.upper = np.array([joint.upper for joint in joints], dtype=np.float64)
        self.velocity_limit = np.array([joint.velocity_limit for joint in joints], dtype=np.float64)
        self.effort_limit = np.array(
            [joint.effort_limit for joint in tree.driven], dtype=np.float64
        )
        self.prismatic = np.array([joint.kind == "prismatic" for joint in joints])
        # A whole turn of such a leader does not bring its follower back to where it was.
        geared = {
            joint.mimic.joint
            for joint in tree.joints
            if joint.role == "mimic" and joint.mimic
            if joint.kind == "prismatic" or joint.mimic.multiplier % 1
        }
        wraps = [joint.kind == "continuous" and joint.name not in geared for joint in joints]
        self.circular = np.array(wraps + [False] * self.n, dtype=np.float64)
        """For each entry of a state, 1 where it is an angle that wraps."""
        self._kernels: dict[str, Kernel] = {}

    def with_parameters(self, **arrays: ArrayLike) -> "Robot":
        """Return this robot with some other parameters. One without a form becomes `RigidBody`."""
        if self.form is None:
            robot = Robot(self.tree, RigidBody(), inertials_of(self.tree))
            return robot.with_steps(self.steps).with_parameters(**arrays)
        robot = copy(self)
        robot.parameters = self.parameters.copy()
        for name, values in arrays.items():
            if name not in self.parameters.layout:
                raise InputError(unknown_name("parameter", name, self.parameters.layout))
            robot.parameters[name] = checked(name, values, self.parameters.layout[name])
        return robot

    def with_steps(self, steps: LinearSteps | None) -> "Robot":
        """Return this robot with a model for each step of one episode, or without."""
        robot = copy(self)
        robot.steps = steps
        return robot

    def acceleration(self, q: ArrayLike, v: ArrayLike, u: ArrayLike) -> Array:
        """Return the joints' accelerations under the efforts `u`."""
        n = (self.n,)
        inputs = checked("q", q, n), checked("v", v, n), checked("u", u, (self.m,))
        return self._forward(*inputs, self.parameters.values)[0]

    def inverse_dynamics(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """Return the effort on each moving joint that gives `a`, with damping and friction."""
        n = (self.n,)
        inputs = checked("q", q, n), checked("v", v, n), checked("a", a, n)
        return self._inverse(*inputs, self.parameters.values)[0]

    def gravity(self, q: ArrayLike) -> Array:
        """Return the effort on each moving joint that holds the robot still at `q`."""
        return self.inverse_dynamics(q, np.zeros(self.n), np.zeros(self.n))

    def mass_matrix(self, q: ArrayLike) -> Array:
        """Return M(q), with the armature."""
        return self.statics(checked("q", q, (self.n,))[None])[0][0]

    def statics(self, qs: Array) -> tuple[Array, Array, Array]:
        """Return M, the gravity effort g, and ∂g/∂q, for each row of `qs`."""
        mass, gravity, stiffness = self._statics(qs, self.parameters.values, rows=len(qs))
        return mass.reshape(-1, self.n, self.n), gravity, stiffness.reshape(-1, self.n, self.n)

    def frame_pose(self, q: ArrayLike, link: str) -> Array:
        """Return the (4, 4) pose of `link` in the root link's frame."""
        if link not in self.tree.links:
            raise InputError(unknown_name("link", link, self.tree.links))

        def build() -> Graph:
            q = symbols(self.n)
            position, rotation = self.equations.frame_pose(q, link)
            return Graph([q], [ca.blockcat([[rotation, position], [ca.SX(1, 3), 1]])])

        return self.kernel("kinematics", link, build)(checked("q", q, (self.n,)))[0]

    def difference(self, a: Array, b: Array) -> Array:
        """Return a − b for positions or for states, the short way round a continuous joint."""
        return wrapped(a - b, self.circular[: np.shape(a)[-1]], np.floor)

    def symbolic_difference(self, a: Expression, b: Expression) -> Expression:
        """Return `difference` as an expression."""
        return wrapped(a - b, ca.SX(self.circular[: a.numel()]), ca.floor)

    @cached_property
    def equations(self) -> Equations:
        """Frames, and the rigid-body equations with the description's own numbers."""
        return Equations(self.tree)

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.form.dynamics(self.tree, self.parameters) if self.form else self.equations

    def kernel(
        self, label: str, key: object, build: Callable[[], Graph], *, wide: bool = False
    ) -> Kernel:
        """Return the kernel of a graph that depends on this robot and on `key` alone."""
        name = repr((label, key))
        if name not in self._kernels:
            whole = self._identity, self.form, self.parameters.layout, key
            self._kernels[name] = Kernel(f"the robot's {label}", whole, build, wide=wide)
        return self._kernels[name]

    @cached_property
    def _identity(self) -> str:
        links = [(k.name, k.mass, k.center, k.inertia) for k in self.tree.links.values()]
        joints = [tuple(vars(joint).values()) for joint in self.tree.joints]
        # An array's repr is rounded, and a list's is not.
        exact = [
            [x.tolist() if isinstance(x, np.ndarray) else x for x in row] for row in links + joints
        ]
        return hashlib.sha256(repr(exact).encode()).hexdigest()

    @cached_property
    def _forward(self) -> Kernel:
        def build() -> Graph:
            q, v, u, model = symbols(self.n), symbols(self.n), symbols(self.m), self.dynamics
            a = model.acceleration(q, v, model.on_all_joints(u))
            return Graph([q, v, u], [a], [model.parameters])

        return self.kernel("forward dynamics", None, build)

    @cached_property
    def _inverse(self) -> Kernel:
        def build() -> Graph:
            q, v, a, model = symbols(self.n), symbols(self.n), symbols(self.n), self.dynamics
            return Graph([q, v, a], [model.inverse_dynamics(q, v, a)], [model.parameters])

        return self.kernel("inverse dynamics", None, build)

    @cached_property
    def _statics(self) -> Kernel:
        def build() -> Graph:
            q, model = symbols(self.n), self.dynamics
            outputs = [model.mass(q), model.gravity(q), model.stiffness(q)]
            return Graph([q], outputs, [model.parameters])

        return self.kernel("mass and weight", None, build)
