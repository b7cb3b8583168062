import math
import re

import numpy as np
import pinocchio as pin
import pytest

from poise.core.errors import InputError
from poise.model.settings import RobotSettings, load_tree, per_joint
from urdf_text import LIMIT, chain, joint, link, mimic, write_robot

UNPOWERED = '<limit lower="-2" upper="2" effort="0" velocity="3"/>'
ZEROS = '<limit lower="0" upper="0" effort="0" velocity="0"/>'
CONTROL = """<ros2_control><joint name="j1"><state_interface name="position"/></joint>
<joint name="j2"><command_interface name="effort">
<param name="min">-4</param><param name="max">4.5</param></command_interface></joint>
</ros2_control>"""


@pytest.fixture
def load(tmp_path):
    def load(parts, **settings):
        write_robot(tmp_path, *parts)
        return load_tree(RobotSettings(urdf="robot.urdf", **settings), tmp_path).joints

    return load


def efforts(joints):
    return {joint.name: joint.effort_limit for joint in joints if joint.role == "driven"}


def test_driven_decides_then_ros2_control_then_the_effort_limits(load):
    parts = chain(LIMIT, LIMIT, UNPOWERED)
    assert efforts(load(parts)) == {"j1": 5, "j2": 5}
    assert efforts(load([*parts, CONTROL])) == {"j2": 4}
    assert efforts(load([*parts, CONTROL], driven=["j1"])) == {"j1": 5}


def test_one_effort_limit_drives_passive_joints_only_if_none_is_driven(load):
    assert efforts(load(chain(LIMIT, UNPOWERED), effort_limit=9)) == {"j1": 9}
    assert efforts(load(chain("", UNPOWERED), effort_limit=9)) == {"j1": 9, "j2": 9}
    assert efforts(load(chain(LIMIT, UNPOWERED), effort_limit={"j1": 0, "j2": 9})) == {"j2": 9}


def test_overrides_mend_a_file_whose_limits_are_all_zero(load):
    (only,) = load(chain(ZEROS), effort_limit=2, velocity_limit=7, position_limit=[-1, 3])
    assert (only.role, only.velocity_limit, only.lower, only.upper) == ("driven", 7, -1, 3)


def test_overrides_by_joint_leave_the_others_alone(load):
    parts = chain(LIMIT, LIMIT, kind="continuous")
    a, b = load(parts, position_limit={"j1": [-7, 7]}, damping={"j2": 3}, friction=1, armature=2)
    assert (a.kind, a.upper, a.damping, a.friction, a.armature) == ("revolute", 7, 0, 1, 2)
    assert (b.kind, b.upper, b.damping) == ("continuous", math.inf, 3)


def test_a_follower_tightens_its_leader(load):
    leader, follower = load(chain(LIMIT, LIMIT + mimic("j1", -2, 1)))
    assert follower.role == "mimic"
    assert (leader.lower, leader.upper, leader.velocity_limit) == (-0.5, 1.5, 1.5)


def test_a_lock_reaches_the_followers_but_not_the_leader(load):
    parts = chain(LIMIT, mimic("j1", 2, 0.1), mimic("j2", 3, 0.2), LIMIT)
    assert [j.locked_at for j in load(parts, locked={"j1": 1})] == pytest.approx([1, 2.1, 6.5, 0])
    joints = load(parts, locked={"j2": 1})
    assert [j.role for j in joints] == ["driven", "locked", "locked", "driven"]
    assert joints[2].locked_at == 3.2


def test_armature_or_a_follower_is_inertia_enough(load):
    bare = [joint("j", "base", "a"), link("a", None)]
    assert load(bare, armature=0.1)
    assert load([*bare, *chain(mimic("j"))])


ON_AXIS = link("a", xyz=(0, 1, 0), moments=(0, 0, 0))
REFUSED = [
    (chain(ZEROS), {}, "robot.urdf: no joint is driven"),
    (chain(ZEROS), {"effort_limit": 1}, "Set robot.velocity_limit and robot.position_limit"),
    (chain(""), {"driven": ["j1"]}, "'j1': it is driven but its effort limit is missing"),
    (chain(UNPOWERED), {"driven": ["j1"]}, "effort limit is 0. Set robot.effort_limit"),
    (chain(LIMIT), {"driven": []}, "robot.driven: name at least one"),
    (chain(LIMIT), {"driven": ["J1"]}, "robot.driven: unknown joint 'J1'. Did you mean 'j1'"),
    (chain(LIMIT), {"damping": {"j": 1}}, "robot.damping: unknown joint 'j'"),
    (chain(LIMIT), {"locked": {"j1": 0}}, "no joint can move"),
    (chain(LIMIT), {"locked": {"j1": 3}}, "robot.locked.j1: 3 is outside"),
    (chain(LIMIT), {"locked": {"j1": 0}, "driven": ["j1"]}, "also in robot.locked"),
    (chain(LIMIT, mimic("j1")), {"driven": ["j2"]}, "'j2' mimics 'j1'"),
    (chain(LIMIT, LIMIT + mimic("j1", 1, 9)), {}, "'j2': its range leaves no room for 'j1'"),
    (chain(*[LIMIT] * 33), {}, "the limit is 32"),
    ([joint("j", "base", "a"), link("a", None)], {}, "'j': moves nothing that has inertia"),
    ([joint("j", "base", "a"), ON_AXIS], {}, "'j': moves nothing that has inertia"),
    ([joint("j", "base", "a"), link("a", moments=(1, 1, -1))], {}, "negative principal moment"),
]


@pytest.mark.parametrize(("parts", "settings", "message"), REFUSED)
def test_an_unusable_robot_is_refused_with_the_mend(load, parts, settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(parts, **settings)


def test_per_joint_spreads_one_value_and_fills_in_defaults():
    assert per_joint(2, ["a", "b"], 0).tolist() == [2, 2]
    assert per_joint({"b": 2}, ["a", "b"], np.array([5.0, 6.0])).tolist() == [5, 2]
    with pytest.raises(InputError, match="Did you mean 'hinge'"):
        per_joint({"hing": 1}, ["slider", "hinge"], 0)


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("cartpole_pybullet.urdf", "driven passive"),
        ("cartpole_ros2_control.xacro.urdf", "driven passive"),
        ("double_pendulum_dfki_C0_acrobot.urdf", "passive driven"),
        ("panda.urdf", "driven " * 8 + "mimic"),
        ("ur5.urdf", "driven " * 6),
    ],
)
def test_other_peoples_robots_get_their_roles(test_data, name, roles):
    tree = load_tree(RobotSettings(urdf=name), test_data / "data/urdf")
    assert [joint.role for joint in tree.joints if joint.role != "fixed"] == roles.split()


def bundled(name, folder):
    tree = load_tree(RobotSettings(urdf=name), folder)
    return tree, pin.buildModelFromUrdf(str(tree.path))


def test_the_cartpole_is_the_standard_one(tmp_path):
    tree, model = bundled("cartpole", tmp_path)
    mass = pin.crba(model, model.createData(), pin.neutral(model))
    np.testing.assert_allclose(mass, [[1, -0.125], [-0.125, 0.5 * 0.5**2 / 3]], rtol=1e-8)
    assert efforts(tree.joints) == {"slider": 10}


def test_the_pendulum_is_too_weak_to_lift_itself(tmp_path):
    tree, model = bundled("pendulum", tmp_path)
    (level,) = pin.computeGeneralizedGravity(model, model.createData(), np.array([0.0, 1.0]))
    assert tree.joints[0].effort_limit / level == pytest.approx(0.4, abs=0.02)


def test_the_arm_holds_three_kilograms_with_effort_to_spare(tmp_path):
    tree, model = bundled("arm", tmp_path)
    tool = model.frames[model.getFrameId("tool")].placement
    model.appendBodyToJoint(7, pin.Inertia(3.0, np.zeros(3), np.zeros((3, 3))), tool)
    data, limits = model.createData(), np.array([joint.effort_limit for joint in tree.moving])
    for q in np.random.default_rng(0).uniform(-1, 1, (2000, 7)) * model.upperPositionLimit:
        assert (abs(pin.computeGeneralizedGravity(model, data, q)) < 0.75 * limits).all()
