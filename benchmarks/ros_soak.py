"""The arm under many goals: memory and guard trips over minutes, or latency under a flood.

python benchmarks/ros_soak.py [--minutes 10]
python benchmarks/ros_soak.py --flood

Run it on a quiet machine.
"""

import argparse
import re
import statistics
import time
from pathlib import Path

import numpy as np
import pinocchio as pin
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from ros_running import NAMESPACE, Loop, add_overrides, statuses_of, watcher
from sensor_msgs.msg import JointState

import poise
from poise.ros.visitor import spin_until

TASK = "arm_reach"
SPREAD = 0.6
"""Radians about the start within which postures are drawn."""
FLOOD_RATE, FLOOD_SECONDS = 1000, 10


class Goals:
    """Publishes random postures, every other one as the pose that it gives the tool."""

    def __init__(self, node, task):
        self._task, self._random, self.sent = task, np.random.default_rng(0), 0
        self._joints = node.create_publisher(JointState, "poise/goal_joints", 10)
        self._poses = node.create_publisher(PoseStamped, "poise/goal_pose", 10)
        publishers = (self._joints, self._poses)
        spin_until(node, lambda: all(each.get_subscription_count() for each in publishers), 20)

    def send(self):
        task, robot = self._task, self._task.robot
        q = task.start + self._random.uniform(-SPREAD, SPREAD, robot.n)
        q = np.clip(q, 0.9 * robot.lower, 0.9 * robot.upper)
        self.sent += 1
        if self.sent % 2:
            self._joints.publish(JointState(name=robot.joint_names, position=q.tolist()))
            return
        pose, goal = robot.frame_pose(q, task.frame), PoseStamped()
        p, o = goal.pose.position, goal.pose.orientation
        p.x, p.y, p.z, o.x, o.y, o.z, o.w = pin.SE3ToXYZQUAT(pin.SE3(pose)).tolist()
        self._poses.publish(goal)


def resident_megabytes(pids):
    return {
        name: int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
        for name, pid in pids.items()
    }


def soak(node, loop, goals, minutes):
    pids, began, seconds = loop.pids(), time.monotonic(), round(60 * minutes)
    warm = min(60, seconds // 2)
    for second in range(seconds):
        if second == warm:
            before = resident_megabytes(pids)
        goals.send()
        spin_until(node, loop.check, began + second + 1 - time.monotonic())
    print(f"{goals.sent} goals in {seconds} s. Resident memory after {warm} s and at the end:")
    for name, after in resident_megabytes(pids).items():
        print(f"  {name}: {before[name]:.1f} and {after:.1f} MiB, {after / before[name] - 1:+.2%}")


def flood(node, loop, goals):
    reports = []

    def hear(array):
        for status in array.status:
            if status.name == f"/{NAMESPACE}/poise_plant":
                reports.append({entry.key: entry.value for entry in status.values})

    node.create_subscription(DiagnosticArray, "/diagnostics", hear, 100)
    for rate in (1, FLOOD_RATE):
        spin_until(node, loop.check, 2)
        reports.clear()
        began = time.monotonic()
        for second in range(FLOOD_SECONDS):
            for i in range(rate):
                goals.send()
                time.sleep(max(0.0, began + second + (i + 1) / rate - time.monotonic()))
        achieved = rate * FLOOD_SECONDS / (time.monotonic() - began)
        spin_until(node, lambda: len(reports) >= FLOOD_SECONDS, 2)
        # The first report began before the goals did.
        means, worsts = (
            [float(report[f"latency {kind} (ms)"]) for report in reports[1:]]
            for kind in ("mean", "worst")
        )
        print(
            f"{achieved:.0f} goals a second: from measurement to command, "
            f"mean {statistics.mean(means):.2f} ms, worst {max(worsts):.2f} ms"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--flood", action="store_true", help="measure latency instead")
    add_overrides(parser)
    options = parser.parse_args()
    with watcher() as node, Loop(TASK, overrides=options.set) as loop:
        statuses = statuses_of(node, loop)
        goals = Goals(node, poise.load_task(TASK, options.set))
        if options.flood:
            flood(node, loop, goals)
        else:
            soak(node, loop, goals, options.minutes)
        spin_until(node, loop.check, 0.5)
        trip = next((status for status in statuses if status.guard == "tripped"), None)
        print(f"The guard tripped at {trip.elapsed:.1f} s: {trip.reason}" if trip else "No trip.")
