"""Which components make up the loop, and which messages each takes and sends.

Both runners read this: the lockstep runner passes messages by direct calls, and ROS 2 runs a
node for each part with a topic for each type of message.
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

from poise.core.component import Component
from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Arm,
    Command,
    ControllerKind,
    Episode,
    Estimate,
    Home,
    JointGoal,
    LocalModels,
    Measurement,
    Model,
    ModelInUse,
    Plan,
    Policy,
    PoseGoal,
    Reset,
    Shove,
    Status,
    Stop,
    TrajectoryGoal,
    Tryout,
    Turn,
)
from poise.core.targets import JointTarget, Target
from poise.loop.commander import Commander
from poise.loop.estimator import Estimator
from poise.loop.motors import beats_of
from poise.loop.pilot import Pilot
from poise.loop.planner import Planner
from poise.loop.rig import Rig
from poise.loop.shadow import Shadow
from poise.loop.tracker import Tracker
from poise.tasks.on_hardware import on_hardware
from poise.tasks.task import Task


@dataclass(frozen=True)
class Setup:
    """Everything that decides an episode. The seed draws its start, its goal and its noise."""

    task: Task
    seed: int = 0
    controller: ControllerKind = "mpc"
    gui: bool = False
    take: int = 0
    """Another take has the same start, goal and simulated robot, and other noise."""
    learning: bool = False
    """Whether a learner uses the loop. It then has a place for a policy, and keeps its model."""
    hardware: bool = False
    """Whether the plant is the task's real robot. `task` then becomes what `on_hardware` gives."""
    shadow: bool = False
    """Whether that robot is only measured."""

    def __post_init__(self) -> None:
        if self.hardware or self.shadow:
            vars(self).update(hardware=True, task=on_hardware(self.task))

    @property
    def beats(self) -> int:
        """How often in a period the plant ticks."""
        return beats_of(self.task) if self.hardware else 1

    @property
    def target(self) -> Target:
        """The first goal. A robot that waits for a learner stays at its start."""
        if self.learning:
            return JointTarget(self.task.resting_start(self.seed))
        return self.task.draw_goal(self.seed)


@dataclass(frozen=True)
class Part:
    """A component's place in the loop."""

    name: str
    build: Callable[[Setup], Component]
    """Returns the component with all its machine code loaded."""
    inputs: tuple[type, ...]
    outputs: tuple[type, ...]
    clocked: bool = False
    """Whether the runner calls `tick` on every beat."""
    background: bool = False
    """Whether the loop goes on without it, so that it gives way to the others."""


def _plant(setup: Setup) -> Component:
    task = setup.task
    if setup.learning:
        task = copy(task)
        # It is not one episode, and so gets no verdict.
        task.derived = replace(task.derived, duration=math.inf)
    if setup.hardware:
        return (Shadow if setup.shadow else Rig)(task, setup.target)
    # Imported here, so that only the plant's process loads PyBullet.
    from poise.loop.simulation import Simulation

    return Simulation(task, setup.seed, setup.gui, setup.take)


def _pilot(setup: Setup) -> Pilot:
    task, in_charge = setup.task, setup.controller == "policy"
    return Pilot(task, setup.target, (setup.seed, setup.take), in_charge=in_charge)


def _fitter(setup: Setup) -> Component:
    # Imported here, so that a loop without it starts no later.
    from poise.loop.fitter import Fitter

    return Fitter(setup.task, corrects=not setup.learning)


PARTS = (
    Part(
        "plant",
        _plant,
        inputs=(Command, Aim, Shove, Stop, Reset, Arm, Home),
        outputs=(Measurement, Applied, Status),
        clocked=True,
    ),
    Part(
        "estimator",
        lambda setup: Estimator(setup.task, setup.controller == "policy"),
        inputs=(Measurement, Applied, Model, Turn, Adjustment),
        outputs=(Estimate, ModelInUse),
    ),
    Part(
        "planner",
        lambda setup: Planner(setup.task, setup.target, setup.controller),
        inputs=(Estimate, Aim, Adjustment, Model, ModelInUse, Turn, Status),
        outputs=(Plan, Adjustment),
    ),
    Part(
        "tracker",
        lambda setup: Tracker(setup.task),
        inputs=(Estimate, Plan, Aim),
        outputs=(Command,),
    ),
    Part(
        "commander",
        lambda setup: Commander(setup.task, setup.target),
        inputs=(Estimate, Status, JointGoal, PoseGoal, TrajectoryGoal),
        outputs=(Aim,),
    ),
)
"""The loop with its model frozen."""
FITTER = Part(
    "fitter",
    _fitter,
    inputs=(Measurement, Applied, Status, ModelInUse, Episode),
    outputs=(Model, LocalModels),
    background=True,
)
ALL_PARTS = (*PARTS, FITTER)
POLICY = Part(
    "policy",
    lambda setup: _pilot(setup).prepare(),
    inputs=(Estimate, Aim, Adjustment, Policy, Tryout),
    outputs=(Command, Turn),
)
KNOWN_PARTS = (*ALL_PARTS, POLICY)


def parts_for(setup: Setup, fitter: bool = False) -> tuple[Part, ...]:
    """Return only what the setup's controller needs, for a loop that stays with it."""
    parts = ALL_PARTS if fitter else PARTS
    if setup.controller != "policy":
        return parts
    others = (part for part in parts if part.name not in ("planner", "tracker"))
    return (*others, replace(POLICY, build=_pilot))


def switchable_parts(setup: Setup, fitter: bool = False) -> tuple[Part, ...]:
    """Return the planner's loop, with the policy's part beside it if there is or will be one."""
    parts = ALL_PARTS if fitter else PARTS
    wanted = setup.task.policy or setup.learning or setup.controller == "policy"
    return (*parts, POLICY) if wanted else parts
