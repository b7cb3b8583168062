"""Success of `local-lqr` and `gps` on starts and goals that they were not trained on.

python benchmarks/learn_policies.py [--seed 0] [--seeds 5] [--only TEXT] [--jobs 2]

Neither has a planner as its teacher, nor any inertial figure.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor

from seeds import outcomes

EPISODES = 20
REACH = ["goal.spread=0.1", "simulator.adds_gravity=true", "success.tolerance=0.02"]
CASES = {
    "gps, reach, 70 s": ("gps", "arm_reach", REACH, 70),
    "gps, reach, 125 s": ("gps", "arm_reach", REACH, 125),
    "local-lqr, peg at one hole, 150 s": ("local-lqr", "peg_insertion", ["goal.spread=0"], 150),
    "gps, peg at unseen holes, 600 s": ("gps", "peg_insertion", [], 600),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.seeds)
    episodes = {seed: range(EPISODES * seed, EPISODES * (seed + 1)) for seed in seeds}
    with ProcessPoolExecutor(options.jobs) as pool:
        for name, (method, task, overrides, budget) in CASES.items():
            if options.only in name:
                results = outcomes(pool, (method, task, overrides, None, budget), episodes)
                counts, _, seconds, _ = zip(*results, strict=True)
                print(
                    f"{name}: median {statistics.median(counts):g} of {EPISODES}, each {counts}, "
                    f"at most {max(seconds):.0f} s of computing",
                    flush=True,
                )


if __name__ == "__main__":
    main()
