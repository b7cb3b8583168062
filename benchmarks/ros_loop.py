"""Wall-clock figures of `poise up` with default settings. Run it on a quiet machine.

python benchmarks/ros_loop.py [--runs 20]
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

POISE = Path(sys.executable).with_name("poise")


def episode(task, seed, cache):
    """Return the report of one real-time episode, with the seconds until its first command."""
    command = [POISE, "up", task, "--episode", "--json", "--seed", str(seed)]
    command += ["--namespace", f"benchmark_{os.getpid()}"]
    started = time.time()
    done = subprocess.run(
        command, env=os.environ | {"POISE_CACHE": cache}, capture_output=True, text=True
    )
    if "first_command_at" not in done.stdout:
        sys.exit(done.stderr)
    report = json.loads(done.stdout)
    return report | {"start_up": report["first_command_at"] - started}


def measure(task, runs):
    with tempfile.TemporaryDirectory() as cache:
        cold = episode(task, 0, cache)
        warm = [episode(task, seed, cache) for seed in range(runs)]
    print(f"{task}: {sum(r['success'] for r in warm)} of {runs} succeeded")
    for name, unit, values in (
        ("final distance", "mm", [r["distance"] * 1000 for r in warm]),
        ("final angle", "degrees", [math.degrees(r["angle"]) for r in warm]),
        ("first command, warm", "s", [r["start_up"] for r in warm]),
    ):
        print(f"  {name}: median {statistics.median(values):.2f}, worst {max(values):.2f} {unit}")
    print(f"  first command, cold (messages and machine code): {cold['start_up']:.1f} s")
    for seed, report in enumerate(warm):
        if not report["success"]:
            print(f"  seed {seed}: {report['reason']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="warm episodes for each task")
    runs = parser.parse_args().runs
    for task in ("cartpole_swingup", "arm_reach"):
        measure(task, runs)
