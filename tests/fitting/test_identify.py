"""Identification, against robots in PyBullet whose numbers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import poise
from poise.fitting.delay import find_delay
from poise.fitting.identify import identify
from poise.fitting.model import advance
from poise.fitting.possible import is_possible, matrices, nearest_possible
from poise.fitting.rigid import RigidModel
from poise.fitting.rows import Windows, effort_errors
from poise.fitting.transitions import transitions_of
from shaking import shake


def logged(name, seconds, *differences, **options):
    """Return a bundled robot, and the log of one that differs from it."""
    task = poise.load_task(name, differences)
    return task.robot, shake(task, seconds, **options)


def rms(robot, log):
    return np.sqrt(np.mean(effort_errors(robot, log, 0.5) ** 2))


def test_the_constrained_solve_finds_the_optimum_that_a_general_solver_does():
    rng = np.random.default_rng(0)
    factor, wish = rng.normal(size=(30, 13)), rng.normal(size=13)
    information = factor.T @ factor
    inside = np.array([[1.0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1]])
    x = nearest_possible(information, information @ wish, 0 * inside, np.eye(13)[None], inside)

    def cost(x):
        return (x - wish) @ information @ (x - wish) / 2

    def of_root(root):
        moments = root[:16].reshape(4, 4) @ root[:16].reshape(4, 4).T
        inertia = np.trace(moments[:3, :3]) * np.eye(3) - moments[:3, :3]
        entries = inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        return np.r_[moments[3, 3], moments[3, :3], entries, root[16:] ** 2]

    other = minimize(lambda root: cost(of_root(root)), rng.normal(size=19), tol=1e-10)
    assert is_possible(x) and not is_possible(wish)
    assert cost(x) == pytest.approx(other.fun, abs=1e-4)


def test_a_body_that_breaks_the_triangle_inequality_is_not_possible():
    assert is_possible(np.array([1.0, 0, 0, 0, 1, 1, 2, 0, 0, 0, 0, 0, 0]))
    assert not is_possible(np.array([1.0, 0, 0, 0, 1, 1, 2.1, 0, 0, 0, 0, 0, 0]))


@pytest.mark.parametrize("scale", [0.4, 2.5])
def test_three_coarse_and_noisy_seconds_mend_a_cart_pole(scale):
    robot, log = logged("cartpole_swingup", 3, f"simulator.mass_scale={scale}", rate=20, size=1)
    fitted = identify(robot, [log]).robot
    assert fitted.mass_matrix([0, 0]) == pytest.approx(scale * robot.mass_matrix([0, 0]), rel=0.05)


def test_one_second_finds_a_payload():
    robot, log = logged("arm_reach", 5, "simulator.payload=2")
    fitted, later = identify(robot, [log.part(1, 2)]).robot, log.part(2, 5)
    assert rms(fitted, later) < rms(robot, later) / 20


@pytest.mark.parametrize("velocities", [True, False])
def test_an_arm_s_inertias_and_friction_are_mended_and_stay_possible(velocities):
    wrong = "simulator={mass_error: 0.3, friction: 0.5, effort_noise: 0.05}"
    robot, log = logged("arm_reach", 10, wrong)
    log = log if velocities else replace(log, velocities=None)
    found, later = identify(robot, [log.part(0, 7)]), log.part(7, 10)
    p = found.robot.parameters
    assert rms(found.robot, later) < rms(robot, later) / 20
    # So much friction all but stops the wrist.
    assert p["friction"][:4] == pytest.approx(0.5, rel=0.03)
    numbers = np.column_stack([p[key] for key in list(p.layout)[:6]])
    assert np.linalg.eigvalsh(matrices(numbers)).min() > -1e-12
    # The first link turns about the vertical, so its mass does nothing.
    assert "link1 mass" in found.unidentified and p["mass"][0] == robot.tree.links["link1"].mass


def test_a_joint_that_is_held_still_keeps_its_friction_and_is_named():
    robot, log = logged("arm_reach", 6, "simulator.mass_scale=1.5", still=[6])
    found = identify(robot, [log])
    assert {"joint7 damping", "joint7 friction"} <= set(found.unidentified)
    assert found.robot.parameters["friction"][6] == robot.tree.moving[6].friction


def test_a_push_and_a_gap_do_not_bend_the_fit():
    push = "simulator.pushes=[{time: 3, duration: 0.3, joint: hinge, effort: 2}]"
    robot, log = logged("pendulum_swingup", 10, push)
    kept = (log.times < 6) | (log.times > 7)
    log = replace(log, times=log.times[kept], positions=log.positions[kept], velocities=None)
    fitted = identify(robot, [log]).robot
    assert fitted.gravity([1]) == pytest.approx(robot.gravity([1]), rel=0.02)
    assert fitted.mass_matrix([0]) == pytest.approx(robot.mass_matrix([0]), rel=0.02)


def test_the_residual_finds_a_constant_effort():
    push = "simulator.pushes=[{time: 0, duration: 99, joint: slider, effort: 0.5}]"
    robot, log = logged("cartpole_swingup", 10, push)
    fitted = identify(robot, [log], residual=True).robot
    assert fitted.gravity([0, 0])[0] == pytest.approx(-0.5, abs=0.03)


@pytest.mark.parametrize("delay", [0, 0.005, 0.04])
def test_the_delay_of_commands_is_found(delay):
    robot, log = logged("pendulum_swingup", 10, "simulator.mass_scale=0.5", delay=delay)
    assert find_delay(robot, [Windows(robot, log, 0.5)]) == pytest.approx(delay, abs=0.001)


@pytest.fixture(scope="module")
def model_and_unseen():
    robot, log = logged("cartpole_swingup", 60, "simulator.mass_scale=1.5", rate=20, size=0.8)
    return RigidModel(robot, [log.part(0, 10)], 0.05), transitions_of([log.part(10, 60)], 0.05)


def test_the_model_s_interval_covers_unseen_transitions(model_and_unseen):
    model, steps = model_and_unseen
    mean, _, covariance = model.predict(steps.xs, steps.us)
    inside = np.abs(steps.next_xs - mean) < 1.96 * np.sqrt(np.diagonal(covariance, 0, 1, 2))
    assert (inside.mean(axis=0) > 0.9).all() and (inside.mean(axis=0) < 0.99).all()


def test_the_model_s_jacobian_matches_differences(model_and_unseen):
    model, steps = model_and_unseen
    row = np.r_[steps.xs[5], steps.us[5]]
    rows = row + 1e-6 * np.vstack([np.eye(5), -np.eye(5)])
    means = model.predict(rows[:, :4], rows[:, 4:]).mean
    jacobian = model.predict([row[:4]], [row[4:]]).jacobian[0]
    assert jacobian == pytest.approx((means[:5] - means[5:]).T / 2e-6, abs=1e-6)


def test_the_model_s_doubt_is_the_spread_of_models_drawn_from_its_covariance(model_and_unseen):
    model, steps = model_and_unseen
    covariance, x, u = model.identified.covariance, steps.xs[5:6], steps.us[5:6]
    speeds = []
    for draw in np.random.default_rng(0).multivariate_normal(0 * covariance[0], covariance, 500):
        robot = model.robot.with_parameters()
        robot.parameters.values[: len(draw)] += 1e-3 * draw
        speeds.append(advance(robot, x, u, 1e-4)[0][0, 2:])
    assert np.cov(np.transpose(speeds)) / 1e-14 == pytest.approx(model.doubt(x, u)[0], rel=0.25)
