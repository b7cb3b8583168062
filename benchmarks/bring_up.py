"""The bring-up guide in real time, with nothing eased: excite, fit, train, and swing up.

    python benchmarks/bring_up.py [SEEDS]

The rig is the example's: a rail of ±0.4 m, encoders of 4096 steps, and stiction. Only the emulator
gets the task with its truth. Each swing is judged on the emulator's log.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np

import poise
from poise.emulators.log import Log

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import guide
from ros.running import POISE, wait_for

EXAMPLE = guide.ROOT / "examples" / "cartpole_rig" / "task.yaml"


@contextmanager
def started(ready, *arguments):
    """Yield a command's process once it has said `ready`. It keeps this process's priority."""
    pipe = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([POISE, *arguments], **pipe) as process:
        try:
            said = "".join(takewhile(lambda line: ready not in line, process.stdout))
            assert process.poll() is None, said
            yield process
        finally:
            process.terminate()


def emulated(seed):
    options = "--seed", str(seed), "--log", "seen", "--overwrite"
    return started("Emulating", "emulate", "truth.yaml", *options)


def armed(*arguments):
    """Run a command on the rig, arm that, and return its report."""
    with started("poise arm", *arguments, "--hardware", "--json") as process:
        wait_for(lambda: not subprocess.run([POISE, "arm"], capture_output=True).returncode)
        return json.loads(next(line for line in process.stdout if line.startswith("{")))


def main(seeds):
    text = EXAMPLE.read_text()
    Path("truth.yaml").write_text(text)
    Path("robot.yaml").write_text(text.partition("\nsimulator:")[0])
    with emulated(0):
        report = armed("excite", "robot.yaml", "--duration", "20", "--out", "log.csv")
    assert report["success"], report["reason"]
    for command in (
        "fit robot.yaml log.csv --out fitted",
        "learn fitted/task.yaml --hardware --method gps --teacher planner --out policy",
    ):
        subprocess.run([POISE, *command.split()], check=True, capture_output=True)
    truth, fitted = (poise.load_task(name) for name in ("truth.yaml", "fitted/task.yaml"))
    before, after = (guide.model_error(task.robot, truth) for task in (truth, fitted))
    print(f"The mass matrix is {before:.0%} off in the URDF, and {after:.1%} after the fit.")
    successes = 0
    for seed in range(seeds):
        with emulated(seed):
            said = armed("up", "fitted/task.yaml", "--learned", "policy", "--episode")["reason"]
        seen = Log.read(Path("seen"))
        successes += (success := guide.swung_up(seen))
        furthest = np.abs(seen.x[:, 0]).max()
        print(f"Seed {seed}: {'up' if success else 'not up'}, cart within {furthest:.3f} m. {said}")
    print(f"The policy swung up in {successes} of {seeds} runs.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
