"""Trials on a robot that runs by itself, and that only its own planner can move to a start."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from poise.control.goals import Goals
from poise.core.arrays import Array
from poise.core.messages import Episode, Estimate, LocalModels, Message, Policy, Tryout
from poise.core.stamps import to_nanoseconds, to_seconds
from poise.learning.homing import Homing
from poise.learning.link import Halted, Link, Listener
from poise.learning.trials import Arena, Attempt, Sampler, Trial, has_fallen
from poise.loop.criterion import Criterion
from poise.loop.episodes import LONGEST_GAP
from poise.tasks.task import Task

# Seconds for which it waits: for a tryout to begin, for the policy node, and for the fitter.
_TO_BEGIN, _FOR_POLICY, _FOR_MODELS = 2.0, 10.0, 120.0
_MOST_REPEATS = 5


class Remote(Arena):
    """An attempt's time runs from rest to rest: the way to its start, the trial, and the way back.

    It begins only if the longest that all three may take fits into the seconds left.
    """

    def __init__(self, link: Link) -> None:
        self._link, self.loop = link, Listener(link)
        self.trials: list[Trial] = []
        """Those since this was last emptied."""
        self._sent: tuple[Policy | None, float] = None, 0.0
        self._announced: dict[int, float] = {}
        self._aimed_at: Array = np.zeros(0)
        self.halt = ""
        """Why learning has stopped, if it has."""

    def serve(self, task: Task) -> None:
        """Take starts and goals from `task`, which is the learner's."""
        self._task, self._period, self._homing = task, 1 / task.rate, Homing(task)
        self._goals = Goals(task.running_problem)
        self._criterion = Criterion(task, lambda q: task.robot.frame_pose(q, task.frame))

    def run(self, attempts: Sequence[Attempt], seconds: float) -> list[Trial]:
        loop, trials = self.loop, list[Trial]()
        end, samples = loop.spent + seconds, Counter(attempt.condition for attempt in attempts)
        for i, attempt in enumerate(attempts):
            before, later = loop.spent, attempts[i + 1 :]
            for _ in range(_MOST_REPEATS):
                if loop.spent + self._longest(attempt) > end:
                    return trials
                trial, episode = self._attempt(attempt, end)
                if trial is not None:
                    break
            else:
                raise Halted(f"the estimates had gaps in {_MOST_REPEATS} trials in a row")
            trials.append(replace(trial, seconds=loop.spent - before))
            self.trials.append(trials[-1])
            if episode is not None:
                more = any(each.condition is not None for each in later)
                more = more and loop.spent + self._longest(later[0]) <= end
                self._link.send(replace(episode, samples=samples[episode.condition], more=more))
                self._announced[episode.condition] = episode.stamp
        return trials

    def local_models(self, condition: int) -> LocalModels:
        models, since = self.loop.models, self._announced[condition]
        if not self.loop.wait(
            lambda: condition in models and models[condition].stamp > since, _FOR_MODELS
        ):
            raise Halted(f"the fitter sent no models in {_FOR_MODELS:g} s. See its log")
        return models[condition]

    def gap(self) -> tuple[float, float]:
        """Return how far the robot was last from the task's goal, in metres and radians."""
        q = self.loop.newest.x[: self._task.robot.n] if self.loop.newest else self._task.start
        return self._criterion.gap(self._task.target, q)[:2]

    def leave(self, policy: Policy) -> bool:
        """Return whether the policy node has taken the result. After a guard trip it still can."""
        self.loop.minds_trips = False
        with suppress(Halted):
            return bool(self._hand_over(policy))
        return False

    def _hand_over(self, policy: Policy) -> float:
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

    def _start(self, attempt: Attempt) -> Array:
        return self._homing.place(self._task.resting_start(attempt.seed))

    def _longest(self, attempt: Attempt) -> float:
        homing, x, start = self._homing, self.loop.estimate.x, self._start(attempt)
        seconds = attempt.steps * attempt.policy.dt
        there = homing.way_to(x, start)[1] if homing.retraces else 0.0
        return there + _TO_BEGIN + seconds + homing.longest_return(seconds)

    def _attempt(self, attempt: Attempt, end: float) -> tuple[Trial | None, Episode | None]:
        """Return no trial if it has gaps, and an episode if the fitter should have it."""
        loop, homing, start = self.loop, self._homing, self._start(attempt)
        goal = self._goals.positions(self._task.draw_goal(attempt.seed), self._task.start)
        loop.catch_up()
        loop.wait(lambda: not loop.estimate.held)
        if loop.estimate.in_charge == "policy":
            raise Halted("a policy is in charge. Set the planner's controller to mpc")
        stamp, seconds = self._hand_over(attempt.policy), attempt.steps * attempt.policy.dt
        way, allowed = homing.way_to(loop.estimate.x, start)
        loop.limit = min(loop.spent + allowed, end)
        try:
            if not homing.rests_at(loop.estimate.x, start) or not (
                homing.retraces or np.array_equal(start, self._aimed_at)
            ):
                self._link.send(way)
                self._aimed_at = start
            loop.wait(lambda: homing.rests_at(loop.estimate.x, start))
            # The way there has used time that may have been meant for the rest.
            loop.limit = loop.spent + _TO_BEGIN + seconds + homing.longest_return(seconds)
            if loop.limit > end:
                return None, None
            path: list[Estimate] = []
            result = self._trial(attempt, Tryout(loop.estimate.stamp, stamp, 0, goal), path)
            self._go_back(path, start)
            return result
        finally:
            loop.limit, loop.watch = None, lambda _: None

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
        loop, homing, arrival = self.loop, self._homing, 0.0
        if homing.retraces:
            loop.wait(lambda: homing.is_slow(loop.estimate.x))
            loop.catch_up()
            stamps, xs = (np.array([getattr(e, name) for e in path]) for name in ("stamp", "x"))
            self._link.send(way := homing.way_back(stamps, xs[:, : len(start)], start))
            arrival = loop.estimate.stamp + way.times[-1]
        loop.wait(lambda: loop.estimate.stamp > arrival and homing.rests_at(loop.estimate.x, start))
