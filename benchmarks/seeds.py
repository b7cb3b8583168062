"""What the benchmarks of learning share: a run of one seed, and fresh episodes with its result."""

import tempfile
import time
from concurrent.futures import as_completed
from pathlib import Path
from typing import NamedTuple

import poise
from poise.learning.checkpoint import Checkpoint, advanced
from poise.learning.methods import learner_for
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.tasks.learned import FILE


class Outcome(NamedTuple):
    successes: int
    robot_seconds: float
    computing_seconds: float
    reasons: set[str]
    """Why episodes failed."""


def outcome(method, task, overrides, options, budget, seed, episodes):
    """Learn as `poise learn` does, and try the result on the seeds in `episodes`."""
    began, run = time.process_time(), Checkpoint({}, seed, budget)
    learner = learner_for(method, task, overrides, options)
    while following := advanced(learner, run):
        run = following
    seconds = time.process_time() - began
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / FILE).write_bytes(run.result)
        frozen = poise.load_task(task, overrides, folder)
    ends = [run_episode(Setup(frozen, k, frozen.controller)) for k in episodes]
    failed = [end.reason for end in ends if end.verdict != "success"]
    return Outcome(len(ends) - len(failed), run.robot_seconds, seconds, set(failed))


def outcomes(pool, case, episodes):
    """Return the outcome of each seed that is a key of `episodes`, and print each as it ends."""
    seeds = {pool.submit(outcome, *case, *each): each[0] for each in episodes.items()}
    for future in as_completed(seeds):
        seed, (successes, _, seconds, reasons) = seeds[future], future.result()
        count, example = len(episodes[seed]), min(reasons, default="")
        print(f"  seed {seed}: {successes} of {count} in {seconds:.1f} s. {example}", flush=True)
    return [future.result() for future in seeds]
