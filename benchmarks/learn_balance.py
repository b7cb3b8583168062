"""Direct policy search on `cartpole_balance`: successes in 100 fresh episodes, for five seeds.

python benchmarks/learn_balance.py [--seed 0] [--seeds 5] [--only TEXT] [--jobs 1] [--budget S]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import poise
from poise.learning.checkpoint import Checkpoint, advanced
from poise.learning.learner import Options
from poise.learning.methods import learner_for
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.tasks.learned import FILE

TASK, EPISODES = "cartpole_balance", 100
CASES = (
    ("pegasus", "gaussian", 0),
    ("reinforce", "gaussian", 1200),
    ("reinforce", "logistic", 1200),
    ("reinforce", "softmax", 1200),
)


def trial(method, policy, budget, seed):
    """Return the successes, and the seconds of robot time and of computing that learning took."""
    began, run = time.process_time(), Checkpoint({}, seed, budget)
    learner = learner_for(method, TASK, (), Options(policy=policy))
    while following := advanced(learner, run):
        run = following
    seconds = time.process_time() - began
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / FILE).write_bytes(run.result)
        task = poise.load_task(TASK, learned=folder)
    verdicts = [run_episode(Setup(task, k, "policy")).verdict for k in range(EPISODES)]
    return verdicts.count("success"), run.robot_seconds, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--budget", type=float)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.seeds)
    with ProcessPoolExecutor(options.jobs) as pool:
        for method, policy, budget in CASES:
            if options.only in (name := f"{method}, {policy}"):
                results = pool.map(partial(trial, method, policy, options.budget or budget), seeds)
                successes, robot, computing = zip(*results, strict=True)
                print(
                    f"{name}: {median(successes):g} of {EPISODES} {successes}, after "
                    f"{median(robot):.0f} s of robot time and {median(computing):.1f} s of CPU",
                    flush=True,
                )


if __name__ == "__main__":
    main()
