"""`poise init` writes a task that loads, runs and says what it assumed."""

import json
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from ruamel.yaml import YAML

from poise import InputError, load_task
from poise.advice.anatomy import Anatomy
from poise.advice.examination import examine
from poise.cli.main import main
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.model.urdf import read_urdf
from poise.tasks.catalog import bundled_tasks
from poise.tasks.json_schema import PUBLISHED
from urdf_text import LIMIT, chain, joint, link, mimic, write_robot

ZEROS = '<limit lower="0" upper="0" effort="0" velocity="0"/>'
STRONG = LIMIT.replace('"5"', '"50"')


@pytest.fixture
def poise(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, from a new folder, and returns its status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["poise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("robot", ["arm", "cartpole", "pendulum"])
def test_the_task_moves_the_robot_and_succeeds_as_it_stands(poise, robot):
    assert poise("init", robot, "--out", "task.yaml")[0] == 0
    task = load_task("task.yaml")
    assert examine(task, 0) == []
    assert run_episode(Setup(task, 0)).verdict == "success"
    brief = load_task("task.yaml", ["duration=0.1", "success.hold=0"])
    assert "stopped short" in run_episode(Setup(brief, 0)).reason


def test_the_task_names_the_schema_and_obeys_it(poise):
    poise("init", "arm", "--out", "task.yaml")
    text = Path("task.yaml").read_text()
    assert text.startswith(f"# yaml-language-server: $schema={PUBLISHED.as_uri()}\n")
    jsonschema.validate(YAML(typ="safe").load(text), json.loads(PUBLISHED.read_text()))


@pytest.mark.parametrize(
    ("robot", "override", "kind"),
    [
        ("cartpole", "goal.spread.slider=0.1", "position"),
        ("arm", "goal.spread=[0.1, 0, 0]", "xyz"),
        ("arm", "goal.position.joint1=1", "position"),
        ("arm", "goal.frame=link4", "xyz"),
        ("arm", "start.position.joint1=2", "xyz"),
    ],
)
def test_what_is_set_is_kept_and_the_rest_suits_it(poise, robot, override, kind):
    assert poise("init", robot, "--out", "task.yaml", "--set", override)[0] == 0
    task = load_task("task.yaml")
    assert task.settings == load_task("task.yaml", [override]).settings
    assert getattr(task.settings.goal, kind) and examine(task, 0) == []


def test_nothing_is_overwritten(poise):
    Path("mine.yaml").write_text("mine")
    Path("link.yaml").symlink_to("absent")
    for name in ("mine.yaml", "link.yaml", "."):
        status, said = poise("init", "arm", "--out", name)
        assert status == 2 and "exists already" in said
    assert Path("mine.yaml").read_text() == "mine" and not Path("absent").exists()


def test_zero_limits_become_stated_guesses_and_odd_names_stay_text(poise, tmp_path):
    names = {"null": "null", "1e3": "1e3", "a: #é&#10;rate: 1&#133;x": "a: #é\nrate: 1\x85x"}
    parts = "".join(chain(ZEROS, ZEROS, ZEROS))
    for i, written in enumerate(names):
        parts = parts.replace(f'name="j{i + 1}"', f'name="{written}"')
    (folder := tmp_path / "mes robôts").mkdir()
    urdf = write_robot(folder, parts, name="a #1: é.urdf")
    status, said = poise("init", urdf, "--out", "tâches/new.yaml", "--set", "robot.damping=0.1")
    assert status == 0 and said.count("GUESS") == 3
    moved = tmp_path.rename(tmp_path.with_name(tmp_path.name + " moved"))
    task = load_task(moved / "tâches/new.yaml")
    assert task.robot.driven_names == list(names.values()) and task.settings.rate is None
    assert task.robot.tree.joints[0].damping == 0.1
    level = np.abs(task.robot.gravity([np.pi / 2, 0, 0]))
    assert (level < task.robot.effort_limit).all() and (task.robot.effort_limit < 5 * level).all()


def gripper(first, second, extra=""):
    slide = '<limit lower="0" upper="0.04" effort="5" velocity="1"/>'
    return [
        joint(name, "l3", f"pad{i}", "prismatic", slide + extra * i, xyz=(0, 0, -0.5))
        + link(f"pad{i}", None)
        for i, name in enumerate([first, second])
    ]


def test_an_arm_gets_its_gripper_locked_and_a_forgotten_limit_from_its_other_joints(poise):
    tool = joint("mount", "l3", "my_tcp", "fixed", "", xyz=(0, 0, -0.45)) + link("my_tcp", None)
    parts = *chain(STRONG, STRONG, ""), *gripper("a", "b", mimic("a")), tool
    said = poise("init", write_robot(Path(), *parts), "--out", "task.yaml", "--json")[1]
    task = load_task("task.yaml")
    assert task.robot.driven_names == ["j1", "j2", "j3"] and task.frame == "my_tcp"
    assert (task.robot.effort_limit[2], task.robot.velocity_limit[2]) == (50, 3)
    assumed = {each["key"]: each["assumption"] for each in json.loads(said)["assumptions"]}
    assert "gripper" in assumed["robot.locked"] and "'j3'" in assumed["robot.effort_limit"]


def test_a_second_arm_is_no_gripper(tmp_path):
    arms = [
        joint(f"{side}{i}", f"{side}l{i - 1}" if i else "l3", f"{side}l{i}", xyz=(0, 0.3, 0))
        + link(f"{side}l{i}")
        for side in "ab"
        for i in range(3)
    ]
    tree = read_urdf(write_robot(tmp_path, *chain(LIMIT, LIMIT, LIMIT), *arms))
    assert Anatomy(tree).fingers() == []


def test_xacro_in_a_package_keeps_its_address_and_arguments(poise, tmp_path, monkeypatch):
    (package := tmp_path / "src" / "mine").mkdir(parents=True)
    write_robot(package, *chain(LIMIT.replace('"5"', '"$(arg most)"')), name="r.xacro")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(package.parent))
    init = "init", "package://mine/r.xacro", "--out", "task.yaml"
    status, said = poise(*init)
    assert status == 2 and "--set robot." in said and "xacro_args" in said
    assert poise(*init, "--set", "robot.xacro_args.most=7")[0] == 0
    task = load_task("task.yaml")
    assert (task.settings.robot.urdf, task.robot.effort_limit[0]) == ("package://mine/r.xacro", 7)


LEGS = [joint(f"{side}_hip", "base", side) + link(side) for side in ("left", "right")]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([joint("free", "base", "body", "floating"), link("body")], "floating joint"),
        (LEGS, "floating-base"),
        ([joint("j", "base", "arm"), link("arm", None)], "<inertial>"),
        ([joint("j", "base", "arm", "fixed"), link("arm")], "no joint can move"),
        ([*chain(LIMIT), joint("j2", "l1", "x", "prismatic", "", (0, 0, 1)), link("x")], "gravity"),
    ],
)
def test_a_robot_that_cannot_be_controlled_is_refused_with_the_cause(poise, parts, cause):
    status, said = poise("init", write_robot(Path(), *parts), "--out", "new/task.yaml")
    assert status == 2 and cause in said and "robot.urdf" in said and not Path("new").exists()


def test_legs_on_a_test_stand_are_accepted(poise):
    assert poise("init", write_robot(Path(), *LEGS), "--out", "task.yaml", "--fixed-base")[0] == 0


def test_a_robot_in_place_of_a_task_points_to_init(tmp_path):
    with pytest.raises(InputError, match="poise init"):
        load_task(write_robot(tmp_path, *chain(LIMIT)))


def test_check_exits_1_only_if_it_finds_a_problem(poise):
    status, said = poise("check", "cartpole_balance", "--set", "rate=2", "--json")
    assert status == 1 and [each["kind"] for each in json.loads(said)["problems"]] == ["rate"]
    status, said = poise("check", "cartpole_balance")
    assert status == 0 and "nothing wrong" in said


def test_tasks_lists_each_bundled_task_with_its_purpose(poise):
    rows = json.loads(poise("tasks", "--json")[1])["tasks"]
    assert [row["name"] for row in rows] == bundled_tasks()
    assert all(row["purpose"].endswith(".") and row["purpose"] in poise("tasks")[1] for row in rows)
