"""The rows of `bench.py` for starting up. Each is the processor time of a whole process."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from timing import Row, shown

FIRST_EFFORT = """
import poise
task = poise.load_task("arm_reach")
poise.Controller(task).step(0.0, task.start)
"""


def seconds_for(*arguments, **environment):
    began, command = os.times(), [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)
    ended = os.times()
    return ended.children_user + ended.children_system - began.children_user - began.children_system


def startup(quick):
    cases = {
        "`import poise`": (("-c", "import poise"), 0.3),
        "`poise --help`": (("-m", "poise.cli", "--help"), 0.5),
        "The first effort for 7 joints, with a warm cache": (("-c", FIRST_EFFORT), 2),
    }
    with tempfile.TemporaryDirectory() as cache:
        cold = seconds_for("-c", FIRST_EFFORT, POISE_CACHE=cache)
        for what, (arguments, most) in cases.items():
            times = [seconds_for(*arguments, POISE_CACHE=cache) for _ in range(1 if quick else 7)]
            yield Row(what, shown(np.median(times)), "", np.median(times), most, " s", True)
    yield Row("The same, with an empty cache", shown(cold), "", cold, 15, " s", True)
