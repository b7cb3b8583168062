"""What goes round the loop while it runs."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from poise.core.arrays import Array
from poise.core.targets import Target

InCharge: TypeAlias = Literal["planner", "policy", "tryout"]
PlanStatus: TypeAlias = Literal["converged", "max_iterations", "stalled", "failed"]
GuardState: TypeAlias = Literal[
    "waiting", "active", "limiting", "tripped", "disarmed", "holding", "shadow"
]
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
    """True while no effort is applied: the robot has not been let go, or its motors are off."""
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
class Command:
    """The whole effort wanted, gravity included, for the estimate with this stamp."""

    stamp: float
    effort: Array
    expected: Array | None = None
    """Where a plan of a moment ago has the joints at this stamp, (n,); None without such a plan."""


@dataclass(frozen=True, slots=True)
class Applied:
    """The whole effort that acts from `stamp` on, after the guard."""

    stamp: float
    effort: Array
    """Empty while a real robot's motors are off: brakes or hands then hold it, or nothing does."""


@dataclass(frozen=True, slots=True)
class Aim:
    """A goal that has been checked and completed, and counts from `stamp` on."""

    stamp: float
    target: Target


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
class Status:
    """How the episode is going, judged on the simulator's true state, or else on estimates."""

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

    @property
    def halted(self) -> bool:
        """Whether the robot obeys no command until someone resets or arms it."""
        return self.guard in ("disarmed", "shadow", "holding", "tripped")
