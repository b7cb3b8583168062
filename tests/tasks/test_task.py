import math

import numpy as np
import pytest

from poise import ILQR, InputError, load_task
from poise.control.reach import Reach
from poise.control.swing import Swing
from poise.tasks.catalog import bundled_tasks
from urdf_text import chain, joint, link, mimic, write_robot


def test_the_bundled_cart_pole_is_the_standard_one():
    """Against the textbook equations of a 0.5 kg cart with a uniform 0.5 kg, 0.5 m pole."""
    task = load_task("cartpole_swingup")
    angle, speed, spin, force = 0.7, 0.4, -2.0, 3.0
    coupling, inertia = 0.5 * 0.25, 0.5 * 0.5**2 / 3
    mass = [[1.0, -coupling * math.cos(angle)], [-coupling * math.cos(angle), inertia]]
    pull = force - 0.1 * speed - coupling * math.sin(angle) * spin**2
    expected = np.linalg.solve(mass, [pull, -coupling * 9.81 * math.sin(angle)])
    assert task.robot.acceleration([0, angle], [speed, spin], [force]) == pytest.approx(expected)
    assert (task.rate, task.duration, task.robot.effort_limit[0]) == (20, 3, 10)


def test_the_strategy_follows_from_the_motors_and_the_goal():
    strategies = {name: type(load_task(name).derived.strategy) for name in bundled_tasks()}
    assert strategies == {
        "arm_reach": Reach,
        "cartpole_balance": Swing,
        "cartpole_swingup": Swing,
        "peg_insertion": Reach,
        "pendulum_swingup": Swing,
    }
    strong = load_task("pendulum_swingup", ["robot.effort_limit=20"])
    assert isinstance(strong.derived.strategy, Reach)


def test_an_unnamed_joint_starts_at_zero_or_mid_range_and_keeps_that_as_its_goal():
    overrides = ["robot.position_limit={joint3: [1, 2]}", "goal={position: {joint1: 1}}"]
    task = load_task("arm_reach", overrides)
    assert task.start == pytest.approx([0, 0.3, 1.5, 1.5, 0, 0.8, 0])
    assert task.target.position == pytest.approx([1, 0.3, 1.5, 1.5, 0, 0.8, 0])


def test_spreads_are_uniform_and_stay_inside_the_limits():
    task = load_task("cartpole_balance", ["start.position.slider=1", "start.spread.slider=0.5"])
    starts = np.array([task.draw_start(seed) for seed in range(200)]) - [0, math.pi]
    assert starts.min(axis=0) == pytest.approx([0.5, -0.15], abs=0.01)
    assert starts.max(axis=0) == pytest.approx([1.0, 0.15], abs=0.01) and starts.max() <= 1
    arm = load_task("arm_reach", ["goal.spread=0.1"])
    goals = np.array([arm.draw_goal(seed).xyz for seed in range(200)]) - arm.target.xyz
    assert np.abs(goals).max(axis=0) == pytest.approx([0.1] * 3, abs=0.01)


def test_every_reference_task_loads(test_data):
    tasks = [load_task(path) for path in sorted((test_data / "tasks").glob("*.yaml"))]
    assert [task.robot.m for task in tasks] == [7, 1, 6]


def test_a_python_residual_steers_the_plan(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import casadi\ndef tilt(robot, q, v, u):\n    return [casadi.sin(q[0]) - 0.2, 0.1 * v]\n"
    )
    (tmp_path / "task.yaml").write_text(
        "robot: {urdf: pendulum}\ngoal: {position: {hinge: 0}}\nplanner: {horizon: 60}\n"
        "cost: [{term: python, function: 'mine.py:tilt', weight: 10}, {term: effort, weight: 1e-6}]"
    )
    plan = ILQR(load_task(tmp_path / "task.yaml")).solve([0, 0])
    assert plan.xs[-1, 0] == pytest.approx(math.asin(0.2), abs=1e-3)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def other(robot, q, v, u): return q", "unknown function 'mine'.*other"),
        ("def mine(q): return q", r"f\(robot, q, v, u\)"),
        ("import math\ndef mine(robot, q, v, u): return math.sin(q[0])", "CasADi"),
        ("def mine(robot, q, v, u): return q if q[0] > 0 else -q", "if_else"),
        ("def mine(:", "SyntaxError"),
    ],
)
def test_a_broken_python_residual_is_named(tmp_path, source, complaint):
    (tmp_path / "f.py").write_text(source)
    cost = f"cost=[{{term: python, function: '{tmp_path}/f.py:mine', weight: 1}}]"
    with pytest.raises(InputError, match=f"cost.0: .*{complaint}"):
        load_task("pendulum_swingup", [cost])


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("planner.horizn=3", "planner.horizn.*horizon"),
        ("planner.horizon=1000000", "planner.horizon.*5000"),
        ("planner.integrator=rk4", "planner.integrator.*midpoint"),
        ("start.position.joint22=0", "start.position: .*'joint2'"),
        ("start.position.joint2=90", "start.position: 90 is outside.*'joint2'.*rad"),
        ("goal.frame=Tool", "goal.frame: .*Did you mean 'tool'"),
        ("goal.frame=base", "goal.frame: .*no joint moves"),
        ("goal.position={joint1: 0}", "goal: .*not both"),
        ("goal.xyz=null", "goal: .*frame and xyz"),
        ("goal.xyz=[1e300, 0, 0]", "goal.xyz"),
        ("success.tolerance={joint1: 1}", "success.tolerance: .*one number"),
        ("cost=[{term: state, weight: 0}]", "cost: every weight is 0"),
        ("cost=[{term: stat, weight: 1}]", "cost.0.*state"),
        ("cost=[{term: frame_orientation, weight: 1}]", "cost.0: .*goal.rpy"),
        ("simulator.urdf=cartpole", "simulator.urdf: "),
        ("simulator.payload={mass: 1, frame: hand}", "simulator.payload.frame"),
        ("simulator.scene=nowhere.urdf", "simulator.scene"),
        ("guard.timeout=0.001", "guard.timeout: .*period"),
        ("planner.lifetime=0.001", "planner.lifetime: "),
        ("hardware={driver: mine, safe_action: hold}", "hardware.adds_gravity"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file_and_key(override, complaint):
    with pytest.raises(InputError, match=f"arm_reach.*{complaint}"):
        load_task("arm_reach", [override]).derived  # noqa: B018


def test_a_misspelt_bundled_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'cartpole_swingup'"):
        load_task("cartpole_swing_up")


def test_a_pose_with_a_singular_mass_matrix_is_named(tmp_path):
    """A Z-Y-Z wrist whose inner links are massless: at 0 its outer axes line up."""
    wrist = [
        joint("a", "base", "one", axis=(0, 0, 1)) + link("one", mass=None),
        joint("b", "one", "two") + link("two", mass=None),
        joint("c", "two", "hand", axis=(0, 0, 1)) + link("hand"),
    ]
    write_robot(tmp_path, *wrist)
    (tmp_path / "task.yaml").write_text("robot: {urdf: robot.urdf}\ngoal: {position: {b: 1}}")
    with pytest.raises(InputError, match=r"task\.yaml: start\.position: .*robot\.armature"):
        ILQR(load_task(tmp_path / "task.yaml"))
    assert load_task(tmp_path / "task.yaml", ["robot.armature=0.01"]).rate == 200


@pytest.mark.parametrize(("multiplier", "wraps"), [(2, 1), (0.5, 0)])
def test_a_leader_wraps_only_if_a_turn_brings_its_follower_back(tmp_path, multiplier, wraps):
    write_robot(tmp_path, *chain('<limit effort="9"/>', mimic("j1", multiplier), kind="continuous"))
    (tmp_path / "task.yaml").write_text("robot: {urdf: robot.urdf}\ngoal: {position: {j1: 1}}")
    difference = load_task(tmp_path / "task.yaml").robot.difference(np.array([7.0]), np.zeros(1))
    assert difference == pytest.approx([7 - wraps * math.tau])


def test_an_arm_that_is_too_weak_is_never_swung():
    weak = ["robot.effort_limit={joint2: 20}", "goal={position: {joint2: -1.5}}"]
    assert isinstance(load_task("arm_reach", weak).derived.strategy, Reach)
    level = load_task("pendulum_swingup", ["goal.position.hinge=1.5"])
    assert isinstance(level.derived.strategy, Reach)


def test_a_misspelt_xacro_argument_is_named_and_a_path_starts_here(tmp_path, monkeypatch):
    argument = '<xacro:arg name="heavy" default="1"/>'
    write_robot(tmp_path, argument, joint("hinge", "base", "rod"), link("rod", "$(arg heavy)"))
    monkeypatch.chdir(tmp_path)
    here = ["robot.urdf=robot.urdf", "goal.position.hinge=0"]
    task = load_task("pendulum_swingup", [*here, "robot.xacro_args.heavy=3"])
    assert task.robot.tree.links["rod"].mass == 3
    with pytest.raises(InputError, match="Did you mean 'heavy'"):
        load_task("pendulum_swingup", [*here, "robot.xacro_args.haevy=3"])
