"""Seeds that `mpc` and `mpc-no-model` solve: with learning frozen, 9 of 10 fresh episodes succeed.

python benchmarks/learn_models.py [--seed 0] [--only TEXT]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cartpoles import write_cartpole
from seeds import outcomes

KEYS = ("cart", "pole", "length", "force", "rail", "speed", "damping", "rate", "duration")
PROPORTIONS = {
    "a light, long pole": (1.0, 0.1, 1.0, 10, 2.4, 10, 0.1, 20, 6),
    "a heavy pole": (2.0, 3.0, 0.8, 50, 1.2, 5, 0.2, 20, 5),
    "a desk toy": (0.1, 0.05, 0.15, 2, 0.3, 3, 0.01, 50, 4),
}


def cases(folder):
    """Yield a label, a method, a task, its overrides, a budget and a number of seeds."""
    for budget in (3, 6, 12):
        yield "cart-pole", "mpc-no-model", "cartpole_swingup", [], budget, 20
    blind = ["sensors.velocity=false"]
    yield "cart-pole, positions only", "mpc-no-model", "cartpole_swingup", blind, 12, 10
    yield "pendulum", "mpc-no-model", "pendulum_swingup", [], 12, 10
    for i, (label, numbers) in enumerate(PROPORTIONS.items()):
        task = write_cartpole(folder, f"other{i}", **dict(zip(KEYS, numbers, strict=True)))
        yield f"cart-pole with {label}", "mpc-no-model", task, [], 12, 5
    real = ["simulator.urdf=cartpole", "simulator.friction={slider: 0.3, hinge: 0.005}"]
    for mass in (1.0, 0.25):
        numbers = dict(zip(KEYS, (mass, mass, 0.5, 10, 1, 5, 0, 20, 3), strict=True))
        task = write_cartpole(folder, f"wrong{mass}", **numbers)
        yield f"cart-pole, URDF masses ×{2 * mass:g}, no friction", "mpc", task, real, 3, 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        for label, method, task, overrides, budget, count in cases(Path(folder)):
            if options.only in (name := f"{method}, {label}, {budget} s"):
                seeds = range(options.seed, options.seed + count)
                episodes = {seed: range(10 * seed, 10 * seed + 10) for seed in seeds}
                results = outcomes(pool, (method, task, overrides, None, budget), episodes)
                successes, _, seconds, _ = zip(*results, strict=True)
                solved = sum(each >= 9 for each in successes)
                print(f"{name}: {solved} of {count}, at most {max(seconds):.1f} s", flush=True)


if __name__ == "__main__":
    main()
