"""The robot time that Stable-Baselines3's SAC needs to reach unseen goals in a 20 cm cube.

pip install stable-baselines3
python benchmarks/sac.py [--seed 0] [--budget 2500] [--every 100] [--updates 1]

SAC has the environment's dense reward, normalised observations, and the effort that suits each
joint, from the robot's true inertia and friction. Its settings are the defaults, but that the
entropy's weight starts at 0.1: from 1 it would drown a reward below 1 for 300 s longer.
Evaluation uses the policy's mean, and does not count as robot time.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import poise

OVERRIDES = ["goal.spread=0.1", "simulator.adds_gravity=true", "success.tolerance=0.02"]
DURATION, DT, GOALS, WANTED = 2.0, 0.04, 20, 0.9
# Training uses `--seed` once, and then seeds from 2³² up.
FIRST_TEST_SEED = 2**31


def effort_scale(task):
    """Return the effort that gives each joint the planner's acceleration at the planner's speed."""
    robot, reach = task.robot, task.derived.strategy
    joints = robot.tree.driven
    friction = [j.friction + j.damping * v for j, v in zip(joints, reach.speed, strict=True)]
    efforts = np.diag(robot.mass_matrix(task.start)) * reach.acceleration + friction
    return dict(zip(robot.driven_names, efforts, strict=True))


def final_distance(model, normaliser, env, seed):
    observation, info = env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        action, _ = model.predict(normaliser.normalize_obs(observation), deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
    return np.inf if terminated else info["distance"]


def main(seed, budget, every, updates):
    torch.set_num_threads(1)
    task = poise.load_task("arm_reach", [*OVERRIDES, f"duration={DURATION}"])
    env, test = (poise.make_env(task, dt=DT, effort_scale=effort_scale(task)) for _ in range(2))
    normaliser = VecNormalize(DummyVecEnv([lambda: env]), norm_reward=False)
    model = SAC(
        "MlpPolicy",
        normaliser,
        ent_coef="auto_0.1",
        gradient_steps=updates,
        seed=seed,
        device="cpu",
    )
    seeds = FIRST_TEST_SEED + GOALS * seed + np.arange(GOALS)
    tolerance, last, computing = task.settings.success.tolerance, int(budget / DT + 1e-9), 0.0
    print("robot (s)  computing (s)  within 2 cm  median (mm)")
    while model.num_timesteps < last:
        began = time.process_time()
        steps = min(max(round(every / DT), 1), last - model.num_timesteps)
        model.learn(steps, reset_num_timesteps=False)
        computing += time.process_time() - began
        distances = np.array([final_distance(model, normaliser, test, int(k)) for k in seeds])
        seconds, within = model.num_timesteps * DT, int((distances <= tolerance).sum())
        median = 1e3 * np.median(distances)
        print(
            f"{seconds:9.0f}  {computing:13.0f}  {within:5} of {GOALS}  {median:11.1f}", flush=True
        )
        if within >= WANTED * GOALS:
            print(f"Seed {seed} reached {WANTED:.0%} after {seconds:.0f} s of robot time.")
            return
    print(f"Seed {seed} did not reach {WANTED:.0%} in {budget:g} s of robot time.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=float, default=2500, help="seconds of robot time")
    parser.add_argument("--every", type=float, default=100, help="seconds between evaluations")
    parser.add_argument("--updates", type=int, default=1, help="gradient steps for each action")
    main(**vars(parser.parse_args()))
