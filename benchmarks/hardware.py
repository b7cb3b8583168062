"""Whether Poise does its tasks through each emulated driver, in real time.

python benchmarks/hardware.py [--runs 3] [--seed 0] [--only WORD ...]

Runs are judged on the emulator's true state, over the whole last second: a swing is within 10° and
0.1 m of its goal, and a reach within 5 mm. To measure the sag, the arm is armed with its goal where
it is. Exits with 1 on any miss. Run it on a quiet machine.
"""

import argparse
import math
import signal
import sys
import time

import numpy as np
from hardware_rig import DRIVERS, Broken, Rig, hardware_block, scratch

from poise.tasks.task import load_task

_ACTUATORS = {
    "pendulum_swingup": {"hinge": {"sign": -1, "offset": 0.5}},
    "cartpole_swingup": {"slider": {"radius": 0.2}, "hinge": {"sign": -1}},
    "arm_reach": {},
}
_SWING_SECONDS, _REACH_SECONDS, _SAG_SECONDS = 8.0, 5.0, 2.0


def armed_for(seconds, name, driver, seed, overrides, action, adds_gravity=False):
    """Return the task, and the time and true positions from arming on."""
    with scratch() as folder:
        block = hardware_block(driver, folder, _ACTUATORS[name], action, adds_gravity)
        with Rig(name, [block, *overrides], seed, folder) as rig:
            armed_at = rig.arm()
            rig.listen(seconds)
            log, status = rig.log, rig.status
            rig.signal_group(signal.SIGINT)
            rig.process.wait(10)
    if status.guard not in ("active", "limiting"):
        pause = f"the emulator's longest pause was {1000 * np.diff(log.time).max():.0f} ms"
        raise Broken(f"the guard is {status.guard}: {status.reason} ({pause})")
    after = log.time >= armed_at
    return rig.task, log.time[after] - armed_at, log.x[after, : rig.task.robot.n]


def swing(name, driver, seed, overrides):
    # A swing needs all that its motor has.
    overrides = ["guard.cap=1", *overrides]
    task, t, q = armed_for(_SWING_SECONDS, name, driver, seed, overrides, "damp")
    error, slides = q - task.target.position, task.robot.prismatic
    error = np.abs(np.where(slides, error, (error + math.pi) % math.tau - math.pi))
    away = (error > np.where(slides, 0.1, math.radians(10))).any(axis=1)
    up, worst = t[away][-1], math.degrees(error[t > t[-1] - 1][:, ~slides].max())
    return up < t[-1] - 1, f"up after {up:.1f} s, and within {worst:.1f}° in the last second"


def hand(task, q):
    return np.array([task.robot.frame_pose(each, task.frame)[:3, 3] for each in q])


def reach(adds_gravity, seed, overrides):
    run = ("arm_reach", "ros2_control", seed, overrides, "hold", adds_gravity)
    task, t, q = armed_for(_REACH_SECONDS, *run)
    worst = np.linalg.norm(hand(task, q[t > t[-1] - 1]) - task.target.xyz, axis=1).max()
    return worst <= 0.005, f"within {1000 * worst:.2f} mm in the last second"


def sag(adds_gravity, seed, overrides):
    start = load_task("arm_reach", overrides).settings.start.position
    staying = [*overrides, f"goal={{frame: tool, position: {start}}}"]
    run = ("arm_reach", "ros2_control", seed, staying, "hold", adds_gravity)
    task, _, q = armed_for(_SAG_SECONDS, *run)
    places = hand(task, q)
    worst = np.linalg.norm(places - places[0], axis=1).max()
    return worst <= 0.01, f"the hand moves {1000 * worst:.2f} mm"


CASES = {
    **{
        f"{driver} {name}": (swing, name, driver)
        for name in ("pendulum_swingup", "cartpole_swingup")
        for driver in DRIVERS
    },
    **{
        f"ros2_control arm {case.__name__}, adds_gravity {str(adds).lower()}": (case, adds)
        for case in (reach, sag)
        for adds in (False, True)
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="for each case")
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD", help="such as: arm sag")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    cases = {name: case for name, case in CASES.items() if all(w in name for w in options.only)}
    if not cases:
        parser.error(f"no case has those words. The cases are: {'; '.join(CASES)}")
    began, misses = time.monotonic(), 0
    for name, (case, *arguments) in cases.items():
        for seed in range(options.seed, options.seed + options.runs):
            try:
                met, words = case(*arguments, seed, options.set)
            except Broken as error:
                met, words = False, str(error)
            misses += not met
            print(f"{name}, seed {seed}: {'' if met else 'MISSED: '}{words}", flush=True)
    runs = len(cases) * options.runs
    print(f"{misses} of {runs} runs missed, in {time.monotonic() - began:.0f} s")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
