"""What a network sees of the estimate x = [q, v] and the goal's joint positions g. It has no clock.

| Kind | Inputs, where e is q − g the short way round |
|---|---|
| `errors` | e, v |
| `waves` | e, or sin e for a joint that wraps; v; cos e for each joint that wraps; g |
| `frame` | Those of `waves`; e magnified; the frame's offset from its place at g; that magnified |

A magnified vector r is r / √(1 + |r|²/δ²): the same near zero, and never longer than δ.
"""

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.core.arrays import Expression
from poise.core.laws import InputKind
from poise.model.robot import Robot

# δ, for joints in radians or metres, and for the frame in metres.
_NEAR_JOINTS, _NEAR_FRAME = 0.1, 0.02


def inputs_of(
    robot: Robot, frame: str, kind: InputKind, x: Expression, g: Expression
) -> Expression:
    q, v, wraps = x[: robot.n], x[robot.n :], robot.circular[: robot.n] > 0
    e = robot.symbolic_difference(q, g)
    if kind == "errors":
        return ca.vertcat(e, v)
    sines = [ca.sin(q[i] - g[i]) if wraps[i] else e[i] for i in range(robot.n)]
    waves = ca.vertcat(*sines, v, *(ca.cos(q[i] - g[i]) for i in np.flatnonzero(wraps)), g)
    if kind == "waves":
        return waves
    offset = robot.equations.frame_pose(q, frame)[0] - robot.equations.frame_pose(g, frame)[0]
    return ca.vertcat(waves, _magnified(e, _NEAR_JOINTS), offset, _magnified(offset, _NEAR_FRAME))


def input_names(robot: Robot, frame: str, kind: InputKind) -> list[str]:
    joints = [f"'{name}'" for name in robot.joint_names]
    errors = [f"the distance of {joint} from its goal" for joint in joints]
    names = errors + [f"the velocity of {joint}" for joint in joints]
    if kind != "errors":
        names += [errors[i] for i in np.flatnonzero(robot.circular)]
        names += [f"the goal of {joint}" for joint in joints]
    if kind == "frame":
        names += errors + 2 * [f"the distance of '{frame}' from its goal in {x}" for x in "xyz"]
    return names


def inputs_graph(robot: Robot, frame: str, kind: InputKind) -> Graph:
    """Return the graph from x, g and the robot's parameters to the inputs and its weight."""
    x, g, model = symbols(2 * robot.n), symbols(robot.n), robot.dynamics
    weight = model.gravity(x[: robot.n])[robot.driven]
    return Graph([x, g], [inputs_of(robot, frame, kind, x, g), weight], [model.parameters])


def inputs_kernel(robot: Robot, frame: str, kind: InputKind) -> Kernel:
    return robot.kernel("policy's inputs", (frame, kind), lambda: inputs_graph(robot, frame, kind))


def _magnified(vector: Expression, reach: float) -> Expression:
    return vector / ca.sqrt(1 + ca.sumsqr(vector) / reach**2)
