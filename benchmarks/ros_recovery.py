"""Whether the real-time cart-pole recovers from a push, and from a pause of its planner.

python benchmarks/ros_recovery.py [--runs 20]

A run succeeds by the task's own criterion: upright for the whole last second, with no guard trip
and no limit passed. Run it on a quiet machine.
"""

import argparse
import math
import os
import signal
import time

from ros_running import Loop, add_overrides, statuses_of, watcher

from poise.ros.visitor import spin_until

DURATION, BALANCING, SWINGING, PAUSE = 7.0, 3.0, 0.5, 0.2
PUSH_SECONDS = 0.1


def episode(seed, overrides, pause_at=None):
    """Return the report, with the furthest angle from upright once the pole should be balancing."""
    options = ("--episode", f"--seed={seed}")
    with (
        watcher() as node,
        Loop("cartpole_swingup", *options, overrides=[f"duration={DURATION}", *overrides]) as loop,
    ):
        planner, statuses = loop.pids()["planner"], statuses_of(node, loop)
        if pause_at is not None:
            spin_until(node, lambda: statuses[-1].elapsed >= pause_at, DURATION)
            os.kill(planner, signal.SIGSTOP)
            try:
                time.sleep(PAUSE)
            finally:
                os.kill(planner, signal.SIGCONT)
        spin_until(node, lambda: statuses[-1].verdict != "running", DURATION + 1)
        angles = [status.angle for status in statuses if status.elapsed >= BALANCING]
        return loop.report() | {"furthest": max(angles, default=math.nan)}


def summarise(name, reports):
    furthest = math.degrees(max(report["furthest"] for report in reports))
    print(
        f"{name}: {sum(report['success'] for report in reports)} of {len(reports)} succeeded; "
        f"at most {furthest:.1f} degrees from upright after {BALANCING:g} s",
        flush=True,
    )
    for seed, report in enumerate(reports):
        if not report["success"]:
            print(f"  seed {seed}: {report['reason']}")


def push(seed, effort):
    signed = effort * (-1) ** seed
    entry = f"time: {BALANCING}, duration: {PUSH_SECONDS}, joint: hinge, effort: {signed}"
    return f"simulator.pushes=[{{{entry}}}]"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="episodes for each disturbance")
    parser.add_argument("--push", type=float, default=0.5, help="the torque on the pole, in N m")
    add_overrides(parser)
    options = parser.parse_args()
    seeds = range(options.runs)
    summarise(
        f"a push of {options.push:g} N m for {PUSH_SECONDS:g} s",
        [episode(seed, [*options.set, push(seed, options.push)]) for seed in seeds],
    )
    for phase, at in (("balancing", BALANCING), ("swinging", SWINGING)):
        summarise(
            f"a pause of {1000 * PAUSE:g} ms while {phase}",
            [episode(seed, options.set, pause_at=at) for seed in seeds],
        )
