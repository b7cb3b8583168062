"""The fitter in lockstep: its gain with a payload, and whether it leaves a correct model alone.

python benchmarks/fitter.py [--seeds 4]
"""

import argparse

import numpy as np
from robots import example_urdf

from poise import load_task
from poise.core.messages import Aim, Model, TrajectoryGoal
from poise.loop.lockstep import Lockstep, run_episode
from poise.loop.wiring import ALL_PARTS, PARTS, Setup

PICK_UP, END = 1.5, 5.5
UR5 = [
    f"robot.urdf={example_urdf('ur_description/urdf/ur5_robot.urdf')}",
    "start.position={shoulder_lift_joint: -1.2, elbow_joint: 1.4}",
    "goal.frame=tool0",
]
# The robot, the payload, and the share of the velocity limits.
PAYLOADS = [
    ("arm", [], "mass: 2", 0.5),
    ("arm", [], "mass: 2", 0.7),
    ("arm", [], "mass: 2", 0.85),
    ("arm", [], "mass: 1", 0.7),
    ("arm", [], "mass: 4", 0.5),
    ("arm", [], "mass: 2, xyz: [0.05, 0, 0.08]", 0.5),
    ("arm, no velocities", ["sensors.velocity=false"], "mass: 2", 0.5),
    ("UR5", UR5, "mass: 2", 0.7),
    ("UR5", UR5, "mass: 2, xyz: [0.05, 0, 0.08]", 0.7),
]
UNTIDY = ["sensors.delay=0", "sensors.velocity=false", "sensors.delay=0.04"]
PUSH = "simulator.pushes=[{time: 3, duration: 0.5, %s}]"
CORRECT = {
    "cartpole_swingup": [*UNTIDY, "simulator.effort_noise=1", PUSH % "joint: hinge, effort: 0.3"],
    "pendulum_swingup": [*UNTIDY, PUSH % "joint: hinge, effort: 1"],
    "arm_reach": [*UNTIDY, PUSH % "frame: tool, force: [15, 0, -30]"],
}


def motion(task, seed, length, share=0.7):
    """Return q(t): each joint swings at 0.5 to 0.9 Hz, with a `share` of its velocity limit."""
    robot, random = task.robot, np.random.default_rng(seed)
    rates = 2 * np.pi * random.uniform(0.5, 0.9, robot.n)
    room = np.minimum(robot.upper - task.start, task.start - robot.lower)
    sizes = np.minimum(share * robot.velocity_limit / rates, 0.8 * room)
    sizes *= random.choice([-1, 1], robot.n)

    def at(t):
        ramp = np.clip(np.minimum(t, length - t), 0, 1)[:, None]
        return task.start + sizes * ramp**2 * (3 - 2 * ramp) * np.sin(rates * t[:, None])

    return at


def tracking_error(task, seed, share, parts):
    """Return the joints' RMS error in the 2 s that begin 2 s after the pick-up."""
    at, times = motion(task, seed, END + 1, share), np.linspace(0, END + 1, 500)
    goal, aims, errors = (
        TrajectoryGoal(
            tuple(task.robot.joint_names),
            times,
            at(times),
            (at(times + 1e-6) - at(times - 1e-6)) / 2e-6,
        ),
        [],
        [],
    )
    with Lockstep(Setup(task, seed), parts) as loop:
        for k in range(round(END * task.rate)):
            aims += [m for m in loop.step([goal] if k == 2 else []) if isinstance(m, Aim)]
            if k / task.rate > PICK_UP + 2:
                wanted = aims[0].target.sample(np.array([k / task.rate]))[0][0]
                errors.append(loop.components["plant"].plant.true_state()[: len(wanted)] - wanted)
    return np.sqrt(np.mean(np.square(errors)))


def is_disturbed(task, seed):
    sent = set()
    run_episode(Setup(task, seed), lambda message: sent.add(type(message)), ALL_PARTS)
    return Model in sent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = range(parser.parse_args().seeds)
    for name, overrides, payload, share in PAYLOADS:
        bare = load_task("arm_reach", overrides)
        task = load_task(
            "arm_reach", [*overrides, f"simulator.payload={{{payload}, time: {PICK_UP}}}"]
        )
        floor, frozen, fitted = (
            1e3 * np.array([tracking_error(each, seed, share, parts) for seed in seeds])
            for each, parts in ((bare, PARTS), (task, PARTS), (task, ALL_PARTS))
        )
        print(
            f"{name}, {payload}, {share:.0%} of the limits: {fitted.mean():.1f} mrad, "
            f"{frozen.mean():.1f} without the fitter and {floor.mean():.1f} without the payload; "
            f"worst ratio {(fitted / frozen).max():.2f}",
            flush=True,
        )
    for name, changes in CORRECT.items():
        tasks = [load_task(name, ["duration=6", change]) for change in changes]
        count = sum(is_disturbed(task, seed) for task in tasks for seed in seeds)
        print(f"{name}: a correct model was replaced in {count} of {len(tasks) * len(seeds)} runs")
