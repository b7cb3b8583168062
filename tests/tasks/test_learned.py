"""Stored models: what comes back, and what is refused."""

import json

import numpy as np
import pytest
import safetensors.numpy

import poise
from poise.core.paths import share_dir
from poise.model.steps import LinearSteps
from poise.tasks.learned import FILE, Learned


@pytest.fixture
def stored(tmp_path):
    robot = poise.load_task("cartpole_swingup").robot
    Learned.of(robot.with_parameters(mass=[2.0, 0.5], friction=[0.3, 0.0])).write(tmp_path)
    return tmp_path


def rewrite(folder, change):
    arrays = safetensors.numpy.load_file(folder / FILE)
    about = json.loads(arrays["about"].tobytes())
    change(arrays, about)
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    safetensors.numpy.save_file(arrays, folder / FILE)


def test_a_stored_model_moves_as_it_did_and_leaves_the_simulated_robot_alone(stored):
    task = poise.load_task("cartpole_balance", learned=stored)
    assert task.robot.mass_matrix([0, 0])[0, 0] == 2.5
    assert task.robot.inverse_dynamics([0, 0], [1, 0], [0, 0])[0] == pytest.approx(0.1 + 0.3)
    assert task.simulated_tree.links["cart"].mass == 0.5


@pytest.mark.parametrize(
    ("task", "overrides", "cause"),
    [
        ("pendulum_swingup", [], "for the robot 'cartpole', not for 'pendulum'"),
        ("cartpole_swingup", ["robot.driven=[slider, hinge]", "robot.effort_limit=9"], "'passive'"),
    ],
)
def test_a_model_of_another_robot_is_refused(stored, task, overrides, cause):
    with pytest.raises(poise.InputError, match=cause):
        poise.load_task(task, overrides, stored)


def test_a_model_of_other_geometry_is_refused(stored):
    text = (share_dir() / "urdf/cartpole.urdf").read_text()
    (stored / "turned.urdf").write_text(text.replace('axis xyz="0 1 0"', 'axis xyz="0 -1 0"'))
    with pytest.raises(poise.InputError, match="joint 'hinge' lies elsewhere"):
        poise.load_task("cartpole_swingup", [f"robot.urdf={stored / 'turned.urdf'}"], stored)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arrays, about: about.update(format=99), "format 99.*Upgrade"),
        (lambda arrays, about: about.update(form="spline"), "spline"),
        (lambda arrays, about: about.pop("joints"), "damaged"),
        (lambda arrays, about: arrays.pop("mass"), "damaged"),
        (lambda arrays, about: arrays.update(mass=np.ones(3)), "do not suit"),
        (lambda arrays, about: arrays.update(mass=np.full(2, np.nan)), "not finite"),
        (lambda arrays, about: arrays.update(mass=-np.ones(2)), "negative|without moving any mass"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(stored, change, cause):
    rewrite(stored, change)
    with pytest.raises(poise.InputError, match=cause):
        poise.Controller(poise.load_task("cartpole_swingup"), learned=stored)


def test_a_cut_file_and_an_empty_folder_are_named(stored):
    (stored / FILE).write_bytes((stored / FILE).read_bytes()[:-9])
    with pytest.raises(poise.InputError, match="damaged"):
        Learned.read(stored)
    (stored / FILE).unlink()
    with pytest.raises(poise.InputError, match="holds no model"):
        Learned.read(stored)


def test_a_model_for_each_step_is_refused_and_not_dropped():
    robot = poise.load_task("pendulum_swingup").robot
    states = np.zeros((3, 2))
    steps = LinearSteps(0.05, states, np.zeros((3, 1)), states, np.zeros((3, 2, 3)))
    with pytest.raises(poise.InputError, match="for each step"):
        Learned.of(robot.with_steps(steps))
