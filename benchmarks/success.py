"""Success rates in lockstep against PyBullet, with nothing tuned.

python benchmarks/success.py [--seed 0] [--only TEXT]

The third-party cart-pole needs POISE_TEST_DATA, the folder with tasks/ and data/.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import itertools
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from cartpoles import write_scaled_cartpole
from robots import example_urdf

import poise
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup

HARD = ["sensors.velocity=false", "sensors.delay=0.05", "simulator.mass_error=0.1"]
ARMS = {
    "UR5": (
        "ur_description/urdf/ur5_robot.urdf",
        "tool0",
        "shoulder_lift_joint: -1.2, elbow_joint: 1.4",
    ),
    "UR3": (
        "ur_description/urdf/ur3_robot.urdf",
        "tool0",
        "shoulder_lift_joint: -1.2, elbow_joint: 1.4",
    ),
    "Panda": ("panda_description/urdf/panda.urdf", "panda_hand_tcp", "panda_joint6: 1.5"),
}


def cases(folder):
    """Yield a label, a task, its overrides and a number of episodes."""
    yield "cartpole_swingup", "cartpole_swingup", [], 100
    yield (
        "cartpole_swingup, positions only, masses ±10%, 50 ms delay",
        "cartpole_swingup",
        HARD,
        100,
    )
    yield "cartpole_balance", "cartpole_balance", [], 100
    yield "pendulum_swingup", "pendulum_swingup", [], 100
    arms = {"arm_reach": "arm_reach"}
    for name, (urdf, frame, start) in ARMS.items():
        arms[name] = folder / f"{name}.yaml"
        arms[name].write_text(
            f"robot: {{urdf: '{example_urdf(urdf)}'}}\nstart: {{position: {{{start}}}}}\n"
            f"goal: {{frame: {frame}, xyz: [0, 0, 0]}}\n"
        )
    if data := os.environ.get("POISE_TEST_DATA"):
        arms["UR5"] = Path(data, "tasks", "ur5_reach.yaml")
        yield "ros2_control cart-pole", Path(data, "tasks", "ros2_control_cartpole.yaml"), [], 20
    for (name, task), payload in itertools.product(arms.items(), (0, 1)):
        yield f"{name}, random goals, {payload} kg", task, [f"simulator.payload={payload}"], 20
    for mass, length in itertools.product((0.1, 1, 10), (0.4, 1, 2, 4)):
        task = write_scaled_cartpole(folder, mass, length)
        yield f"cart-pole, mass x{mass:g}, length x{length:g}", task, [], 20


def episode(source, overrides, seed):
    """Run one episode. An arm's goal is where a pose from anywhere in its range puts its tool."""
    task = poise.load_task(source, overrides)
    if task.settings.goal.xyz is not None:
        robot = task.robot
        low, high = np.maximum(robot.lower, -np.pi), np.minimum(robot.upper, np.pi)
        xyz = robot.frame_pose(np.random.default_rng(seed).uniform(low, high), task.frame)[:3, 3]
        task = poise.load_task(source, [*overrides, f"goal.xyz={xyz.tolist()}"])
    return run_episode(Setup(task, seed))


def main(first_seed, only):
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        for label, source, overrides, count in cases(Path(folder)):
            if only not in label:
                continue
            seeds = range(first_seed, first_seed + count)
            results = list(pool.map(episode, [source] * count, [overrides] * count, seeds))
            successes = sum(status.verdict == "success" for status in results)
            worst = 1000 * max(status.distance for status in results)
            print(f"{label:60} {successes:3} of {count:3}, at worst {worst:.2f} mm", flush=True)
            for seed, status in zip(seeds, results, strict=True):
                if status.reason:
                    print(f"    seed {seed}: {status.reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed of each case")
    parser.add_argument("--only", default="", help="run the cases whose label holds this")
    arguments = parser.parse_args()
    main(arguments.seed, arguments.only)
