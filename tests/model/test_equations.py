"""The rigid-body equations and frames, against Pinocchio."""

import numpy as np
import pinocchio as pin
import pytest

from plants.test_mechanism import random_robot
from poise.core.errors import InputError
from urdf_text import joint, link, mimic, write_robot


class Reference:
    """Pinocchio's model of every joint, tied to a robot's coordinates by G·q + offset."""

    def __init__(self, robot):
        text = robot.tree.description
        if robot.tree.root == "world" and '<link name="world"' not in text:
            text = text.replace("</robot>", '<link name="world"/></robot>')
        self.model = model = pin.buildModelFromXML(text)
        self.data = model.createData()
        self.joints = [next(j for j in robot.tree.joints if j.name == n) for n in model.names[1:]]
        self.G, self.offset = np.zeros((model.nv, robot.n)), np.zeros(model.nv)
        for i, each in enumerate(self.joints):
            if each.role == "locked":
                self.offset[i] = each.locked_at
            elif each.role == "mimic":
                self.G[i, robot.joint_names.index(each.mimic.joint)] = each.mimic.multiplier
                self.offset[i] = each.mimic.offset
            else:
                self.G[i, robot.joint_names.index(each.name)] = 1.0

    def configuration(self, q):
        return pin.integrate(self.model, pin.neutral(self.model), self.G @ q + self.offset)

    def mass_and_bias(self, q, v):
        armature, damping, friction = np.array(
            [(each.armature, each.damping, each.friction) for each in self.joints]
        ).T
        q, v = self.configuration(q), self.G @ v
        mass = pin.crba(self.model, self.data, q) + np.diag(armature)
        bias = pin.nle(self.model, self.data, q, v) + damping * v + friction * np.tanh(v / 0.01)
        return self.G.T @ mass @ self.G, self.G.T @ bias


def worst_error(robot):
    """Return the largest relative error of forward and inverse dynamics over random states."""
    reference, random, errors = Reference(robot), np.random.default_rng(0), []
    # The slow states are on the steep part of the friction curve, or at rest.
    for speed in [0.0, 0.01, 1.0, 5.0] * 5:
        q, v, a = random.normal(size=(3, robot.n)) * [[2], [speed], [10]]
        effort = np.zeros(robot.n)
        effort[robot.driven] = u = random.uniform(-1, 1, robot.m) * robot.effort_limit
        mass, bias = reference.mass_and_bias(q, v)
        for got, expected in [
            (robot.inverse_dynamics(q, v, a), mass @ a + bias),
            (robot.acceleration(q, v, u), np.linalg.solve(mass, effort - bias)),
        ]:
            errors.append(np.linalg.norm(got - expected) / np.linalg.norm(expected))
    return np.max(errors)


MENDED = {"effort_limit": 2, "velocity_limit": 20, "position_limit": (-7, 7)}


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("cartpole_pybullet.urdf", {}),
        ("cartpole_ros2_control.xacro.urdf", {}),
        ("double_pendulum_dfki_C0_acrobot.urdf", {}),
        ("simple_pendulum_dfki.urdf", MENDED),
        ("panda.urdf", {}),
        ("ur5.urdf", {}),
    ],
)
def test_other_peoples_robots_agree_with_pinocchio(robot_from, test_data, name, keys):
    assert worst_error(robot_from(test_data / "data/urdf" / name, **keys)) <= 1e-9


@pytest.fixture(params=range(4))
def random_tree(request, robot_from, tmp_path):
    """A branched tree with every kind and role of joint, and every loss."""
    random = np.random.default_rng(request.param)
    path = random_robot(tmp_path, random, 1)
    follower, leader, locked, passive = random.permutation(["j2", "j5", "j6", "j7"]).tolist()
    text = path.read_text().replace('"j3" type="revolute"', '"j3" type="continuous"')
    start = text.index(">", text.index(f'<joint name="{follower}"')) + 1
    path.write_text(text[:start] + mimic(leader, *random.normal(size=2)) + text[start:])
    names = ["j1", "j3", follower, leader, locked, passive]
    losses = {
        key: dict(zip(names, random.uniform(0, 1, 6).tolist(), strict=True))
        for key in ("armature", "damping", "friction")
    }
    return robot_from(path, driven=["j1", "j3", leader], locked={locked: random.normal()}, **losses)


def test_random_trees_agree_with_pinocchio(random_tree):
    roles = {each.role for each in random_tree.tree.joints}
    assert roles == {"driven", "passive", "locked", "mimic", "fixed"}
    assert worst_error(random_tree) <= 1e-9


def test_frames_agree_with_pinocchio(random_tree):
    reference, q = Reference(random_tree), np.random.default_rng(0).normal(size=random_tree.n)
    pin.framesForwardKinematics(reference.model, reference.data, reference.configuration(q))
    for name in random_tree.tree.links:
        expected = reference.data.oMf[reference.model.getFrameId(name)]
        np.testing.assert_allclose(random_tree.frame_pose(q, name), expected, atol=1e-13)


def test_statics_agree_with_pinocchio(robot_from):
    robot = robot_from("arm")
    reference, qs = Reference(robot), np.random.default_rng(0).normal(size=(3, robot.n))
    for q, *got in zip(qs, *robot.statics(qs), strict=True):
        stiffness = pin.computeGeneralizedGravityDerivatives(
            reference.model, reference.data, reference.configuration(q)
        )
        expected = (*reference.mass_and_bias(q, 0 * q), stiffness)
        np.testing.assert_allclose(np.vstack(got), np.vstack(expected), atol=1e-11)


def test_a_continuous_joint_wraps_and_a_bounded_one_never_does(robot_from):
    reading, target = np.array([-3.1414, 9.0]), np.array([3.1421, 0.0])
    wrapping = robot_from("pendulum").difference(reading, target)
    assert wrapping == pytest.approx([2 * np.pi - 6.2835, 9])
    bounded = robot_from("pendulum", position_limit=(-2 * np.pi, 2 * np.pi))
    assert bounded.difference(reading, target) == pytest.approx([-6.2835, 9])


def test_bad_arguments_are_named(robot_from):
    robot = robot_from("cartpole")
    with pytest.raises(InputError, match=r"u must have shape \(1,\)"):
        robot.acceleration([0, 0], [0, 0], [0, 0])
    with pytest.raises(InputError, match="v must be finite"):
        robot.inverse_dynamics([0, 0], [0, np.nan], [0, 0])
    with pytest.raises(InputError, match="unknown link 'nowhere'"):
        robot.frame_pose([0, 0], "nowhere")


def massless_between(folder, kind, second_axis=(0, 1, 0)):
    first = joint("j1", "base", "a", kind), link("a", None)
    second = joint("j2", "a", "b", kind, axis=second_axis, xyz=(0, 0.3, 0)), link("b")
    return write_robot(folder, *first, *second, joint("j3", "base", "c"), link("c"))


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
def test_a_singular_mass_matrix_is_refused_and_its_mends_work(robot_from, tmp_path, kind):
    path = massless_between(tmp_path, kind)
    with pytest.raises(InputError, match=r"robot.urdf: joints \['j1', 'j2'\] can move together"):
        robot_from(path)
    assert robot_from(path, armature={"j2": 1e-6}).n == 3
    assert robot_from(path, locked={"j1": 0}).n == 2
    assert robot_from(massless_between(tmp_path, kind, second_axis=(1, 0, 0))).n == 3
