"""Learns a reach over ROS 2 in real time, then runs the policy. Run it on a quiet machine.

python benchmarks/ros_learn.py [--launch] [--episodes 10]

With --launch it uses `ros2 launch`, from a sourced workspace; otherwise `poise learn --ros`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ros_running import NAMESPACE, POISE, Loop, add_overrides, watcher

from poise import load_task
from poise.ros.polling import take_waiting

TASK, METHOD, TOLERANCE = "arm_reach", "gps", 0.02
# That of learn.launch.py.
BUDGET = 150


def command_of(options, out):
    if options.launch:
        arguments = {"task": TASK, "method": METHOD, "seed": options.seed, "out": out}
        arguments |= {"namespace": NAMESPACE, "rviz": "false", "set": " ".join(options.set)}
        pairs = [f"{name}:={value}" for name, value in arguments.items() if value != ""]
        return ["ros2", "launch", "poise_bringup", "learn.launch.py", *pairs]
    command = [POISE, "learn", TASK, "--ros", f"--method={METHOD}", f"--budget={BUDGET}"]
    command += [f"--seed={options.seed}", f"--out={out}", f"--namespace={NAMESPACE}"]
    return command + [f"--set={override}" for override in options.set]


def learn(command, robot):
    """Print what the joints and the guard did while `command` ran."""
    with watcher() as node:
        from poise_interfaces.msg import Status
        from sensor_msgs.msg import JointState

        from poise.ros.topics import SENSOR

        joints = node.create_subscription(JointState, "joint_states", lambda _: None, SENSOR)
        guard = node.create_subscription(Status, "poise/status", lambda _: None, SENSOR)
        began, states, trips = time.monotonic(), [], set()
        with subprocess.Popen(command) as process:
            while process.poll() is None:
                time.sleep(0.5)
                states += [[*ros.position, *ros.velocity] for ros, _ in take_waiting(joints)]
                trips |= {ros.reason for ros, _ in take_waiting(guard) if ros.guard == "tripped"}
    if process.returncode:
        sys.exit(f"Learning ended with status {process.returncode}.")
    q, v = np.split(np.array(states), 2, axis=1)
    # Ending the nodes latches the guard, as it should.
    trips.discard("the plant was shut down")
    print(f"Learning took {time.monotonic() - began:.0f} s. Guard trips: {sorted(trips)}")
    print(
        f"  nearest to a position limit: {np.minimum(q - robot.lower, robot.upper - q).min():.3f}"
    )
    print(f"  fastest, as a share of the limit: {(np.abs(v) / robot.velocity_limit).max():.2f}")


def run(out, options):
    reports = []
    for seed in range(options.episodes):
        with Loop(
            TASK, "--episode", f"--learned={out}", f"--seed={seed}", overrides=options.set
        ) as loop:
            reports.append(loop.report())
    distances = np.array([report["distance"] for report in reports])
    print(f"{(distances < TOLERANCE).sum()} of {len(reports)} episodes ended within 2 cm")
    print(f"  median {1e3 * np.median(distances):.1f} mm, worst {1e3 * distances.max():.1f} mm")
    for seed, report in enumerate(reports):
        if report["guard"] == "tripped" or " limit" in report["reason"]:
            print(f"  seed {seed}: {report['reason']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launch", action="store_true")
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="keep the result in this new folder")
    add_overrides(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = options.out or Path(folder, "run")
        learn(command_of(options, out), load_task(TASK, options.set).robot)
        run(out, options)
