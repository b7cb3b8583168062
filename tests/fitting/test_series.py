"""The series and its sparse regression, against known answers."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import poise
from poise.core.settings import SensorSettings
from poise.fitting.log import Log
from poise.fitting.series import fit_series, ignorant
from poise.fitting.sparse import regress
from urdf_text import joint, link, write_robot


def test_the_few_terms_that_matter_are_found_among_more_terms_than_rows():
    random = np.random.default_rng(0)
    rows, truth = random.standard_normal((60, 100)), np.zeros(100)
    truth[[3, 40, 77]] = 2.0, -1.0, 0.5
    targets = rows @ truth + 0.01 * random.standard_normal(60)
    fit = regress(rows, targets, np.full((1, 60), 1e-4), np.ones(100))
    np.testing.assert_allclose(fit.weights, truth, atol=0.01)


def test_noise_that_differences_share_is_averaged_out_and_a_knock_is_ignored():
    times, random = np.arange(401) * 0.005, np.random.default_rng(1)
    speeds = 3 * times + 0.05 * random.standard_normal(len(times))
    targets = np.diff(speeds) / 0.005
    targets[200] += 4000.0
    band = np.outer([2.0, -1.0], np.ones(400)) * (0.05 / 0.005) ** 2
    # The plain mean of the targets is 13; without the knock its deviation would be 0.035.
    fit = regress(np.ones((400, 1)), targets, band, np.array([10.0]))
    assert fit.weights[0] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize(("velocity", "tolerance"), [(True, 0.02), (False, 0.06)])
def test_the_series_recovers_the_cart_pole_s_accelerations(velocity, tolerance):
    true, random = poise.load_task("cartpole_swingup").robot, np.random.default_rng(2)
    xs, us = [np.array([0.0, 3.0, 0.0, 0.0])], []
    for _ in range(160):
        us.append(random.uniform(-8, 8, 1) - 3 * xs[-1][0] - xs[-1][2])

        def slope(_, x):
            return np.r_[x[2:], true.acceleration(x[:2], x[2:], us[-1])]

        xs.append(solve_ivp(slope, (0, 0.05), xs[-1], rtol=1e-6).y[:, -1])
    times, seen = 0.05 * np.arange(161), xs + 0.001 * random.standard_normal((161, 4))
    log = Log(times, seen[:, :2], seen[:, 2:] if velocity else None, times[:-1], np.array(us))
    sensors = SensorSettings(position_noise=0.001, velocity_noise=0.001)
    blind = ignorant(poise.load_task("cartpole_swingup", weighed=False).robot)
    fitted = fit_series(fit_series(blind, [log], sensors), [log], sensors)

    points = random.uniform(-1, 1, (200, 5)) * [0.5, np.pi, 1, 8, 10]
    got, wanted = (
        np.array([robot.acceleration(p[:2], p[2:4], p[4:]) for p in points])
        for robot in (fitted, true)
    )
    assert ((got - wanted).std(axis=0) < tolerance * wanted.std(axis=0)).all()


def test_a_robot_with_many_joints_is_refused_with_the_method_that_suits_it():
    with pytest.raises(poise.InputError, match=r"7 joints move.*at most 4.*method mpc"):
        ignorant(poise.load_task("arm_reach", weighed=False).robot)


def test_terms_that_exact_data_cannot_tell_apart_share_their_weight():
    x = np.linspace(0, 1, 200)
    rows = np.vander(x, 30)
    fit = regress(rows, 1 + x, np.zeros((1, 200)), np.full(30, 1e3))
    np.testing.assert_allclose(rows @ fit.weights, 1 + x, atol=1e-4)


@pytest.mark.parametrize(("tilt", "depends"), [(0, False), (0.3, True)])
def test_nothing_depends_on_the_angle_about_a_fixed_vertical(tmp_path, tilt, depends):
    turntable = joint("turn", "base", "table", axis=(0, 0, 1), rpy=(tilt, 0, 0))
    urdf = write_robot(tmp_path, turntable, link("table"))
    (tmp_path / "t.yaml").write_text(f"robot: {{urdf: {urdf}}}\ngoal: {{position: {{turn: 1}}}}")
    blind = ignorant(poise.load_task(tmp_path / "t.yaml", weighed=False).robot)
    # Under feedback, the angle explains this motion as well as the effort does.
    t = np.arange(200)[:, None] / 50
    log = Log(t[:, 0], np.sin(3 * t), 3 * np.cos(3 * t), t[:, 0], -np.sin(3 * t))
    fitted = fit_series(blind, [log], SensorSettings())
    at_rest = [fitted.acceleration([q], [0], [0])[0] for q in (0.0, 1.0)]
    assert (at_rest[0] != at_rest[1]) == depends
