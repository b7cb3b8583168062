"""The keys of a task file. A key that is None takes a default derived from the model."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from poise.control.problem import Limit
from poise.core.settings import NonNegative, Positive, SensorSettings, Settings, Triple
from poise.estimation.observer import FilterKind
from poise.hardware.settings import HardwareSettings, SafeAction
from poise.model.integrators import Integrator
from poise.model.settings import PerJoint, RobotSettings
from poise.model.target import FURTHEST
from poise.plants.settings import SimulatorSettings
from poise.policies.checks import MOST_LAYERS, MOST_WIDTH
from poise.tasks.emulator import EmulatorSettings

Metres = Annotated[float, Field(ge=-FURTHEST, le=FURTHEST)]
Width = Annotated[int, Field(ge=1, le=MOST_WIDTH)]

MAX_HORIZON = 5000
MAX_RATE = 10_000.0
MAX_DURATION = 86_400.0


class StartSettings(Settings):
    position: dict[str, float] = Field(default_factory=dict)
    spread: PerJoint = 0.0
    """Each episode starts uniformly within this of `position`."""


class GoalSettings(Settings):
    position: Annotated[dict[str, float], Field(min_length=1)] | None = None
    frame: str | None = None
    xyz: tuple[Metres, Metres, Metres] | None = None
    rpy: Triple | None = None
    spread: PerJoint | tuple[NonNegative, NonNegative, NonNegative] = 0.0
    error: Annotated[float, Field(ge=0, le=FURTHEST)] = 0.0
    """A frame's true goal is up to this far, horizontally, from the one that controllers get."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "GoalSettings":
        posed = self.xyz is not None or self.rpy is not None
        if self.position is not None and posed:
            raise ValueError("give either position, or frame and xyz, not both.")
        if self.position is None and (self.frame is None or self.xyz is None):
            raise ValueError("give either position (joint: value), or frame and xyz.")
        if posed and isinstance(self.spread, dict):
            raise ValueError("the spread of a frame's goal is one number or three, in metres.")
        if not posed and isinstance(self.spread, tuple):
            raise ValueError("the spread of a joint goal is one number, or joint: number.")
        if not posed and self.error:
            raise ValueError("only a frame's goal has an error. Give frame and xyz, or drop it.")
        return self


class SuccessSettings(Settings):
    tolerance: Positive | dict[str, Positive] | None = None
    """For each joint of a joint goal, or in metres for a frame goal."""
    angle_tolerance: Positive | None = None
    """In radians, for a frame goal with an orientation."""
    hold: Annotated[float, Field(ge=0, le=MAX_DURATION)] = 1.0


class PlannerSettings(Settings):
    horizon: Annotated[int, Field(ge=1, le=MAX_HORIZON)] | None = None
    dt: Annotated[float, Field(ge=1e-5, le=10)] | None = None
    integrator: Integrator = "midpoint"
    limits: tuple[Limit, ...] = ("effort", "position", "velocity")
    iterations: Annotated[int, Field(ge=1, le=1000)] | None = None
    """The most iLQR steps for one plan while the robot runs."""
    lifetime: Positive | None = None
    """Seconds for which a plan is followed if no newer one comes."""


class EstimatorSettings(Settings):
    filter: FilterKind = "extended"
    disturbance: bool = True


class GuardSettings(Settings):
    timeout: Positive | None = None
    """The age, in seconds, at which a command or a measurement is stale."""
    ramp: Positive | None = None
    """The least time in which an effort may go from zero to its limit."""
    safe_action: SafeAction | None = None
    cap: Annotated[float, Field(ge=0.01, le=1)] | None = None
    """The share of each effort limit that may be used beyond support against gravity."""
    tracking_error: Positive | dict[str, Positive] | None = None
    """How far, in rad or m, a joint may be from where the plan of a moment ago has it."""


class ApproachSettings(Settings):
    """How the goal's frame should arrive. Vectors are along the root link's axes."""

    direction: Triple
    """The distance across it is closed first."""
    beyond: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Metres past the goal to aim for, so that the frame ends pressing on what stops it."""

    @model_validator(mode="after")
    def _has_a_direction(self) -> "ApproachSettings":
        if not any(self.direction):
            raise ValueError("direction must not be zero. Straight down is [0, 0, -1].")
        return self


class LearningSettings(Settings):
    """How policies are learned."""

    dt: Annotated[float, Field(ge=1e-4, le=10)] | None = None
    """Seconds for which a policy holds each effort."""
    duration: Annotated[float, Field(gt=0, le=60)] | None = None
    """Of one trial."""
    samples: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Trials from one start and goal in a round."""
    conditions: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Starts and goals in a round."""
    hidden: Annotated[tuple[Width, ...], Field(max_length=MOST_LAYERS)] | None = None
    """A network's layers. By default two of 64, and none for `reinforce` and `pegasus`."""
    prior_worth: Annotated[float, Field(ge=1, le=1000)] = 1.0
    """How many samples the prior of each step's model is worth."""
    approach: ApproachSettings | None = None


class StateTerm(Settings):
    term: Literal["state"]
    weight: NonNegative
    target: Literal["goal", "start", "reference"] = "goal"
    position: PerJoint = 1.0
    velocity: PerJoint = 1.0
    """Factors on the weight."""


class EffortTerm(Settings):
    term: Literal["effort"]
    weight: NonNegative
    target: Literal["zero", "reference"] = "zero"


class FramePositionTerm(Settings):
    term: Literal["frame_position"]
    weight: NonNegative
    axes: tuple[NonNegative, NonNegative, NonNegative] = (1.0, 1.0, 1.0)
    """Factors on the weight, along the root link's axes."""


class FrameOrientationTerm(Settings):
    term: Literal["frame_orientation"]
    weight: NonNegative


class LimitsTerm(Settings):
    term: Literal["limits"]
    weight: NonNegative


class PythonTerm(Settings):
    term: Literal["python"]
    weight: NonNegative
    function: str
    """"file.py:name", with the file's path from the task's folder."""


TermSettings = Annotated[
    StateTerm | EffortTerm | FramePositionTerm | FrameOrientationTerm | LimitsTerm | PythonTerm,
    Field(discriminator="term"),
]


class TaskSettings(Settings):
    robot: RobotSettings
    goal: GoalSettings
    start: StartSettings = Field(default_factory=StartSettings)
    success: SuccessSettings = Field(default_factory=SuccessSettings)
    rate: Annotated[float, Field(ge=0.1, le=MAX_RATE)] | None = None
    duration: Annotated[float, Field(gt=0, le=MAX_DURATION)] | None = None
    sensors: SensorSettings = Field(default_factory=SensorSettings)
    simulator: SimulatorSettings = Field(default_factory=SimulatorSettings)
    planner: PlannerSettings = Field(default_factory=PlannerSettings)
    estimator: EstimatorSettings = Field(default_factory=EstimatorSettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    learning: LearningSettings = Field(default_factory=LearningSettings)
    cost: Annotated[tuple[TermSettings, ...], Field(min_length=1, max_length=100)] | None = None
    hardware: HardwareSettings | None = None
    emulator: EmulatorSettings | None = None
