"""Direct policy search on `cartpole_balance`: successes in 100 fresh episodes, for five seeds.

python benchmarks/learn_balance.py [--seed 0] [--seeds 5] [--only TEXT] [--jobs 1] [--budget S]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from seeds import outcomes

from poise.learning.learner import Options

TASK, EPISODES = "cartpole_balance", 100
CASES = (
    ("pegasus", "gaussian", 0),
    ("reinforce", "gaussian", 1200),
    ("reinforce", "logistic", 1200),
    ("reinforce", "softmax", 1200),
)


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
                case = method, TASK, (), Options(policy=policy), options.budget or budget
                results = outcomes(pool, case, dict.fromkeys(seeds, range(EPISODES)))
                successes, robot, computing, _ = zip(*results, strict=True)
                print(
                    f"{name}: {median(successes):g} of {EPISODES} {successes}, after "
                    f"{median(robot):.0f} s of robot time and {median(computing):.1f} s of CPU",
                    flush=True,
                )


if __name__ == "__main__":
    main()
