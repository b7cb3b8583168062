"""`poise check --hardware` as a real process, with answers on its standard input."""

import json
import shutil
import signal
import subprocess
import time

import pytest

import guide
import poise
from poise.emulators.log import Log
from poise.emulators.registry import emulator_for
from ros.running import MARGINS, PATIENCE, POISE, wait_for


@pytest.fixture
def rig(tmp_path):
    """Yield the command, and the samples of an emulator whose pole reads 0.5 rad too much."""
    path, samples = shutil.copy(guide.ROOT / "examples/cartpole_rig/task.yaml", tmp_path), []
    truth = poise.load_task(path, ["emulator.slack=10", "emulator.actuators.hinge.offset=-0.5"])
    with emulator_for(truth, 0, samples.append).start():
        yield [POISE, "check", path, "--hardware", "--json", *MARGINS], samples


def test_with_no_input_it_moves_nothing_and_still_finds_an_offset(rig):
    command, samples = rig
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE)
    report = json.loads(done.stdout)
    assert done.returncode == 1 and not Log.of(samples).enabled.any()
    assert "hinge: {id: 1, offset: -0.5}" in report["problems"][0]["mend"]
    assert report["hardware"]["moved"] == [] and report["hardware"]["unchecked"]


def interrupted(command, samples):
    """Consent to a move, press Ctrl-C once a motor is on, and return the status and the report."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"n\nn\ny\n")
        process.stdin.flush()
        wait_for(lambda: any(samples[-1].enabled) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=PATIENCE)[0]
    return process.returncode, json.loads(output)


def test_a_yes_switches_the_motor_on_and_ctrl_c_switches_it_off(rig):
    command, samples = rig
    # A busy machine can make the emulated bus slow for a while, and then nothing is moved.
    for _ in range(10):
        status, report = interrupted(command, samples)
        if status == 130:
            break
    ended = time.monotonic()
    wait_for(lambda: samples[-1].time > ended)
    assert status == 130 and Log.of(samples).enabled.any() and not any(samples[-1].enabled)
    assert "interrupted" in " ".join(report["hardware"]["unchecked"])
