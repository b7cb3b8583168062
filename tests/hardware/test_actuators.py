"""The actuator map, the registry, and the checks of a `hardware` block."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import poise
from buses import overrides
from poise.core.errors import InputError
from poise.tasks.drivers import anchored_keys, checked_driver

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_driver"
SLIDER, HINGE = "hardware.actuators.slider", "hardware.actuators.hinge"


@pytest.mark.parametrize(
    ("driver", "change", "complaint"),
    [
        ("odrive", "hardware.bitrat=1", "hardware.bitrat: .*Did you mean 'bitrate'"),
        ("odrive", "hardware.actuator={}", "Did you mean 'actuators'"),
        ("odrive", "hardware.driver=null", "hardware.(port|endpoints): unknown key"),
        ("odrive", "hardware.port=null", "hardware.port: is required"),
        ("odrive", "hardware.baud=true", "hardware.baud: "),
        ("odrive", "hardware.safe_action=null", "hardware.safe_action: is required.* zero, damp"),
        ("odrive", "hardware.adds_gravity=null", "hardware.adds_gravity: is required.* true or"),
        ("odrive", "hardware.actuators.hing={}", "Did you mean 'hinge'"),
        ("odrive", "emulator.actuators.hing={}", "emulator.actuators: .*Did you mean 'hinge'"),
        ("odrive", f"{SLIDER}.radius=null", "slider: .*Give radius"),
        ("odrive", f"{HINGE}.radius=0.1", "hinge: radius is for a prismatic joint"),
        ("odrive", f"{HINGE}.id=3", "hinge: 'slider' has id 3 too"),
        ("odrive", f"{HINGE}.id=63", "hinge: give id.* from 0 to 62"),
        ("odrive", f"{HINGE}=null", "hinge: give id"),
        ("odrive", f"{SLIDER}.torque_constant=0.1", "commands torque"),
        ("odrive", f"{SLIDER}.encoder=incremental", "slider: .*Give home"),
        ("odrive", f"{SLIDER}.home=2", "within the limits, -1 to 1"),
        ("dynamixel", "hardware.watchdog=0.2", "hardware.watchdog: .*0.1"),
        ("dynamixel", "hardware.baud=100000", "hardware.baud: .*Did you mean '1000000'"),
        ("dynamixel", f"{SLIDER}.torque_constant=null", "Give torque_constant"),
        ("dynamixel", f"{SLIDER}.radius=0.3", "slider: the encoder forgets its turns"),
        ("dynamixel", f"{HINGE}.gear=2", "hinge: the encoder forgets its turns"),
    ],
)
def test_a_wrong_block_is_refused_when_the_task_is_loaded(tmp_path, driver, change, complaint):
    with pytest.raises(InputError, match=f"cartpole_swingup.*{complaint}"):
        poise.load_task("cartpole_swingup", [*overrides(driver, tmp_path), change])


def test_loading_a_task_loads_no_bus_library():
    code = f"""
import sys, poise
for changes in {[overrides(driver, "/") for driver in ("odrive", "dynamixel")]}:
    poise.load_task("cartpole_swingup", changes)
assert not {{"can", "serial", "dynamixel_sdk", "pybullet"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_incremental_encoder_is_homed_and_loses_that_with_its_power(rig_of):
    start = "start={position: {slider: -0.7}}"
    rig = rig_of("odrive", start, f"{SLIDER}.home=-0.7", f"{HINGE}.home=0").connect()
    assert rig.map.unhomed == ("slider", "hinge")
    with pytest.raises(InputError, match="'hinge' is not measured"):
        rig.map.home(np.array([0.0, np.nan]))
    position = rig.run(0).position
    assert position == pytest.approx([0.1, 1.0])
    rig.map.home(position)
    reading = rig.arm(2.0).run(0.1, 2.0)
    assert not rig.map.unhomed
    assert reading.position == pytest.approx(rig.machine.plant.true_state()[:2], abs=1e-3)
    rig.inject(cut=True)
    rig.run(0.15)
    rig.machine.power_up(0)
    rig.inject()
    rig.run(0.02)
    assert "slider" in rig.map.unhomed


@pytest.mark.parametrize(("silence", "unhomed"), [(0.2, ()), (1.2, ("slider",))])
def test_an_encoder_that_may_have_restarted_at_zero_is_homed_again(rig_of, silence, unhomed):
    """It reads zero again wherever the joint was put while the power was off."""
    rig = rig_of("odrive", f"{SLIDER}.home=0").connect()
    rig.map.home(rig.run(0).position)
    rig.inject(cut=True)
    rig.run(silence)
    rig.inject()
    rig.run(0.02)
    assert rig.map.unhomed == unhomed


def test_homing_gives_a_single_turn_encoder_only_its_turn(rig_of):
    geared = [f"{SLIDER}.{key}" for key in ("radius=0.05", "home=0.6", "encoder=single_turn")]
    rig = rig_of("dynamixel", "start={position: {slider: 0.7}}", *geared).connect()
    assert abs(rig.run(0).position[0] - 0.7) > 0.3
    rig.map.home(rig.run(0).position)
    assert rig.run(0).position[0] == pytest.approx(0.7, abs=1e-4)


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The example's task, with its driver also installed as the module `my_board`."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, symlinks=True)
    text = (EXAMPLE / "driver.py").read_text()
    (tmp_path / "my_board.py").write_text(text)
    (tmp_path / "later.py").write_text("from __future__ import annotations\n" + text)
    (tmp_path / "broken.py").write_text("import nothing_like_it")
    (about := tmp_path / "my_board-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: my_board\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[poise.drivers]\nboard = my_board:Board\n")
    monkeypatch.syspath_prepend(tmp_path)
    return lambda *changes: poise.load_task(tmp_path / "task.yaml", changes)


@pytest.mark.parametrize("name", ["driver.py:Board", "later.py:Board", "my_board:Board", "board"])
def test_a_driver_is_found_by_file_module_or_entry_point(example, tmp_path, name):
    kind, options, actuators = checked_driver(example(f"hardware.driver={name}"))
    assert (kind.__name__, options.port) == ("Board", str(tmp_path / "board"))
    assert actuators.axes[0].effort_limit == pytest.approx(2 / 6 / 0.08)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("hardware.driver=odriv", "Did you mean 'odrive'.*board"),
        ("hardware.driver=none.py:Board", "names no file"),
        ("hardware.driver=driver.py:Bord", "Did you mean 'Board'"),
        ("hardware.driver=broken.py:Board", "broken.py failed: ModuleNotFoundError"),
        ("hardware.driver=pathlib:Path", r"is not a driver. Give it read\(\)"),
        ("hardware.boud=1", "hardware.boud: .*Did you mean 'baud'"),
        ("hardware=null", "hardware.driver: is required"),
    ],
)
def test_a_user_s_driver_is_run_and_checked_only_when_it_is_needed(example, change, complaint):
    task = example(change)
    with pytest.raises(InputError, match=f"task.yaml: .*{complaint}"):
        checked_driver(task)


def test_paths_are_anchored_for_a_task_that_is_written_elsewhere(example, tmp_path):
    driver, port = f"{tmp_path}/driver.py:Board", f"{tmp_path}/board"
    assert anchored_keys(example()) == {"driver": driver, "port": port}
    block = "driver: odrive, port: can0, adds_gravity: false, safe_action: zero"
    task = example(f"hardware={{{block}, actuators: {{hinge: {{id: 0}}}}}}")
    assert anchored_keys(task) == {"endpoints": [f"{tmp_path}/flat_endpoints.json"]}
