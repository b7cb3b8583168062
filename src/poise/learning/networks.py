"""A new network for a task, and the policy that wraps a law."""

from collections.abc import Sequence

import numpy as np

from poise.control.goals import Goals
from poise.control.reach import Reach
from poise.core.arrays import Array
from poise.core.laws import InputKind, Law, Network
from poise.core.messages import Policy
from poise.learning.rollout import fresh_seeds
from poise.policies.inputs import inputs_kernel
from poise.tasks.task import Task

# No input's scale is less than this, in SI units.
_LEAST_SCALE = 0.01
_GOALS = 16
_HIDDEN = 64, 64


def inputs_at(task: Task, kind: InputKind, xs: Array, goals: Array) -> tuple[Array, Array]:
    """Return a network's inputs for each row, and the effort that holds the model's weight."""
    robot = task.running_problem.robot
    goals = np.broadcast_to(goals, (len(xs), robot.n))
    kernel = inputs_kernel(robot, task.frame, kind)
    inputs, weight = kernel(xs, goals, robot.parameters.values, rows=len(xs))
    return inputs, weight


def likely_states(
    task: Task, random: np.random.Generator, count: int = 4096
) -> tuple[Array, Array]:
    """Return states about the way from the start to goals such as the task's, and those goals."""
    envelope, finder, n = task.derived.envelope, Goals(task.running_problem), task.robot.n
    targets = map(task.draw_goal, fresh_seeds(random, _GOALS))
    goals = np.array([finder.positions(target, task.start) for target in targets])
    goals, strategy = goals[random.integers(_GOALS, size=count)], task.derived.strategy
    way = task.robot.difference(goals, task.start)
    if isinstance(strategy, Reach):
        spread = np.r_[0.03 * envelope.unit, 0.3 * envelope.unit]
    else:
        spread = 0.5 * strategy.state_scale
    xs = spread * random.standard_normal((count, 2 * n))
    xs[:, :n] += task.start + random.random((count, 1)) * way
    return xs, goals


def new_network(
    task: Task,
    random: np.random.Generator,
    noise: Array,
    hidden: Sequence[int] | None = None,
    levels: Array | None = None,
) -> Network:
    """Return a network whose outputs are zero, with inputs standardised for the task.

    Without hidden layers it is linear in the errors and the velocities.
    """
    hidden = task.settings.learning.hidden if hidden is None else hidden
    hidden = _HIDDEN if hidden is None else hidden
    reaches = isinstance(task.derived.strategy, Reach)
    kind: InputKind = "errors" if not hidden else "frame" if reaches else "waves"
    xs, goals = likely_states(task, random)
    inputs = inputs_at(task, kind, xs, goals)[0]
    least, unit = np.full(inputs.shape[1], _LEAST_SCALE), task.derived.envelope.unit
    if hidden:
        # A goal that stood out would let the network learn each trial by heart.
        first = 2 * task.robot.n + int(task.robot.circular.sum())
        least[first : first + len(unit)], least[: len(unit)] = 2 * unit, 0.3 * unit
    levels = np.zeros((0, task.robot.m)) if levels is None else levels
    widths, outputs = [inputs.shape[1], *hidden], task.robot.m * max(len(levels) - 1, 1)
    weights = [random.normal(0, a**-0.5, (a, b)) for a, b in zip(widths, hidden, strict=False)]
    return Network(
        inputs=kind,
        mean=inputs.mean(axis=0) * bool(hidden),
        scale=np.maximum(inputs.std(axis=0), least),
        weights=(*weights, np.zeros((sum(widths), outputs))),
        biases=tuple(np.zeros(size) for size in (*hidden, outputs)),
        noise=noise,
        levels=levels,
        supported=reaches,
    )


def policy_of(task: Task, law: Law, dt: float, seen: Array, *, explores: bool) -> Policy:
    """Return `law` as a policy that was trained on the inputs in the rows of `seen`."""
    lowest, highest = seen.min(axis=0), seen.max(axis=0)
    return Policy(0.0, 1 / task.rate, dt, task.frame, law, explores, lowest, highest)
