"""The policy's place in the loop, in that of planner and tracker: estimates in, commands out."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.goals import Goals
from poise.core.component import Component, Health
from poise.core.errors import InputError, located
from poise.core.messages import Aim, Command, Estimate, Message, Policy
from poise.core.targets import Target, TrajectoryTarget
from poise.policies.actor import actor_of
from poise.policies.checks import check_policy
from poise.tasks.task import POLICY_STREAM, Task

# An input is far from its training if it is outside the range seen by this share of that range.
_FAR = 0.25


class Pilot(Component):
    """Asks the policy once in each of its steps, and repeats that effort for every estimate.

    Step 0 lasts while the robot is held. `seeds` draw the policy's noise, if it explores.
    """

    def __init__(self, task: Task, target: Target, seeds: Sequence[int] = (0,)) -> None:
        if task.policy is None:
            raise InputError("There is no policy to run. Give --learned a folder that holds one.")
        self._task, self._period = task, 1 / task.rate
        self._goals = Goals(task.running_problem)
        self._random = np.random.default_rng([*seeds, POLICY_STREAM])
        self._began, self._step = math.inf, -1
        self._effort, self._novelty, self._strangest = np.zeros(task.robot.m), 0.0, ""
        self._take(task.policy)
        self._aim(target)

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Policy):
            self._take(message)
        elif isinstance(message, Aim):
            self._aim(message.target)
        elif isinstance(message, Estimate) and np.isfinite(message.x).all():
            return (self._command(message),)
        return ()

    def health(self) -> Health:
        novelty, self._novelty = self._novelty, 0.0
        warning = f"Far from what the policy was trained on: {self._strangest}"
        return Health({"novelty": novelty}, warning if novelty > _FAR else "")

    def _take(self, policy: Policy) -> None:
        task = self._task
        with located("the policy"):
            check_policy(policy, task.robot, task.frame, self._period)
        self._actor = actor_of(policy.law, task.running_problem.robot, task.frame)
        self._policy = policy
        self._middle = (policy.lowest + policy.highest) / 2
        # An input that never varied is new as soon as it differs by a millimetre or so.
        self._span = np.maximum(policy.highest - policy.lowest, 0.004)

    def _aim(self, target: Target) -> None:
        self._trajectory = target if isinstance(target, TrajectoryTarget) else None
        # From the start, as in training: a redundant arm has many postures for one pose.
        self._goal = self._goals.positions(target, self._task.start)

    def _command(self, estimate: Estimate) -> Command:
        if estimate.held or estimate.stamp < self._began:
            self._began, self._step = estimate.stamp, -1
        step = int((estimate.stamp - self._began + self._period / 2) / self._policy.dt)
        if step != self._step:
            if self._trajectory is not None:
                self._goal = self._trajectory.sample(np.array([estimate.stamp]))[0][0]
            random = self._random if self._policy.explores else None
            self._effort = self._actor.effort(step, estimate.x, self._goal, random)
            self._step = step
            outside = np.abs(self._actor.inputs - self._middle) / self._span - 0.5
            if outside[worst := int(outside.argmax())] > self._novelty:
                self._novelty, self._strangest = float(outside[worst]), self._actor.names[worst]
        return Command(estimate.stamp, self._effort)
