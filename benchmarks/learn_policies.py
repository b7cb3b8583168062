"""Success of `local-lqr` and `gps` on starts and goals that they were not trained on.

python benchmarks/learn_policies.py [--seed 0] [--seeds 5] [--only TEXT] [--jobs 2]

Neither has a planner as its teacher, nor any inertial figure.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import poise
from poise.learning.methods import learner_for, rounds
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup

EPISODES = 20
REACH = ["goal.spread=0.1", "simulator.adds_gravity=true", "success.tolerance=0.02"]
CASES = {
    "gps, reach, 70 s": ("gps", "arm_reach", REACH, 70),
    "gps, reach, 125 s": ("gps", "arm_reach", REACH, 125),
    "local-lqr, peg at one hole, 150 s": ("local-lqr", "peg_insertion", ["goal.spread=0"], 150),
    "gps, peg at unseen holes, 600 s": ("gps", "peg_insertion", [], 600),
}


def trial(method, task, overrides, budget, seed):
    """Return the successes, and the seconds of computing that learning took."""
    began, learner = time.process_time(), learner_for(method, task, overrides)
    list(rounds(learner, budget, seed))
    seconds = time.process_time() - began
    with tempfile.TemporaryDirectory() as folder:
        learner.result().write(Path(folder))
        frozen = poise.load_task(task, overrides, folder)
    ends = [run_episode(Setup(frozen, EPISODES * seed + k, "policy")) for k in range(EPISODES)]
    for reason in {end.reason for end in ends} - {""}:
        print(f"  seed {seed}: {reason}", flush=True)
    return sum(end.verdict == "success" for end in ends), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.seeds)
    with ProcessPoolExecutor(options.jobs) as pool:
        for name, case in CASES.items():
            if options.only in name:
                counts, seconds = zip(*pool.map(partial(trial, *case), seeds), strict=True)
                print(
                    f"{name}: median {statistics.median(counts):g} of {EPISODES}, each {counts}, "
                    f"at most {max(seconds):.0f} s of computing",
                    flush=True,
                )


if __name__ == "__main__":
    main()
