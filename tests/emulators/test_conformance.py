"""`poise conform` passes sound drivers, and names what is wrong with broken ones."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

import poise
from buses import overrides
from poise.cli.main import app
from poise.emulators import conformance
from poise.emulators.registry import emulator_for
from poise.emulators.trial import Broken, Trial

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_driver"


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "a board", symlinks=True) / "task.yaml"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("driver", ["odrive", "dynamixel"])
def test_the_bundled_drivers_conform(driver, tmp_path):
    task = poise.load_task("cartpole_swingup", overrides(driver, tmp_path))
    assert [result.failure for result in conformance.conform(task)] == [""] * 11


def test_the_command_passes_the_example_and_fails_a_broken_one(example):
    done = CliRunner().invoke(app, ["conform", str(example)])
    assert done.exit_code == 0 and done.output.count("ok  ") == 11, done.output
    edit(example.with_name("driver.py"), "self._poll(self._period / 2)", "1 / 0")
    done = CliRunner().invoke(app, ["conform", str(example), "--json"])
    assert done.exit_code == 1
    assert "raised ZeroDivisionError" in json.loads(done.output)["checks"][0]["failure"]


READ = "        self._poll(self._period / 2)\n"
AGE = "self._clock.now() - self._stamp"


@pytest.mark.parametrize(
    ("file", "old", "new", "check"),
    [
        ("driver", "[math.nan], [", "[0], [-1 + 0 * ", "readings_are_whole_and_fresh"),
        ("driver", READ, READ + "        self._clock.sleep(0.03)\n", "reading_and_writing_are"),
        (
            "driver",
            'self._armed:\n            self._send(f"set',
            'True: self._send(f"on',
            "nothing",
        ),
        ("emulator", "now + WATCHDOG", "now + 1.5 * WATCHDOG", "the_motors_stop_when_the"),
        ("driver", 'self._armed = False\n        self._send("off")', "pass", "disable_stops"),
        ("driver", READ, READ + "        self.write([0.4 / 0.48])\n", "the_motors_stop_when_it"),
        ("driver", "[[self._q], [self._v]", "[[self._q], [-self._v]", "units"),
        ("driver", "[[self._q], [self._v]", "[[self._q * 57.3], [self._v]", "units"),
        ("driver", "set {effort[0]}", "set {2 * effort[0]}", "units"),
        ("driver", AGE, "0.0", "a_cut_cable"),
        ("driver", AGE, "0.0", "values_that_waited"),
        ("driver", "fault=self._fault", "fault='hot' * int(self._hot)", "a_device_fault"),
    ],
)
def test_each_check_finds_its_fault(example, file, old, new, check):
    edit(example.with_name(f"{file}.py"), old, new)
    checks = conformance.CHECKS + conformance.EMULATED_CHECKS
    (found,) = [each for each in checks if each.__name__.startswith(check)]
    with ExitStack() as closing, pytest.raises(Broken):
        found(Trial(poise.load_task(example), 0, False, closing))


def test_a_driver_with_no_clock_of_poise_s_is_tried_in_real_time(example):
    edit(example.with_name("driver.py"), ", clock: Clock = SYSTEM", "")
    edit(example.with_name("driver.py"), "self._period = clock,", "self._period = SYSTEM,")
    task = poise.load_task(example, ["emulator.slack=10"])
    with ExitStack() as closing:
        conformance.units_and_signs_are_right(Trial(task, 0, False, closing))


def test_real_motors_are_switched_on_only_when_the_user_agrees_and_get_no_effort(example):
    task, samples = poise.load_task(example, ["emulator.slack=10"]), []
    with emulator_for(task, 0, samples.append).start():
        done = CliRunner().invoke(app, ["conform", str(example), "--hardware"], input="n\n")
        assert done.exit_code == 1 and not any(sample.enabled[0] for sample in samples)
        with ExitStack() as closing:
            Trial(task, 0, True, closing).arm()
    assert any(sample.enabled[0] for sample in samples)
    assert not any(sample.effort[0] for sample in samples)
