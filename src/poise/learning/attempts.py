"""One attempt on a robot that runs by itself: to the start, a tryout, and back."""

from dataclasses import replace

import numpy as np

from poise.control.goals import Goals
from poise.core.arrays import Array
from poise.core.messages import Episode, Estimate, Message, Policy, TrajectoryGoal, Tryout
from poise.core.stamps import to_nanoseconds, to_seconds
from poise.learning.homing import Homing
from poise.learning.link import Halted, Link, Listener
from poise.learning.trials import Attempt, Sampler, Trial, has_fallen
from poise.loop.criterion import Criterion
from poise.loop.episodes import LONGEST_GAP
from poise.tasks.task import Task

# Seconds for which it waits: for a tryout to begin, and for the policy node to take a policy.
_TO_BEGIN, _FOR_POLICY = 2.0, 10.0


class Attempts:
    """An attempt's time runs from rest to rest, and counts in the loop's `spent`."""

    def __init__(self, task: Task, link: Link, loop: Listener, hardware: bool = False) -> None:
        self._task, self._period, self._link, self.loop = task, 1 / task.rate, link, loop
        self._homing, self._goals = Homing(task), Goals(task.running_problem)
        self._criterion = Criterion(task, lambda q: task.robot.frame_pose(q, task.frame))
        self._sent: tuple[Policy | None, float] = None, 0.0
        self._aimed_at: Array = np.zeros(0)
        self._hardware = hardware

    def gap(self) -> tuple[float, float]:
        """Return how far the robot was last from the task's goal, in metres and radians."""
        q = self.loop.newest.x[: self._task.robot.n] if self.loop.newest else self._task.start
        return self._criterion.gap(self._task.target, q)[:2]

    def hand_over(self, policy: Policy) -> float:
        """Return the stamp under which the policy node has taken `policy`."""
        loop, (sent, stamp) = self.loop, self._sent
        if policy is not sent:
            loop.catch_up()
            loop.wait(lambda: loop.turn and not loop.turn.seconds, _FOR_POLICY)
            stamp = to_seconds(to_nanoseconds(max(loop.estimate.stamp, stamp + self._period)))
            self._link.send(replace(policy, stamp=stamp))
            if not loop.wait(lambda: loop.turn and loop.turn.policy_stamp == stamp, _FOR_POLICY):
                raise Halted("the policy node did not take the policy. See its log")
            self._sent = policy, stamp
        return stamp

    def fits(self, attempt: Attempt, end: float) -> bool:
        """Return whether the loop's `spent` stays within `end`, however long the attempt takes."""
        homing, x, start = self._homing, self.loop.estimate.x, self._start(attempt)
        there = homing.way_to(x, start)[1] if homing.retraces else 0.0
        return self.loop.spent + there + self._longest(attempt) <= end

    def run(self, attempt: Attempt, end: float) -> tuple[Trial | None, Episode | None]:
        """Return no trial if it has gaps, and an episode if the fitter should have it."""
        loop, homing, start = self.loop, self._homing, self._start(attempt)
        goal = self._goals.positions(self._task.draw_goal(attempt.seed), self._task.start)
        loop.catch_up()
        loop.wait(lambda: not loop.estimate.held)
        if loop.estimate.in_charge == "policy":
            raise Halted("a policy is in charge. Set the planner's controller to mpc")
        stamp = self.hand_over(attempt.policy)
        way, allowed = homing.way_to(loop.estimate.x, start)
        loop.limit = min(loop.spent + allowed, end)
        try:
            if not homing.rests_at(loop.estimate.x, start) or not (
                homing.retraces or np.array_equal(start, self._aimed_at)
            ):
                self._link.send(way)
                self._aimed_at = start
                self._await_rest(start, way.times[-1] if isinstance(way, TrajectoryGoal) else 0.0)
            # The way there has used time that may have been meant for the rest.
            loop.limit = loop.spent + self._longest(attempt)
            if loop.limit > end:
                return None, None
            path: list[Estimate] = []
            result = self._trial(attempt, Tryout(loop.estimate.stamp, stamp, 0, goal), path)
            self._go_back(path, start)
            return result
        finally:
            loop.limit, loop.watch = None, lambda _: None

    def _start(self, attempt: Attempt) -> Array:
        return self._homing.place(self._task.resting_start(attempt.seed))

    def _longest(self, attempt: Attempt) -> float:
        seconds = attempt.steps * attempt.policy.dt
        return _TO_BEGIN + seconds + self._homing.longest_return(seconds)

    def _trial(
        self, attempt: Attempt, tryout: Tryout, path: list[Estimate]
    ) -> tuple[Trial | None, Episode | None]:
        loop, robot, dt = self.loop, self._task.robot, attempt.policy.dt
        sampler, steps = Sampler(dt, self._period), attempt.steps

        def watch(message: Message) -> None:
            sampler.add(message)
            if isinstance(message, Estimate) and (path or message.in_charge == "tryout"):
                path.append(message)

        loop.watch = watch
        self._link.send(replace(tryout, steps=steps))
        if not loop.wait(lambda: path, _TO_BEGIN):
            why = loop.turn.obstacle if loop.turn else ""
            raise Halted(f"the policy did not take over: {why or 'see the log of its node'}")
        began = path[0].turn_began
        for step in range(1, steps + 1):
            due = began + step * dt - self._period / 2
            loop.wait(lambda: False, due - loop.estimate.stamp)
            ends = np.array([path[0].x, path[-1].x])
            if attempt.leash is not None and has_fallen(robot, ends, tryout.goal, attempt.leash)[1]:
                self._link.send(tryout)
                break
        stamps = [began, *(each.stamp for each in path)]
        whole = np.diff(stamps).max() <= (LONGEST_GAP - 1) * self._period
        whole = whole and all(each.in_charge == "tryout" for each in path[:-1])
        loop.wait(lambda: loop.estimate.in_charge != "tryout")
        # Commands come by another topic than the estimates that they answer.
        loop.wait(lambda: False, 1.5 * self._period)
        xs, us = sampler.steps(began, step)
        if not whole or len(us) < step:
            return None, None
        gap = self._criterion.gap(self._task.draw_goal(attempt.seed), xs[-1, : robot.n])
        trial = Trial(xs, us, tryout.goal, 0.0, "", gap.distance, gap.angle)
        if attempt.condition is None or step < steps:
            return trial, None
        return trial, Episode(began, attempt.condition, steps, dt)

    def _go_back(self, path: list[Estimate], start: Array) -> None:
        loop, homing = self.loop, self._homing
        if homing.retraces:
            loop.wait(lambda: homing.is_slow(loop.estimate.x))
            loop.catch_up()
            stamps, xs = (np.array([getattr(e, name) for e in path]) for name in ("stamp", "x"))
            self._link.send(way := homing.way_back(stamps, xs[:, : len(start)], start))
            loop.wait(lambda: False, way.times[-1])
        self._await_rest(start)

    def _await_rest(self, start: Array, on_the_way: float = 0.0) -> None:
        due = self.loop.estimate.stamp + on_the_way

        def rests() -> bool:
            if self._hardware:
                self._homing.make_allowance(self.loop.estimate.stamp - due)
            return self._homing.rests_at(self.loop.estimate.x, start)

        while self.loop.wait(rests) and self.loop.wait(lambda: not rests(), self._homing.dwell):
            pass
