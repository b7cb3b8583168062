"""Trials on a robot that runs by itself, and that only its own planner can move to a start."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from poise.core.messages import Episode, LocalModels, Policy
from poise.learning.attempts import Attempts
from poise.learning.link import Halted, Link, Listener
from poise.learning.trials import Arena, Attempt, Trial
from poise.loop.guard import EASING
from poise.tasks.task import Task

# Seconds for which it waits for the fitter.
_FOR_MODELS = 120.0
_MOST_REPEATS = 5


class Remote(Arena):
    """Repeats a trial that it or the fitter has not heard whole. That costs robot time too."""

    def __init__(self, link: Link, hardware: bool = False) -> None:
        self._link, self.loop = link, Listener(link)
        self._hardware = self._unarmed = hardware
        self.trials: list[Trial] = []
        """Those since this was last emptied."""
        self._announced: dict[int, float] = {}
        self.halt = ""
        """Why learning has stopped, if it has."""

    def serve(self, task: Task) -> None:
        """Take starts and goals from `task`, which is the learner's."""
        self.attempts = Attempts(task, self._link, self.loop, self._hardware)

    def run(self, attempts: Sequence[Attempt], seconds: float) -> list[Trial]:
        if self._unarmed:
            self._await_arming()
        end, trials = self.loop.spent + seconds, dict[int, Trial]()
        samples, wanted = Counter(each.condition for each in attempts), list(range(len(attempts)))
        for _ in range(_MOST_REPEATS):
            announced = self._run(attempts, wanted, trials, samples, end)
            if wanted and wanted[-1] not in trials:
                break
            # The fitter answers in order, and leaves out an episode that it has not heard whole.
            if announced and not self.loop.wait(partial(self._fitted, announced[-1]), _FOR_MODELS):
                raise Halted(f"the fitter sent no models in {_FOR_MODELS:g} s. See its log")
            missing = {condition for condition in announced if not self._fitted(condition)}
            if not (wanted := [i for i in wanted if attempts[i].condition in missing]):
                break
        return list(trials.values())

    def local_models(self, condition: int) -> LocalModels:
        if not self.loop.wait(partial(self._fitted, condition), _FOR_MODELS):
            raise Halted("the fitter has left out a condition's episodes. See its log")
        return self.loop.models[condition]

    def leave(self, policy: Policy) -> bool:
        """Return whether the policy node has taken the result. After a guard trip it still can."""
        self.loop.minds_stops = False
        with suppress(Halted):
            return bool(self.attempts.hand_over(policy))
        return False

    def _await_arming(self) -> None:
        loop, self._unarmed = self.loop, False
        loop.wait(lambda: loop.status and not loop.status.halted)
        loop.wait(lambda: False, EASING)

    def _run(
        self,
        attempts: Sequence[Attempt],
        wanted: list[int],
        trials: dict[int, Trial],
        samples: Counter[int | None],
        end: float,
    ) -> list[int]:
        """Fill in `trials` for the `wanted` attempts that fit; return the conditions announced."""
        loop, announced = self.loop, list[int]()
        for k, i in enumerate(wanted):
            before = loop.spent - (trials[i].seconds if i in trials else 0.0)
            trial, episode = self._whole(attempts[i], end)
            if trial is None:
                break
            trials[i] = replace(trial, seconds=loop.spent - before)
            self.trials.append(trial)
            if episode is not None:
                more = any(attempts[j].condition is not None for j in wanted[k + 1 :])
                more = more and self.attempts.fits(attempts[wanted[k + 1]], end)
                self._link.send(replace(episode, samples=samples[episode.condition], more=more))
                self._announced[episode.condition] = episode.stamp
                announced.append(episode.condition)
        return announced

    def _whole(self, attempt: Attempt, end: float) -> tuple[Trial | None, Episode | None]:
        for _ in range(_MOST_REPEATS):
            if not self.attempts.fits(attempt, end):
                return None, None
            if (result := self.attempts.run(attempt, end))[0] is not None:
                return result
        raise Halted(f"the estimates had gaps in {_MOST_REPEATS} trials in a row")

    def _fitted(self, condition: int) -> bool:
        models = self.loop.models.get(condition)
        return models is not None and models.stamp > self._announced[condition]
