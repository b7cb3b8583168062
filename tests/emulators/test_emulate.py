"""The emulated machine, its port, and `poise emulate`."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import poise
from buses import Rig, overrides, stored
from poise.core.errors import InputError
from poise.emulators.log import Log
from poise.emulators.machine import Machine
from poise.tasks.drivers import connect


def machine_of(wiring, *more, task="pendulum_swingup"):
    changes = [f"emulator.actuators={wiring}", "sensors={}", "start.spread=0", *more]
    machine = Machine(poise.load_task(task, changes), 0, None, "absolute")
    machine.advance(0.0)
    return machine


def test_the_wiring_is_the_emulator_s_own():
    wiring = "{hinge: {gear: 4, sign: -1, offset: 0.25, torque_constant: 0.1, counts: 100}}"
    machine = machine_of(wiring, "start.position.hinge=0.5")
    # −4 · 0.25 rad is −15.9 counts.
    assert machine.shafts().position == pytest.approx([-0.16 * 2 * np.pi])
    machine.advance(1.0)
    assert machine.plant.true_state().tolist() == [0.5, 0.0]
    machine.drive([100.0], [True])
    assert machine.effort == pytest.approx([-40])
    machine.advance(1.001)
    # Rod and ball have 0.24225 kg·m² about the hinge, and 0.5 kg·m. No limit clips the motor.
    speed = (-40 - 0.5 * 9.81 * np.sin(0.5)) / 0.24225 * 0.001
    assert machine.plant.true_state()[1] == pytest.approx(speed, rel=1e-3)


def test_stiction_holds_a_joint_exactly_until_it_is_overcome():
    machine = machine_of("{slider: {stiction: 1}}", task="cartpole_swingup")
    machine.drive([0.99], [True])
    machine.advance(0.3)
    assert np.abs(machine.plant.true_state()).max() < 1e-12
    machine.drive([1.05], [True])
    machine.advance(0.6)
    assert machine.plant.true_state()[0] > 0.005


def test_an_encoder_can_freeze_and_jump(tmp_path):
    with Rig("odrive", tmp_path) as rig:
        rig.connect().arm(1.0).inject(frozen=True)
        first, second = rig.run(0.02, 1.0), rig.run(0.05, 1.0)
        assert (first.position == second.position).all() and (second.age < 0.001).all()
        rig.inject(jump={"slider": 0.3})
        error = rig.run(0.02, 1.0).position - rig.machine.plant.true_state()[:2]
        assert error == pytest.approx([0.3, 0], abs=1e-3)
        with pytest.raises(InputError, match="Did you mean 'hinge'"):
            rig.inject(device="hing")


@pytest.mark.parametrize("kind", ["file", "link", "emulator"])
def test_nothing_at_the_port_is_replaced(tmp_path, kind):
    port = tmp_path / "port"
    first = Rig("dynamixel", tmp_path) if kind == "emulator" else None
    if kind == "file":
        port.write_text("mine")
    elif kind == "link":
        port.symlink_to("/dev/ttyUSB9")
    before = port.lstat().st_ino
    with pytest.raises(InputError, match=r"hardware.port: .*(Give a free path|Stop it first)"):
        Rig("dynamixel", tmp_path)
    assert port.lstat().st_ino == before
    if first:
        first.close()


def test_a_misspelt_parameter_is_named_and_leaves_nothing_behind(tmp_path):
    with pytest.raises(InputError, match=r"slider.parameters: .*Did you mean 'enable_watchdog'"):
        Rig("odrive", tmp_path, stored(enable_watchdg=False))
    assert not list(tmp_path.iterdir())


def test_the_command_takes_a_stale_link_over_logs_and_follows_faults(tmp_path):
    changes = [*overrides("dynamixel", tmp_path), "emulator.slack=10"]
    (tmp_path / "port").symlink_to("/proc/4194305/fd/7")
    faults, log = tmp_path / "faults.yaml", tmp_path / "log"
    command = [Path(sys.executable).with_name("poise"), "emulate", "cartpole_swingup"]
    command += [f"--faults={faults}", f"--log={log}", *(f"--set={each}" for each in changes)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert process.stdout.readline().startswith("Emulating Dynamixels [3, 5]")
            driver, _ = connect(poise.load_task("cartpole_swingup", changes), 0.04)
            faults.write_text("cutt: true")
            assert "Did you mean 'cut'" in process.stderr.readline()
            driver.enable(np.array([0.1]))
            began, reading = time.monotonic(), driver.read()
            while not reading.fault and time.monotonic() < began + 10:
                if reading.enabled:
                    faults.write_text("device: slider")
                driver.write(np.array([0.1]))
                time.sleep(0.01)
                reading = driver.read()
            driver.close()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0 and not process.stderr.read()
    assert "overheating" in reading.fault and not os.path.lexists(tmp_path / "port")
    seen = Log.read(log)
    assert seen.time[0] < began < seen.time[-1] < time.monotonic()
    assert seen.effort.min() == pytest.approx(-0.1 * 1.8 / 0.4, abs=0.01)
    assert seen.faulty[-1] and not seen.enabled[-1].any()
