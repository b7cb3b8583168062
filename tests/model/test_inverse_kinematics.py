"""Inverse kinematics, judged by where its answer puts the frame."""

import casadi as ca
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from poise.core.targets import PoseTarget
from poise.model.envelope import derive_envelope
from poise.model.equations import rotation_error
from poise.model.inverse_kinematics import InverseKinematics
from urdf_text import LIMIT, chain, joint, link, write_robot

BENT = np.array([0, 0.3, 0, 1.5, 0, 0.8, 0])


def solver_for(robot):
    return InverseKinematics(derive_envelope(robot, 0.05, 0.0), "tool", robot.lower, robot.upper)


@pytest.fixture
def pointer(robot_from, tmp_path):
    """A tool half a metre along x from a joint about z that has two turns of range."""
    tool = joint("weld", "a", "tool", "fixed", xyz=(0.5, 0, 0)), link("tool")
    path = write_robot(tmp_path, joint("j", "base", "a", axis=(0, 0, 1)), link("a"), *tool)
    return robot_from(path, position_limit=(-2 * np.pi, 2 * np.pi))


@pytest.mark.parametrize("turns", [False, True])
def test_reachable_targets_are_reached_inside_the_limits(robot_from, turns):
    arm = robot_from("arm")
    solver = solver_for(arm)
    for q in np.random.default_rng(0).uniform(arm.lower, arm.upper, (20, arm.n)):
        pose = arm.frame_pose(q, "tool")
        found = solver.solve(PoseTarget(pose[:3, 3], pose[:3, :3] if turns else None), BENT)
        assert (arm.lower <= found).all() and (found <= arm.upper).all()
        # Solutions within 1e-4 robot lengths, or 1e-4 / 0.3 rad, count as equally good.
        error = np.abs(arm.frame_pose(found, "tool") - pose)
        assert error[:3, 3].max() < 2e-4
        assert not turns or error[:3, :3].max() < 5e-4


def test_a_redundant_arm_that_is_at_its_target_stays(robot_from):
    arm = robot_from("arm")
    target = PoseTarget(arm.frame_pose(BENT, "tool")[:3, 3])
    np.testing.assert_allclose(solver_for(arm).solve(target, BENT), BENT, atol=1e-9)


@pytest.mark.parametrize(("near", "expected"), [(0.0, np.pi / 2), (-4.0, -1.5 * np.pi)])
def test_an_unreachable_target_gives_the_closest_pose_by_the_shortest_way(pointer, near, expected):
    found = solver_for(pointer).solve(PoseTarget(np.array([0, 0.8, 0.0])), np.array([near]))
    # Off by ε, the distance grows by about ε² robot lengths, and 1e-4 of them is as good.
    assert found == pytest.approx([expected], abs=0.01)


def test_a_target_half_a_turn_away_is_found(pointer):
    target = PoseTarget(np.array([-0.5, 0, 0]), np.diag([-1.0, -1, 1]))
    assert abs(solver_for(pointer).solve(target, np.zeros(1))) == pytest.approx([np.pi], abs=1e-4)


@pytest.mark.parametrize("angle", [0, 1e-9, 1.0, 3.1, np.pi])
def test_the_rotation_error_is_the_rotation_vector(angle):
    target, vector = Rotation.from_rotvec([0.3, -1, 2]), angle * np.array([0.6, 0, -0.8])
    rotations = (Rotation.from_rotvec(vector) * target, target)
    error = ca.evalf(rotation_error(*(ca.SX(r.as_matrix()) for r in rotations))).full().ravel()
    assert np.linalg.norm(error) == pytest.approx(angle, abs=1e-12)
    assert angle == np.pi or error == pytest.approx(vector, abs=1e-12)


@pytest.mark.parametrize(("limit", "elbow"), [(20.0, -1.5), (6.0, 1.5)])
def test_a_weak_shoulder_gets_the_elbow_that_it_can_hold(robot_from, tmp_path, limit, elbow):
    """With the upper arm level the shoulder needs 6.0 N·m, and with it hanging 2.4 N·m."""
    tool = joint("weld", "l2", "tool", "fixed", xyz=(0, 0, -0.4)), link("tool", None)
    robot = robot_from(write_robot(tmp_path, *chain(LIMIT, LIMIT), *tool), effort_limit=limit)
    level = np.array([np.pi / 2, -1.5])
    target = PoseTarget(robot.frame_pose(level, "tool")[:3, 3])
    assert solver_for(robot).solve(target, level - 0.1)[1] == pytest.approx(elbow, abs=1e-3)
