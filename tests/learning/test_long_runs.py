"""Checkpoints, --resume, --overwrite and --jobs."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.core.errors import InputError
from poise.core.laws import Schedule
from poise.core.paths import share_dir
from poise.learning import folder, trials
from poise.learning.checkpoint import Checkpoint, advanced
from poise.learning.learner import Options
from poise.learning.methods import METHODS, TEACHERS, learner_for
from poise.learning.parcel import Parcel
from poise.learning.state import from_bytes, to_bytes
from poise.tasks.learned import FILE

QUICK = [
    "cartpole_balance",
    "--method",
    "local-lqr",
    "--set",
    "learning={duration: 0.25, samples: 2}",
]
SHORT = ["learning.duration=0.6", "learning.conditions=2", "learning.samples=2"]
CASES = {
    "mpc": ("cartpole_swingup", ["duration=1"], 3),
    "mpc-no-model": ("cartpole_swingup", ["duration=1"], 3),
    "local-lqr": ("arm_reach", [*SHORT, "simulator.adds_gravity=true"], 6),
    "gps": ("cartpole_balance", [*SHORT, "learning.hidden=[4]"], 5),
    "gps-importance": ("cartpole_balance", [*SHORT, "learning.hidden=[4]"], 20),
    "reinforce": ("cartpole_balance", SHORT, 16),
    "pegasus": ("cartpole_balance", SHORT, 0),
    "planner": ("cartpole_balance", [*SHORT, "learning.hidden=[4]"], 0),
}


def learn(out, *options, budget=1.5):
    arguments = ["learn", *options, "--budget", budget, "--out", out]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def start(out, *options, budget=1.5):
    command = [Path(sys.executable).with_name("poise"), "learn", *QUICK, "--out", out, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, "--budget", str(budget)], start_new_session=True, **pipes)


def contents(out):
    return {str(f.relative_to(out)): f.read_bytes() for f in out.rglob("*") if f.is_file()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    assert learn(out, *QUICK).exit_code == 0
    return out


@pytest.mark.parametrize("name", [*METHODS, *TEACHERS])
def test_a_new_learner_goes_on_from_a_checkpoint_as_the_old_one_does(name):
    task, overrides, budget = CASES[name]
    method, options = ("gps", Options(teacher=name)) if name in TEACHERS else (name, Options())
    old, run = learner_for(method, task, overrides, options), Checkpoint({}, 0, budget)
    # The arm is weighed in a round of its own.
    for _ in range(1 + (task == "arm_reach")):
        run = advanced(old, run)
    wanted = advanced(old, run)
    assert wanted.result is not None and wanted.state != run.state
    new = learner_for(method, task, overrides, options)
    assert advanced(new, from_bytes(to_bytes(run))) == wanted


def test_a_state_keeps_its_types_and_holds_no_foreign_object():
    law = Schedule(np.eye(3)[::2].T, np.array(2.0), np.zeros((0, 2)), np.arange(3) > 0)
    state = {(1, "a"): [law, (None, True, -np.inf, 0.1 + 0.2, 2**62)], "b": b"\0"}
    assert repr(from_bytes(to_bytes(state))) == repr(state)

    @dataclass
    class Foreign:
        number: int

    with pytest.raises(TypeError, match="Foreign"):
        to_bytes(Foreign(1))


def test_the_folder_holds_the_curve_and_a_larger_budget_goes_on(unbroken, tmp_path):
    assert set(contents(unbroken)) == {FILE, "checkpoint.safetensors", "curve.csv", "curve.png"}
    assert (unbroken / "curve.png").read_bytes().startswith(b"\x89PNG")
    shutil.copytree(unbroken, out := tmp_path / "out")
    done = learn(out, *QUICK, "--resume", "--json", budget=2.5)
    report, before = json.loads(done.stdout), (unbroken / "curve.csv").read_text()
    assert report["robot_seconds"] == 2.5 and f"cost {report['rounds'][-1]['cost']:.4g}" in (
        done.stderr
    )
    table = (out / "curve.csv").read_text()
    assert table.startswith(before)
    costs = [float(row["cost"]) for row in csv.DictReader(table.splitlines())]
    assert costs == [each["cost"] for each in report["rounds"]]


def test_a_break_at_any_write_resumes_to_the_same_files(unbroken, tmp_path, monkeypatch):
    write = folder._write

    for allowed in (0, 1, 2, 6):
        left = iter(range(allowed))

        def breaking(file, content, left=left):
            if next(left, None) is None:
                file.with_name("writing.draft").write_bytes(content[:9])
                raise SystemExit(9)
            write(file, content)

        monkeypatch.setattr(folder, "_write", breaking)
        out = tmp_path / str(allowed)
        assert learn(out, *QUICK).exit_code == 9
        monkeypatch.undo()
        assert learn(out, *QUICK, "--resume").exit_code == 0
        assert contents(out) == contents(unbroken)


def test_a_run_that_is_killed_and_interrupted_and_in_parallel_equals_an_unbroken_one(tmp_path):
    assert learn(tmp_path / "whole", *QUICK, budget=8).exit_code == 0
    out = tmp_path / "broken"
    for number, options in ((signal.SIGKILL, []), (signal.SIGINT, ["--jobs", "2"])):
        process = start(out, "--resume", *options, budget=8)
        assert any("cost" in line for line in iter(process.stderr.readline, ""))
        if number == signal.SIGKILL:
            with pytest.raises(InputError, match="another run is writing"):
                os.killpg(process.pid, signal.SIGSTOP)
                learn(out, *QUICK, "--overwrite")
        os.killpg(process.pid, number)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    assert learn(out, *QUICK, "--resume", budget=8).exit_code == 0
    assert contents(out) == contents(tmp_path / "whole")


def test_each_of_several_seeds_equals_a_run_of_its_own(unbroken, tmp_path):
    process = start(tmp_path, "--seeds", "2", "--jobs", "2", "--json")
    report = json.loads(process.communicate(timeout=120)[0])
    assert [run["seed"] for run in report["runs"]] == [0, 1] and process.returncode == 0
    first, second = contents(tmp_path / "seed-0"), contents(tmp_path / "seed-1")
    assert first.items() < contents(unbroken).items() and first[FILE] != second[FILE]
    with pytest.raises(InputError, match="--seeds"):
        learn(tmp_path, *QUICK, "--resume")


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        (["--seed", 4], "--seed was 0 and is now 4"),
        (["--method", "pegasus"], "--method was local-lqr and is now pegasus"),
        (["--set", "sensors.delay=0.05"], "sensors.delay was 0.0 and is now 0.05"),
        (["--overwrite"], "not both"),
    ],
)
def test_resuming_another_run_is_refused_and_names_the_difference(unbroken, options, difference):
    before = contents(unbroken)
    with pytest.raises(InputError, match=difference):
        learn(unbroken, *QUICK, "--resume", *options)
    assert contents(unbroken) == before


def test_resuming_with_another_option_is_refused(tmp_path):
    options = [*QUICK, "--method", "reinforce", "--policy", "logistic"]
    assert learn(tmp_path, *options, budget=3).exit_code == 0
    with pytest.raises(InputError, match="--policy was logistic and is now softmax; --plain was"):
        learn(tmp_path, *options, "--policy", "softmax", "--plain", "--resume", budget=3)


def test_a_smaller_budget_a_damaged_checkpoint_and_none_are_refused(unbroken, tmp_path):
    shutil.copytree(unbroken, out := tmp_path / "out")
    with pytest.raises(InputError, match="--budget was 1"):
        learn(out, *QUICK, "--resume", budget=1)
    (file := out / "checkpoint.safetensors").write_bytes(file.read_bytes()[:-5])
    with pytest.raises(InputError, match="damaged"):
        learn(out, *QUICK, "--resume")
    file.unlink()
    with pytest.raises(InputError, match="no checkpoint"):
        learn(out, *QUICK, "--resume")


def test_overwrite_sets_the_old_result_aside_until_there_is_a_new_one(
    unbroken, tmp_path, monkeypatch
):
    shutil.copytree(unbroken, out := tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match="too short"):
        learn(out, *QUICK, "--overwrite", budget=0.1)
    assert contents(out) == before
    monkeypatch.setattr(trials, "simulate", lambda *_: sys.exit(9))
    for _ in range(2):
        assert learn(out, *QUICK, "--overwrite", "--seed", 1).exit_code == 9
        assert not (out / FILE).exists() and contents(out / "earlier-run") == contents(unbroken)
    monkeypatch.undo()
    assert learn(out, *QUICK, "--resume", "--seed", 1).exit_code == 0
    assert contents(out).keys() == before.keys() and contents(out)[FILE] != before[FILE]
    assert not (out / "earlier-run").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "mpc", "--device", "cpu"], "--device is of no use to mpc"),
        (["--method", "mpc", "--jobs", 2], "--jobs"),
        (["--method", "gps", "--policy", "gaussian"], "use: reinforce, pegasus"),
        (["--method", "pegasus", "--plain"], "--plain"),
        (["--method", "reinforce", "--policy", "logistc"], "'logistic'"),
        (["--method", "reinforce", "--backend", "ray"], "RAY_ADDRESS"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_done(tmp_path, monkeypatch, options, cause):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with pytest.raises(InputError, match=cause):
        learn(tmp_path / "out", "cartpole_balance", *options)
    assert not (tmp_path / "out").exists()


def test_a_parcel_needs_none_of_the_user_s_files_and_knows_when_they_change(tmp_path):
    (mine := tmp_path / "mine").mkdir()
    mesh = '<collision><geometry><mesh filename="tip.obj"/></geometry></collision></link>'
    text = (share_dir() / "urdf/cartpole.urdf").read_text()
    (mine / "robot.urdf").write_text(mesh.join(text.rsplit("</link>", 1)))
    identities = []
    for shape in ("v 0 0 0\n", "v 0 0 1\n"):
        (mine / "tip.obj").write_text(shape)
        task = poise.load_task("cartpole_balance", [f"robot.urdf={mine / 'robot.urdf'}"])
        identities.append((parcel := Parcel.of(task)).identity())
    assert identities[0]["robot"]["urdf"] != identities[1]["robot"]["urdf"]
    shutil.rmtree(mine)
    links = parcel.build(tmp_path).simulated_tree.links.values()
    meshes = [each.mesh.read_text() for link in links for each in link.collisions if each.mesh]
    assert meshes == [shape]
