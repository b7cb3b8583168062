"""Plain MPC on peg_insertion: sent straight to the goal, and sent above the hole and then down.

python benchmarks/peg_mpc.py [--seed 0] [--episodes 20] [--set KEY=VALUE]

Neither searches for the hole, so the last line counts the holes that a perfect descent would enter.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse

import numpy as np
from scipy.spatial.transform import Rotation

import poise
from poise.core.messages import Status
from poise.loop.lockstep import Lockstep, run_episode
from poise.loop.wiring import Setup

CLEARANCE = 0.002
# Seconds, and metres above the given goal. Short moves in joint space are nearly straight.
WAY = [
    (0.0, 0.1),
    (1.0, 0.07),
    *zip(np.linspace(1.6, 3, 15), np.linspace(0.065, 0.005, 15), strict=True),
]


def from_above(setup):
    task = setup.task
    given = task.draw_goal(setup.seed)
    quaternion = Rotation.from_matrix(given.rotation).as_quat()
    goals = {
        round(time * task.rate): [poise.PoseGoal(given.xyz + np.array([0, 0, height]), quaternion)]
        for time, height in WAY
    }
    with Lockstep(setup) as loop:
        for period in range(round(2 * task.duration * task.rate)):
            for message in loop.step(goals.get(period, ())):
                if isinstance(message, Status) and message.verdict != "running":
                    return message
    raise RuntimeError("The episode never began.")


def main(seeds, overrides):
    task = poise.load_task("peg_insertion", overrides)
    errors = {seed: task.draw_true_goal(seed).xyz - task.draw_goal(seed).xyz for seed in seeds}
    for label, run in (("straight to the goal", run_episode), ("from above", from_above)):
        results = {seed: run(Setup(task, seed)) for seed in seeds}
        successes = sum(status.verdict == "success" for status in results.values())
        print(f"{label:22} {successes:3} of {len(seeds)}", flush=True)
        for seed, status in results.items():
            if status.reason:
                print(
                    f"    seed {seed}, {1e3 * abs(errors[seed]).max():.1f} mm off: {status.reason}"
                )
    clear = sum(abs(error).max() < CLEARANCE for error in errors.values())
    print(f"{'within the clearance':22} {clear:3} of {len(seeds)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--set", action="append", default=[], help="changes a key of the task")
    arguments = parser.parse_args()
    main(range(arguments.seed, arguments.seed + arguments.episodes), arguments.set)
