"""The arm picks up 2 kg on a fast trajectory, over ROS 2, with and without the fitter.

    python benchmarks/ros_payload.py [--runs 3] [--set KEY=VALUE]

The error is the measured positions' RMS distance from the trajectory, before the pick-up and at
times after it. Run it on a quiet machine.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from fitter import motion
from ros_running import Loop, add_overrides, statuses_of, watcher

from poise import load_task
from poise.ros.visitor import spin_until
from poise.wire.fields import seconds, set_time

START, PICK_UP, END = 3.0, 6.0, 11.5
"""Seconds after the first command."""
WINDOWS = {"before": (-1, 0), "1.5 to 2 s": (1.5, 2), "2 to 5 s": (2, 5)}


def trajectory(task, at, start, length):
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    message, times = (
        JointTrajectory(joint_names=task.robot.joint_names),
        np.linspace(0, length, 500),
    )
    set_time(message.header.stamp, start)
    velocities = (at(times + 1e-6) - at(times - 1e-6)) / 2e-6
    for t, q, v in zip(times, at(times), velocities, strict=True):
        message.points.append(JointTrajectoryPoint(positions=q.tolist(), velocities=v.tolist()))
        set_time(message.points[-1].time_from_start, t)
    return message


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in tasks) / 1e9


def run(source, seed, fitter, overrides):
    """Return the errors of the joints and of the tool in each window, and a remark."""
    task = load_task(source, overrides)
    robot, length = task.robot, END
    stay = f"goal={{position: {{{robot.joint_names[0]}: {task.start[0]}}}}}"
    overrides = [stay, f"simulator.payload={{mass: 2, time: {PICK_UP}}}", *overrides]
    options = f"--seed={seed}", "--fitter" if fitter else "--no-fitter"
    with Loop(source, *options, overrides=overrides) as loop, watcher() as node:
        from poise_interfaces.msg import Aim, Model
        from sensor_msgs.msg import JointState
        from trajectory_msgs.msg import JointTrajectory

        from poise.ros.topics import LATCHED, SENSOR

        publisher = node.create_publisher(JointTrajectory, "poise/joint_trajectory", 10)
        aims, models, states, statuses = [], [], [], statuses_of(node, loop)
        node.create_subscription(Model, "poise/model", models.append, LATCHED)
        node.create_subscription(Aim, "poise/aim", aims.append, LATCHED)
        released = seconds(statuses[-1].header.stamp) - statuses[-1].elapsed
        start, at = released + START, motion(task, seed, length)
        # The commander refuses a trajectory until it has heard the estimator.
        while not spin_until(node, lambda: aims, 0.5):
            if time.time() > start:
                sys.exit("The nodes took too long to find each other.")
            publisher.publish(trajectory(task, at, start, length))
        # The measurements wait in their queue, so that watching takes no time from the loop.
        time.sleep(max(released + PICK_UP - 2 - time.time(), 0))
        node.create_subscription(JointState, "joint_states", states.append, SENSOR)
        pid = loop.pids().get("fitter")
        used = pid and cpu_seconds(pid)
        time.sleep(END - PICK_UP + 2)
        used = pid and (cpu_seconds(pid) - used) / (END - PICK_UP + 2)
        spin_until(node, lambda: states and seconds(states[-1].header.stamp) > released + END)
    stamps = np.array([seconds(state.header.stamp) for state in states])
    qs, wanted = np.array([state.position for state in states]), at(stamps - start)
    tool = np.array(
        [[robot.frame_pose(q, task.frame)[:3, 3] for q in each] for each in (qs, wanted)]
    )
    squares = np.c_[np.mean((qs - wanted) ** 2, axis=1), np.sum((tool[0] - tool[1]) ** 2, axis=1)]
    since = stamps - released - PICK_UP
    errors = [squares[(since >= a) & (since < b)].mean(axis=0) ** 0.5 for a, b in WINDOWS.values()]
    came = [round(seconds(model.header.stamp) - released - PICK_UP, 2) for model in models]
    remark = f"models at {came} s, {used:.0%} of a core" if fitter else ""
    return 1e3 * np.array(errors), statuses[-1].reason * (statuses[-1].guard == "tripped") or remark


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="arm_reach")
    parser.add_argument("--runs", type=int, default=3, help="trajectories")
    add_overrides(parser)
    arguments = parser.parse_args()
    print(f"Joints in mrad / tool in mm, {', '.join(WINDOWS)}")
    for seed in range(arguments.runs):
        results = [run(arguments.task, seed, fitter, arguments.set) for fitter in (False, True)]
        results.append((results[1][0] / results[0][0], ""))
        for label, (errors, remark) in zip(("without", "with", "ratio"), results, strict=True):
            cells = "".join(f"{joints:8.2f} /{tool:6.2f}" for joints, tool in errors)
            print(f"seed {seed} {label:8}{cells}  {remark}", flush=True)
