"""A learner on a `Remote` robot, where a round may be cut short and its time is spent even so."""

from dataclasses import replace

import numpy as np

from poise.core.errors import InputError
from poise.learning.learner import Learner, Round
from poise.learning.link import Halted
from poise.learning.remote import Remote
from poise.learning.search import PolicySearch
from poise.learning.state import from_bytes, to_bytes
from poise.tasks.learned import Learned


class Attended(Learner):
    """A halted or interrupted round is the last. It teaches nothing, and its time counts."""

    kept = ("learner",)

    def __init__(self, learner: Learner, arena: Remote) -> None:
        assert isinstance(learner, PolicySearch)
        self.learner, self._arena = learner, arena
        arena.serve(learner.task)

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        arena = self._arena
        if arena.halt:
            return None
        state, before, done = to_bytes(self.learner.state()), arena.loop.spent, None
        arena.trials.clear()
        try:
            done = self.learner.advance(seconds, random)
        except (Halted, KeyboardInterrupt) as cause:
            arena.halt = str(cause) or "it was interrupted"
            self.learner.restore(from_bytes(state))
            if not arena.loop.spent:
                raise InputError(f"Learning could not begin, as {arena.halt}.") from None
        spent = min(arena.loop.spent - before, seconds)
        if done is not None:
            return replace(done, seconds=spent)
        if not spent and not arena.halt:
            return None
        gaps = [(trial.distance, trial.angle) for trial in arena.trials] or [arena.attempts.gap()]
        note = f"stopped, as {arena.halt}" if arena.halt else "the budget ended it"
        distance, angle = np.mean(gaps, axis=0).tolist()
        return Round(spent, len(arena.trials), distance, angle, note)

    def result(self) -> Learned | None:
        return self.learner.result()
