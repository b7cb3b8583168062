"""The `poise` command, as a process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from urdf_text import LIMIT, joint, link, mimic, write_robot


def poise(*arguments):
    command = [Path(sys.executable).with_name("poise"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_run_prints_one_json_object_and_exits_0_on_success():
    done = poise("run", "cartpole_balance", "--controller", "lqr", "--seed", 3, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert (report["success"], report["seed"], report["robot_seconds"]) == (True, 3, 10)


def test_an_unreachable_goal_exits_1_and_says_how_far_the_robot_stopped():
    done = poise("run", "arm_reach", "--set", "goal.xyz=[2, 0, 1]")
    assert done.returncode == 1
    assert "'tool' was 1.28 m away" in done.stdout


def test_eval_counts_successes_and_agrees_with_run():
    strict = ["cartpole_swingup", "--set", "success.tolerance=0.018", "--json"]
    done = poise("eval", *strict, "--episodes", 8, "--seed", 2, "--jobs", 2)
    report = json.loads(done.stdout)
    assert report["episodes"] == 8 and 0 < report["successes"] < 8 and done.returncode == 1
    alone = json.loads(poise("run", *strict, "--seed", 9).stdout)
    assert alone == {"task": "cartpole_swingup", **report["results"][-1]}


def test_check_lists_every_kind_of_joint(tmp_path):
    parents = {"a": "base", "b": "a", "c": "b", "d": "b", "e": "b"}
    extras = {"d": mimic("to_a"), "e": mimic("to_c")}
    joints = [
        joint(f"to_{k}", parents[k], k, extra=LIMIT + extras.get(k, ""), xyz=(0, 0, -0.4))
        for k in parents
    ]
    write_robot(tmp_path, *map(link, parents), *joints)
    task = tmp_path / "task.yaml"
    task.write_text(
        "robot: {urdf: robot.urdf, driven: [to_a], locked: {to_c: 0.1}}\n"
        "goal: {position: {to_a: 0}}\n"
    )
    report = json.loads(poise("check", task, "--json").stdout)
    roles = [report[role] for role in ("driven", "passive", "locked", "mimic")]
    assert roles == [["to_a"], ["to_b"], ["to_c", "to_e"], ["to_d"]]
    text = poise("check", task).stdout
    assert "to_d mimics 1 * to_a + 0, and is coupled" in text
    assert "to_e mimics 1 * to_c + 0, and is locked" in text


@pytest.mark.parametrize("command", ["run", "eval", "check"])
def test_a_broken_urdf_exits_2_with_one_message(tmp_path, command):
    write_robot(tmp_path, '<link name="arm"/>', joint("elbow", "base", "arm"))
    (tmp_path / "task.yaml").write_text("robot: {urdf: robot.urdf}\ngoal: {position: {elbow: 0}}")
    done = poise(command, tmp_path / "task.yaml", "--json")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert all(word in done.stderr for word in ("task.yaml", "robot.urdf", "elbow", "inertia"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "missing.yaml"],
        ["run", "arm_reach", "--set", "rate"],
        ["eval", "x", "--episodes", 0],
    ],
)
def test_other_bad_input_exits_2_without_a_traceback(arguments):
    done = poise(*arguments)
    assert done.returncode == 2 and "Error" in done.stderr and "Traceback" not in done.stderr


def test_learn_keeps_its_budget_and_its_result_runs_and_is_not_overwritten(tmp_path):
    learn = ["learn", "cartpole_swingup", "--method", "mpc-no-model", "--out", tmp_path / "out"]
    done = poise(*learn, "--budget", 4.02, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0 and report["robot_seconds"] == 4.0
    assert len(done.stderr.split("from the goal")) == len(report["rounds"]) + 1
    assert poise("run", "cartpole_swingup", "--learned", tmp_path / "out").returncode == 0
    again = poise(*learn, "--budget", 1)
    assert again.returncode == 2 and "--overwrite" in again.stderr


@pytest.mark.parametrize(
    ("method", "budget", "cause"),
    [("mcp", 3, "'mpc'"), ("mpc", "nan", "--budget must be"), ("mpc", 0.1, "too short")],
)
def test_learn_refuses_a_bad_method_or_budget_and_leaves_no_folder(tmp_path, method, budget, cause):
    options = ["--method", method, "--budget", budget, "--out", tmp_path / "out"]
    done = poise("learn", "cartpole_swingup", *options)
    assert done.returncode == 2 and cause in done.stderr and not (tmp_path / "out").exists()
