"""The files that a fit writes, and the command."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import poise
from poise.logs.writing import write_log
from poise.model.inertials import inertials_of
from shaking import shake
from urdf_text import joint, link, mimic

LIMIT = '<limit lower="-9" upper="9" effort="60" velocity="50"/>'
MESH = "<visual><geometry><mesh filename='{}'/></geometry></visual>"
# A driven joint with a fixed and a locked link on it, a follower, and a passive joint.
URDF = "\r\n".join(
    [
        "<?xml version='1.0' encoding='ISO-8859-1'?>",
        '<!-- Größe: <mass value="7"/> -->',
        '<robot name="odd"><link name="base"/>',
        joint("drive", "base", "upper", extra=LIMIT),
        link(
            "upper",
            1.0,
            rpy=(0.3, 0.2, 0.1),
            moments=(0.02, 0.015, 0.01),
            extra=MESH.format("meshes/a.stl"),
        ),
        joint("weld", "upper", "cover", "fixed", "", xyz=(0.05, 0, -0.3), rpy=(0.5, 0, 0)),
        link("cover", 0.8, extra=MESH.format("../b.stl")),
        joint("clamp", "upper", "jaw", extra=LIMIT, xyz=(0, 0.1, -0.2)) + link("jaw", 0.7),
        joint("marker", "upper", "frame", "fixed", "") + "<link name='frame' />",
        joint("geared", "base", "twin", extra=LIMIT + mimic("drive", -0.5)) + link("twin", 0.5),
        joint(
            "free",
            "upper",
            "lower",
            "continuous",
            "<dynamics\tdamping = '0.05' />",
            xyz=(0, 0, -0.4),
        ),
        link("lower", 0.5),
        "</robot>",
    ]
).encode("latin-1")
TASK = """
robot: {urdf: robot.urdf, locked: {clamp: 0.4}, friction: {drive: 0.01}}
goal: {position: {drive: 0.5}}
sensors: {position_noise: 1e-4, velocity_noise: 0.005}
cost: [{term: python, weight: 1, function: 'mine.py:calm'}]
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("project") / "robot"
    (home / "meshes").mkdir(parents=True)
    for mesh in ("meshes/a.stl", "../b.stl"):
        (home / mesh).write_text("solid\nendsolid\n")
    (home / "robot.urdf").write_bytes(URDF)
    (home / "task.yaml").write_text(TASK)
    (home / "mine.py").write_text("def calm(robot, q, v, u):\n    return v\n")
    return home


@pytest.fixture(scope="module")
def log(home):
    truth = ["simulator={mass_scale: 0.4, friction: {drive: 0.3}}", "robot.armature={drive: 0.1}"]
    return shake(poise.load_task(home / "task.yaml", truth), 12, delay=0.01)


@pytest.fixture(scope="module")
def fit(home, log):
    return poise.fit(poise.load_task(home / "task.yaml"), log)


def test_the_written_task_has_the_fitted_dynamics_from_any_folder(fit, tmp_path, monkeypatch):
    poise.write_fit(fit, tmp_path / "out")
    monkeypatch.chdir("/")
    task = poise.load_task(tmp_path / "out" / "task.yaml")
    assert fit.unseen.after < fit.unseen.before / 30
    assert inertials_of(task.robot.tree).values == pytest.approx(
        fit.identified.robot.parameters.values, abs=1e-7
    )
    assert inertials_of(task.robot.tree).values == pytest.approx(
        fit.robot.parameters.values, abs=1e-11
    )
    assert task.settings.sensors.delay == pytest.approx(0.01, abs=0.001)
    assert task.simulated_tree is task.robot.tree


def test_each_link_stays_possible_and_a_frame_stays_massless(fit):
    for name in ("upper", "cover", "jaw", "twin", "lower"):
        a, b, c = np.linalg.eigvalsh(fit.tree.links[name].inertia)
        assert fit.tree.links[name].mass > 0 and a >= 0 and a + b >= c
    assert fit.tree.links["frame"].mass == 0


def test_the_urdf_differs_only_in_numbers_and_in_friction_that_it_lacked(fit, tmp_path):
    def skeleton(text):
        text = re.sub(rb'<dynamics damping="\S+" friction="\S+"/>| friction="\S+"', b"", text)
        numbers = rb"""((?:xyz|value|i[xyz]{2}|damping) ?= ?["'])[-+.e\d ]+"""
        return re.sub(numbers, rb"\1", text)

    poise.write_fit(fit, tmp_path)
    written = (tmp_path / "robot.urdf").read_bytes()
    assert written != URDF and skeleton(written) == skeleton(URDF)
    assert b'<mass value="7"/>' in written


def test_meshes_are_found_or_named(fit, tmp_path):
    notes = poise.write_fit(fit, tmp_path / "out")
    assert poise.load_task(tmp_path / "out" / "task.yaml").robot.tree.links["upper"].visuals
    assert "../b.stl" in notes[0]


def test_a_simulated_robot_that_differs_from_the_urdf_stays_as_it_was(home, log, tmp_path):
    task = poise.load_task(home / "task.yaml", ["simulator.mass_scale=0.4"])
    fit = poise.fit(task, log)
    poise.write_fit(fit, tmp_path)
    written = poise.load_task(tmp_path / "task.yaml")
    assert written.simulated_tree.path == home / "robot.urdf"
    assert inertials_of(written.robot.tree).values == pytest.approx(
        fit.robot.parameters.values, abs=1e-11
    )


def test_xacro_is_written_expanded(home, log, tmp_path):
    text = URDF.replace(b'name="odd"', b'name="odd" xmlns:xacro="http://www.ros.org/wiki/xacro"')
    (tmp_path / "r.xacro").write_bytes(text.replace(b'value="0.8"', b'value="$(arg cover)"'))
    overrides = [f"robot.urdf={tmp_path}/r.xacro", "robot.xacro_args={cover: 0.8}"]
    fit = poise.fit(poise.load_task(home / "task.yaml", overrides), log)
    poise.write_fit(fit, tmp_path / "out")
    tree = poise.load_task(tmp_path / "out" / "task.yaml").robot.tree
    assert inertials_of(tree).values == pytest.approx(fit.robot.parameters.values, abs=1e-11)


def test_the_user_s_own_files_are_never_overwritten(fit, home):
    with pytest.raises(poise.InputError, match="--overwrite"):
        poise.write_fit(fit, home)
    with pytest.raises(poise.InputError, match="what the fit starts from"):
        poise.write_fit(fit, home, overwrite=True)
    assert (home / "robot.urdf").read_bytes() == URDF


def command(*arguments):
    words = [Path(sys.executable).with_name("poise"), *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


def write_pendulum_log(path, *differences):
    task = poise.load_task("pendulum_swingup", differences)
    write_log(path, shake(task, 8), task.robot, task.settings.sensors)
    path.write_text(path.read_text().replace("hinge/effort", "motor"))
    return ["fit", "pendulum_swingup", path, "--column", "hinge/effort=motor"]


def test_the_command_reports_and_never_overwrites_unasked(tmp_path):
    words, out = write_pendulum_log(tmp_path / "a.csv", "simulator.mass_scale=0.7"), tmp_path / "o"
    done = command(*words, "--out", out, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0 and report["error_after"] < report["error_before"] / 30
    assert "pole centre y" in report["unidentified"] and "pole centre y" not in report["changes"]
    assert (out / "fit.png").read_bytes().startswith(b"\x89PNG")
    again = command(*words, "--out", out)
    assert again.returncode == 2 and "--overwrite" in again.stderr


def test_a_urdf_that_is_right_is_written_unchanged(tmp_path):
    done = command(*write_pendulum_log(tmp_path / "a.csv"), "--out", tmp_path / "out")
    assert done.returncode == 0 and "The URDF explains this log" in done.stdout
    given = poise.load_task("pendulum_swingup")
    written = poise.load_task(tmp_path / "out" / "task.yaml")
    assert written.robot.tree.path.read_bytes() == given.robot.tree.path.read_bytes()
    assert written.settings.sensors == given.settings.sensors
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["success"] and not report["changed"] and not report["changes"]


def test_the_manual_s_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "fitting.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^poise (.*)", page, re.M):
        done = command(*line.split())
        assert done.returncode == 0, done.stdout + done.stderr
    exec(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)[0], {})
    assert (tmp_path / "fitted_again" / "robot.urdf").exists()
