"""One step of the model, against PyBullet, finite differences and an adaptive integrator."""

from typing import get_args

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from plants.test_mechanism import STRONG, random_robot, wheel
from poise.compiler.graph import symbols
from poise.core.settings import SensorSettings
from poise.model.integrators import Integrator, step
from poise.plants.bullet import BulletPlant
from poise.plants.settings import SimulatorSettings
from urdf_text import chain, mimic, write_robot

LOSSES = {"armature": 0.05, "damping": 0.7, "friction": 0.4}
both_integrators = pytest.mark.parametrize("integrator", get_args(Integrator))


def stepper(robot, integrator):
    """Return the map from [x, u] and h to the next state and its Jacobian."""
    z, h, model = symbols(2 * robot.n + robot.m), symbols(1), robot.equations
    x, u = z[: 2 * robot.n], z[2 * robot.n :]
    function = ca.Function("f", [z, h], step(model, integrator, x, model.on_all_joints(u), h, z))
    return lambda z, h: [np.array(result).squeeze() for result in function(z, h)]


def test_a_step_agrees_with_pybullet(robot_from, tmp_path):
    random = np.random.default_rng(0)
    robot = robot_from(random_robot(tmp_path, random, 1), **LOSSES)
    advance, u = stepper(robot, "semi_implicit_euler"), 30 * random.normal(size=6)
    options = {"start": random.normal(size=6), "period": 0.01, "seed": 0, "tool": "l7"}
    plant = BulletPlant(robot.tree, SimulatorSettings(), SensorSettings(), **options)
    try:
        plant.apply(u)
        plant.advance_to(0.1)
        x = plant.true_state()
        plant.advance_to(0.101)
        # The plant takes the same step. Its massless links weigh 1e-13, and the rest is rounding.
        expected = advance(np.r_[x, u], 1e-3)[0]
        np.testing.assert_allclose(plant.true_state(), expected, rtol=0, atol=1e-9)
    finally:
        plant.close()


@both_integrators
@pytest.mark.parametrize("speed", [0.01, 2.0])
def test_the_jacobian_agrees_with_finite_differences(robot_from, tmp_path, integrator, speed):
    path = write_robot(tmp_path, *chain(STRONG, STRONG, STRONG + mimic("j1", -0.6, 0.2)))
    advance = stepper(robot_from(path, driven=["j2"], **LOSSES), integrator)
    z, nudge = np.array([0.4, -0.9, speed, -0.7 * speed, 3.0]), 1e-6
    slopes = [advance(z + e, 0.02)[0] - advance(z - e, 0.02)[0] for e in nudge * np.eye(5)]
    # Central differences are off by about (nudge / 0.01)² on the friction curve.
    np.testing.assert_allclose(advance(z, 0.02)[1], np.array(slopes).T / (2 * nudge), atol=1e-7)


@pytest.mark.parametrize(("integrator", "order"), [("semi_implicit_euler", 1), ("midpoint", 2)])
def test_the_error_falls_with_the_stated_order(robot_from, integrator, order):
    robot = robot_from("cartpole", damping=0.05)
    advance, start, u = stepper(robot, integrator), np.array([0.1, 1.0, 0.5, -2.0]), [3.0]

    def rate(_, x):
        return np.r_[x[2:], robot.acceleration(x[:2], x[2:], u)]

    exact = solve_ivp(rate, (0, 0.4), start, "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
    errors = []
    for steps in (200, 400):
        x = start
        for _ in range(steps):
            x = advance(np.r_[x, u], 0.4 / steps)[0]
        errors.append(np.linalg.norm(x - exact))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.05)


@both_integrators
def test_heavy_damping_on_a_light_wrist_settles_in_one_step(robot_from, tmp_path, integrator):
    advance = stepper(robot_from(wheel(tmp_path, 1e-4), damping=10), integrator)
    x, speeds = np.array([0.0, 1.0]), []
    for _ in range(10):
        x = advance(np.r_[x, 1.0], 0.02)[0]
        speeds.append(x[1])
    # The step is 2,000 time constants long, and an implicit rule leaves a few parts in 2,000.
    assert speeds == pytest.approx([0.1] * 10, abs=3e-3)
    assert speeds[-1] == pytest.approx(0.1, rel=1e-12)
