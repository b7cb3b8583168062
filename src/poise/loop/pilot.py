"""The policy's place in the loop, beside planner and tracker: estimates in, commands out."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.goals import Goals
from poise.core.arrays import Array, checked
from poise.core.component import Component, Health
from poise.core.errors import InputError, located
from poise.core.laws import Schedule
from poise.core.messages import Adjustment, Aim, Command, Estimate, Message, Policy, Tryout, Turn
from poise.core.stamps import to_nanoseconds
from poise.core.targets import Target, TrajectoryTarget
from poise.loop.turns import NO_POLICY
from poise.model.settings import per_joint
from poise.policies.actor import actor_of, load_kernels
from poise.policies.checks import check_policy
from poise.policies.novelty import Novelty
from poise.tasks.draws import POLICY_STREAM
from poise.tasks.task import Task

LONGEST_TRYOUT = 60.0
"""Seconds."""
# A schedule begins within the starts' spread and this share of a unit, and of a typical speed.
_NEAR_START = 0.1


class Pilot(Component):
    """Claims turns, and answers the estimates that fall into them.

    It asks the policy once in each of its steps, and repeats that effort until the next. Step 0
    lasts while the robot is held. `seeds` draw the policy's noise, if it explores.
    """

    def __init__(
        self, task: Task, target: Target, seeds: Sequence[int] = (0,), *, in_charge: bool = True
    ) -> None:
        self._task, self._period, envelope = task, 1 / task.rate, task.derived.envelope
        self._goals = Goals(task.running_problem)
        self._random = np.random.default_rng([*seeds, POLICY_STREAM])
        spread = per_joint(task.settings.start.spread, task.robot.joint_names, 0.0)
        near = _NEAR_START * envelope.unit
        self._near = np.r_[2 * spread + near, near * envelope.frequency + 4 * task.velocity_noise]
        self._x = np.r_[task.start, np.zeros(task.robot.n)]
        self._policy: Policy | None = None
        self._claim = (0.0, math.inf if in_charge else 0.0)
        self._said: Turn | None = None
        self._asked_at, self._effort = (math.nan, 0), np.zeros(task.robot.m)
        self._tryouts_goal, self._tryout_seen, self._controls = task.start, False, False
        if task.policy is not None:
            self._take(task.policy)
        if in_charge:
            self._check_way()
        self._aim(target)

    def prepare(self) -> "Pilot":
        """Load the machine code of every kind of policy, so that a new one compiles nothing."""
        load_kernels(self._task.running_problem.robot, self._task.frame)
        return self

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        commands: list[Message] = []
        if isinstance(message, Policy):
            self._replace(message)
        elif isinstance(message, Aim):
            self._aim(message.target)
        elif isinstance(message, Adjustment):
            self._switch(t, message.controller == "policy")
        elif isinstance(message, Tryout):
            self._try(t, message)
        elif isinstance(message, Estimate) and np.isfinite(message.x).all():
            self._follow(t, message)
            if self._controls and self._policy is not None:
                commands.append(self._command(message, self._policy))
        turn = Turn(*self._claim, self._policy.stamp if self._policy else 0.0, self._obstacle())
        said, self._said = self._said, turn
        return commands if turn == said else [*commands, turn]

    def health(self) -> Health:
        if self._policy is None:
            return Health({"policy": "none"})
        novelty, warning = self._novelty.take()
        state = "in charge" if self._controls else "idle"
        return Health({"policy": state, "novelty": novelty}, warning)

    def _take(self, policy: Policy) -> None:
        task = self._task
        with located("the policy"):
            check_policy(policy, task.robot, task.frame, self._period)
        self._actor = actor_of(policy.law, task.running_problem.robot, task.frame)
        self._policy, self._novelty = policy, Novelty(policy, self._actor.names)

    def _replace(self, policy: Policy) -> None:
        if 0 < self._claim[1] < math.inf:
            raise InputError("A tryout is running. Send the policy once it has ended.")
        if self._claim[1] and isinstance(policy.law, Schedule):
            raise InputError("A schedule must begin at its start. Set the controller to mpc first.")
        self._take(policy)

    def _aim(self, target: Target) -> None:
        self._trajectory = target if isinstance(target, TrajectoryTarget) else None
        # From the start, as in training: a redundant arm has many postures for one pose.
        self._goal = self._goals.positions(target, self._task.start)

    def _obstacle(self) -> str:
        if self._policy is None:
            return NO_POLICY
        if not isinstance(law := self._policy.law, Schedule):
            return ""
        if (np.abs(self._task.robot.difference(self._x, law.xs[0])) <= self._near).all():
            return ""
        names, q = self._task.robot.joint_names, law.xs[0]
        start = " ".join(f"{name}={q[i]:.2f}" for i, name in enumerate(names))
        return f"it is a schedule, and the robot must first be at rest at its start: {start}"

    def _check_way(self) -> None:
        if obstacle := self._obstacle():
            raise InputError(f"The policy cannot take over: {obstacle}")

    def _switch(self, t: float, wanted: bool) -> None:
        if wanted != math.isinf(self._claim[1]):
            if wanted:
                self._check_way()
            self._claim = (t, math.inf if wanted else 0.0)

    def _try(self, t: float, tryout: Tryout) -> None:
        if math.isinf(self._claim[1]):
            raise InputError("The policy is in charge already. Set the controller to mpc first.")
        if not tryout.steps:
            self._claim = (t, 0.0)
            return
        if self._claim[1]:
            raise InputError("Another tryout is running.")
        self._check_way()
        assert self._policy is not None
        if to_nanoseconds(tryout.policy_stamp) != to_nanoseconds(self._policy.stamp):
            raise InputError(f"This node holds the policy with the stamp {self._policy.stamp:.9f}.")
        if not 0 < (seconds := tryout.steps * self._policy.dt) <= LONGEST_TRYOUT + self._policy.dt:
            raise InputError(f"A tryout lasts at most {LONGEST_TRYOUT:g} s, not {seconds:g} s.")
        goal = checked("A tryout's goal", tryout.goal, (self._task.robot.n,))
        self._tryouts_goal = np.clip(goal, self._goals.lower, self._goals.upper)
        self._claim, self._tryout_seen = (t, seconds), False

    def _follow(self, t: float, estimate: Estimate) -> None:
        self._x, self._controls = estimate.x, estimate.in_charge != "planner"
        if self._said is None and not self._controls:
            # It has been restarted, in a loop that had gone over to the planner.
            self._claim = (0.0, 0.0)
        if self._tryout_seen and not self._controls and 0 < self._claim[1] < math.inf:
            self._claim = (t, 0.0)
        self._tryout_seen |= estimate.in_charge == "tryout"

    def _command(self, estimate: Estimate, policy: Policy) -> Command:
        step = int((estimate.stamp - estimate.turn_began + self._period / 2) / policy.dt)
        if (estimate.turn_began, step) != self._asked_at:
            random = self._random if policy.explores else None
            self._effort = self._actor.effort(step, estimate.x, self._goal_for(estimate), random)
            self._asked_at = (estimate.turn_began, step)
            # A tryout is meant to go where the policy has not been.
            if estimate.in_charge == "policy":
                self._novelty.add(self._actor.inputs)
        return Command(estimate.stamp, self._effort)

    def _goal_for(self, estimate: Estimate) -> Array:
        if estimate.in_charge == "tryout":
            return self._tryouts_goal
        if self._trajectory is None:
            return self._goal
        return np.asarray(self._trajectory.sample(np.array([estimate.stamp]))[0][0])
