"""The bring-up guide's own commands, as real processes on its emulated rig.

A busy machine cannot balance a pole in real time. So what the commands have made is judged in
lockstep time, through the same driver and emulator. benchmarks/bring_up.py does so in real time.
"""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import guide
import poise
from emulated import Emulated
from poise.emulators.log import Log
from poise.loop.wiring import Setup
from ros.running import MARGINS, PATIENCE, POISE, Program, wait_for

SLACK = (*MARGINS, "--set", "emulator.slack=10", "--set", "guard.tracking_error=10")
SHORTER = {
    "excite": ("--duration", "7"),
    "--episode": ("--set", "duration=1.1"),
    "--teacher": ("--set", "learning.conditions=12"),
    "local-lqr": ("--set", "learning={duration: 0.2, conditions: 1, samples: 2}"),
}


@contextmanager
def emulator(command):
    """Each step gets a new one, as the pole has no friction that would bring it to rest."""
    with Program(POISE, *command[1:], *SLACK, "--log", "seen", "--overwrite") as program:
        wait_for(lambda: "Emulating" in program.output)
        yield


def follow(command, arm):
    """Run a command to its end as the guide's reader would, and return its status."""
    more = [word for key, words in SHORTER.items() if key in command for word in words]
    line = [POISE, *command[1:], *SLACK, *more]
    if "check" in command:
        # A busy machine can make the emulated bus slow for a while, and the check rightly says so.
        for _ in range(10):
            done = subprocess.run(line, input=b"y\nn\nn\n", capture_output=True, timeout=PATIENCE)
            print(said := (done.stdout + done.stderr).decode())
            if not re.search("bus is too slow|bus loses data|No position comes", said):
                break
        return done.returncode
    with Program(*line) as program:

        def until(condition):
            wait_for(lambda: program.process.poll() is not None or condition())

        if "--shadow" in command:
            until(lambda: "Shadow: " in program.output)
            program.interrupt()
        if arm:
            until(lambda: "poise arm" in program.output)
            assert not Log.read(Path("seen")).enabled.any()
            until(lambda: not subprocess.run([POISE, *arm[1:]]).returncode)
        if "local-lqr" in command:
            until(lambda: " s: " in program.output)
            subprocess.run([POISE, "disarm"])
        status = program.process.wait(2 * PATIENCE)
        assert "Traceback" not in program.output and not program.survivors()
        return status


def test_the_whole_guide_mends_the_model_and_swings_the_pole_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy, emulate, *commands = guide.commands()
    subprocess.run([copy[0], guide.ROOT / copy[1], copy[2]], check=True)
    steps = [command[1] for command in commands if command[1] != "arm"]
    assert steps == ["check", "up", "excite", "fit", "up", "learn", "up", "learn"]

    for command, after in zip(commands, [*commands[1:], []], strict=True):
        arm = after if "arm" in after else None
        if "fit" in command or "--teacher" in command:
            assert follow(command, arm) == 0
        elif "arm" not in command:
            with emulator(emulate):
                # The episodes end before the pole is up, and the trials by disarming.
                cut_short = "--episode" in command or "local-lqr" in command
                assert follow(command, arm) == cut_short
            seen = Log.read(Path("seen"))
            assert not seen.enabled[-1].any() and np.abs(seen.effort).max() <= 6.001
            assert seen.enabled.any() == (np.ptp(seen.x[:, 0]) > 0.002) == bool(arm)
    assert Path("trials/curve.csv").exists()

    rig, fitted = (poise.load_task(name) for name in ("robot.yaml", "fitted/task.yaml"))
    before, after = (guide.model_error(task.robot, rig) for task in (rig, fitted))
    assert before > 0.5 and after < before / 4
    for learned in (None, "policy"):
        task = poise.load_task(
            "fitted/task.yaml", ["guard={}", "planner={}", "duration=5"], learned
        )
        with Emulated(rig, Setup(task, 0, task.controller, hardware=True)) as loop:
            assert loop.finish().verdict == "success" and guide.swung_up(loop.log)
