"""Whole runs of a method, stored after each round: one in this process, or one for each seed."""

from collections.abc import Generator, Sequence
from pathlib import Path

from poise.core.errors import InputError
from poise.learning.checkpoint import Checkpoint, advanced
from poise.learning.course import Course, advanced_by
from poise.learning.folder import RunFolder
from poise.learning.learner import Options
from poise.learning.methods import learner_for
from poise.learning.workers import Workers


class Runs:
    def __init__(
        self,
        method: str,
        source: str | Path,
        overrides: Sequence[str],
        options: Options,
        budget: float,
        seeds: Sequence[int],
        folder: RunFolder,
    ) -> None:
        """Checks all input. Nothing moves, and nothing is written, before `advance`."""
        self._learner = learner_for(method, source, overrides, options)
        self._course, self._folder = Course.of(method, source, overrides, options), folder
        identity = self._course.identity()
        starts = folder.starts([Checkpoint(identity, seed, budget) for seed in seeds])
        self.latest = {run.seed: run for run in starts}

    def advance(self, workers: Workers | None = None) -> Generator[Checkpoint, None, None]:
        """Yield a run after each of its rounds. Several seeds need `workers`, a round at a time.

        Only this process writes, so workers need not see the folder, and none outlives a kill.
        """
        going = list(self.latest.values())
        with self._folder.opened(going):
            while going:
                if workers is None:
                    (only,) = going
                    results = [advanced(self._learner, only)]
                else:
                    results = workers.map(advanced_by, self._course, going)
                going = [run for run in results if run is not None]
                for run in going:
                    self._folder.store(run)
                    self.latest[run.seed] = run
                    yield run
            runs = list(self.latest.values())
            if not any(run.rounds for run in runs):
                least, method = self._learner.least_seconds(), self._course.method
                raise InputError(
                    f"--budget: {runs[0].budget:g} s is too short for one round of {method}. "
                    + (f"Give at least {least:g}." if least else "Give more.")
                )
            self._folder.draw(runs)
