"""Which components make up the loop, and which messages each takes and sends.

Both runners read this: the lockstep runner passes messages by direct calls, and ROS 2 runs a
node for each part with a topic for each type of message.
"""

from collections.abc import Callable
from dataclasses import dataclass

from poise.core.component import Component
from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Command,
    ControllerKind,
    Episode,
    Estimate,
    JointGoal,
    LocalModels,
    Measurement,
    Model,
    ModelInUse,
    Plan,
    Policy,
    PoseGoal,
    Reset,
    Status,
    Stop,
    TrajectoryGoal,
)
from poise.loop.commander import Commander
from poise.loop.estimator import Estimator
from poise.loop.pilot import Pilot
from poise.loop.planner import Planner
from poise.loop.tracker import Tracker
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


@dataclass(frozen=True)
class Part:
    """A component's place in the loop."""

    name: str
    build: Callable[[Setup], Component]
    """Returns the component with all its machine code loaded."""
    inputs: tuple[type, ...]
    outputs: tuple[type, ...]
    clocked: bool = False
    """Whether the runner calls `tick` at the task's rate."""
    background: bool = False
    """Whether the loop goes on without it, so that it gives way to the others."""


def _plant(setup: Setup) -> Component:
    # Imported here, so that only the plant's process loads PyBullet.
    from poise.loop.simulation import Simulation

    return Simulation(setup.task, setup.seed, setup.gui, setup.take)


def _pilot(setup: Setup) -> Component:
    task = setup.task
    return Pilot(task, task.draw_goal(setup.seed), (setup.seed, setup.take))


def _fitter(setup: Setup) -> Component:
    # Imported here, so that a loop without it starts no later.
    from poise.loop.fitter import Fitter

    return Fitter(setup.task)


PARTS = (
    Part(
        "plant",
        _plant,
        inputs=(Command, Aim, Stop, Reset),
        outputs=(Measurement, Applied, Status),
        clocked=True,
    ),
    Part(
        "estimator",
        lambda setup: Estimator(setup.task),
        inputs=(Measurement, Applied, Model),
        outputs=(Estimate, ModelInUse),
    ),
    Part(
        "planner",
        lambda setup: Planner(setup.task, setup.task.draw_goal(setup.seed), setup.controller),
        inputs=(Estimate, Aim, Adjustment, Model, ModelInUse),
        outputs=(Plan,),
    ),
    Part(
        "tracker",
        lambda setup: Tracker(setup.task),
        inputs=(Estimate, Plan),
        outputs=(Command,),
    ),
    Part(
        "commander",
        lambda setup: Commander(setup.task, setup.task.draw_goal(setup.seed)),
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
POLICY = Part("policy", _pilot, inputs=(Estimate, Aim, Policy), outputs=(Command,))


def parts_for(setup: Setup, fitter: bool = False) -> tuple[Part, ...]:
    """Return the loop of the setup's controller."""
    parts = ALL_PARTS if fitter else PARTS
    if setup.controller != "policy":
        return parts
    return (*(part for part in parts if part.name not in ("planner", "tracker")), POLICY)
