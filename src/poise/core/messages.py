"""What the components send each other.

Stamps are seconds on the plant's clock. With n moving joints and m driven ones, a state is
x = [q, v] of length 2n in the order of `Robot.joint_names`, and an effort has length m in the
order of `Robot.driven_names`. A message owns its arrays: no sender writes to them again.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from poise.core.arrays import Array
from poise.core.laws import Law
from poise.core.targets import Target

ControllerKind: TypeAlias = Literal["mpc", "lqr", "policy"]
InCharge: TypeAlias = Literal["planner", "policy", "tryout"]
PlanStatus: TypeAlias = Literal["converged", "max_iterations", "stalled", "failed"]
GuardState: TypeAlias = Literal["waiting", "active", "limiting", "tripped"]
Verdict: TypeAlias = Literal["running", "success", "failure"]


@dataclass(frozen=True, slots=True)
class Measurement:
    """Readings of any joints in any order. An empty array or a NaN means "not measured"."""

    stamp: float
    names: tuple[str, ...]
    position: Array
    velocity: Array
    effort: Array


@dataclass(frozen=True, slots=True)
class Estimate:
    """The state at `stamp`, predicted over the sensors' delay."""

    stamp: float
    x: Array
    disturbance: Array
    """The effort on each moving joint that the model does not explain, (n,)."""
    strength: Array
    """The effect of each driven joint's effort, as a multiple of the model's, (m,)."""
    measured_at: float
    """The stamp by which every joint's position had last been measured."""
    held: bool
    """True until the first effort is applied: the robot has not been let go yet."""
    applied_at: float = 0.0
    """Unless held, the stamp of the last applied effort received. A replay orders by it."""
    model_stamp: float = 0.0
    """The stamp of the `Model` that disturbance and strength correct; 0 for the task's own."""
    in_charge: InCharge = "planner"
    """Who answers it with a command: the tracker for the planner, and otherwise the policy."""
    turn_began: float = 0.0
    """The stamp of the first estimate of the policy's turn."""


@dataclass(frozen=True, slots=True)
class Plan:
    """A trajectory with feedback: at knot k, u = us[k] + gains[k] (x − xs[k]).

    Knot k is at `stamp + k·dt`. A plan whose status is "failed" must not be followed. The
    efforts suit the model as it is: the tracker corrects them for disturbance and strength.
    """

    stamp: float
    dt: float
    xs: Array
    """(horizon + 1, 2n)"""
    us: Array
    """(horizon, m)"""
    gains: Array
    """(horizon, m, 2n)"""
    cost: float
    iterations: int
    """Accepted steps."""
    status: PlanStatus
    model_stamp: float = 0.0
    """The stamp of the `Model` that it was made with; 0 for the task's own."""


@dataclass(frozen=True, slots=True)
class Model:
    """New numbers for the robot's model, fitted to what was measured up to `stamp`.

    The stamp also names it, so it is not 0, and no other model has it.
    """

    stamp: float
    parameters: dict[str, Array]
    """By their names in `Robot.parameters`. Any that is left out has the task's value."""


@dataclass(frozen=True, slots=True)
class ModelInUse:
    """The model that the estimator has taken, for parts that start after its sender has gone."""

    model: Model


@dataclass(frozen=True, slots=True)
class Episode:
    """The robot runs `steps` of `dt` seconds from `stamp` on, as in others of this `condition`."""

    stamp: float
    condition: int
    steps: int
    dt: float
    samples: int = 0
    """How many of the condition's last episodes its models go by; 0 for the task's number."""
    more: bool = False
    """Whether more episodes of a round follow. The models then wait for its last."""


@dataclass(frozen=True, slots=True)
class LocalModels:
    """For each step of a condition's episodes up to `stamp`, x' ~ N(A·x + B·u + c, S)."""

    stamp: float
    condition: int
    dt: float
    state_matrix: Array
    """A, (steps, 2n, 2n)"""
    effort_matrix: Array
    """B, (steps, 2n, m)"""
    offset: Array
    """c, (steps, 2n)"""
    covariance: Array
    """S, (steps, 2n, 2n)"""
    mean_state: Array
    """(steps, 2n). A continuous joint's angle in x is within half a turn of this."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A law that gives the effort to hold for each `dt` seconds, in a loop of this `period`."""

    stamp: float
    period: float
    dt: float
    frame: str
    """The link that its goals were for."""
    law: Law
    explores: bool
    """Whether its efforts are sampled. Otherwise each is the likeliest."""
    lowest: Array
    highest: Array
    """The range of each input in training."""


@dataclass(frozen=True, slots=True)
class Tryout:
    """Let the policy with this stamp run `steps` towards `goal`. With no steps, end the tryout."""

    stamp: float
    policy_stamp: float
    steps: int
    goal: Array
    """Joint positions."""


@dataclass(frozen=True, slots=True)
class Turn:
    """The policy's claim on the robot, made at `stamp`. It counts from the next estimate on."""

    stamp: float
    seconds: float
    """0 leaves the robot to the planner, and infinity takes it until further notice."""
    policy_stamp: float = 0.0
    obstacle: str = ""
    """Why the policy could not take over now."""


@dataclass(frozen=True, slots=True)
class Command:
    """The whole effort wanted, gravity included, for the estimate with this stamp."""

    stamp: float
    effort: Array


@dataclass(frozen=True, slots=True)
class Applied:
    """The whole effort that acts from `stamp` on, after the guard."""

    stamp: float
    effort: Array


@dataclass(frozen=True, slots=True)
class JointGoal:
    """Positions for some joints; the others keep their goal."""

    names: tuple[str, ...]
    position: Array


@dataclass(frozen=True, slots=True)
class PoseGoal:
    """Where the task's goal frame should be."""

    xyz: Array
    quaternion: Array | None = None
    """(x, y, z, w), or None to leave the orientation free."""
    reference: str = ""
    """The link that the pose is given in; empty for the root link."""


@dataclass(frozen=True, slots=True)
class TrajectoryGoal:
    """Timed positions for some joints, ending at rest. The others keep their goal."""

    names: tuple[str, ...]
    times: Array
    """Seconds from the start, (k,)."""
    positions: Array
    """(k, names)"""
    velocities: Array | None = None
    start: float | None = None
    """A stamp, or None to start at once."""


@dataclass(frozen=True, slots=True)
class Aim:
    """A goal that has been checked and completed, and counts from `stamp` on."""

    stamp: float
    target: Target


@dataclass(frozen=True, slots=True)
class Adjustment:
    """The planner's settings that may change while it runs."""

    controller: ControllerKind
    weights: dict[str, float]
    """For each cost term by name, a factor on the task's weight."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Latch the guard's safe action."""

    reason: str


@dataclass(frozen=True, slots=True)
class Reset:
    """Release the guard's latch."""


@dataclass(frozen=True, slots=True)
class Status:
    """How the episode is going, judged on the simulator's true state."""

    stamp: float
    elapsed: float
    """Seconds since the first command."""
    distance: float
    """Metres from the goal: the frame's, or the worst prismatic joint's."""
    angle: float
    """Radians from the goal: the frame's, or the worst revolute joint's."""
    guard: GuardState
    verdict: Verdict
    """"running" until the task's duration has passed; it does not change after that."""
    reason: str
    """Why the guard tripped or the episode failed; otherwise empty."""


Goal: TypeAlias = JointGoal | PoseGoal | TrajectoryGoal
Request: TypeAlias = Goal | Adjustment | Episode | Tryout | Stop | Reset
Fitted: TypeAlias = Model | ModelInUse | LocalModels | Policy
Message: TypeAlias = (
    Measurement | Estimate | Plan | Fitted | Command | Applied | Aim | Turn | Status | Request
)
