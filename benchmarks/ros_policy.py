"""A swing-up network that the planner taught, alone and in real time. Run it on a quiet machine.

python benchmarks/ros_policy.py [--runs 20] [--learned DIR]
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from ros_running import POISE, Loop, add_overrides

TASK = "cartpole_swingup"


def measure(folder, runs, overrides):
    failures = {}
    for seed in range(runs):
        options = "--episode", f"--learned={folder}", f"--seed={seed}"
        with Loop(TASK, *options, "--parts=plant,estimator,policy", overrides=overrides) as loop:
            process = Path("/proc", str(loop.pids()["policy"]))
            memory = int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1])
            if not (report := loop.report())["success"]:
                failures[seed] = report["reason"]
    print(f"{TASK}: {runs - len(failures)} of {runs} succeeded, with no planner running")
    print(f"  the policy node starts with {memory / 1024:.0f} MB")
    for seed, reason in failures.items():
        print(f"  seed {seed}: {reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--learned", type=Path, help="a policy to run; by default one is learned")
    add_overrides(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.learned is None:
            command = [POISE, "learn", TASK, "--method=gps", "--teacher=planner", "--out", scratch]
            subprocess.run(command, check=True)
        measure(options.learned or scratch, options.runs, options.set)
