"""The filters and the smoother, against FilterPy and batch least squares."""

import math

import casadi as ca
import numpy as np
import pytest
from filterpy import kalman
from scipy.linalg import block_diag

import poise
from poise import InputError, Sensor

RANDOM = np.random.default_rng(0)
F = np.eye(3) + 0.2 * RANDOM.normal(size=(3, 3))
B, H = RANDOM.normal(size=(3, 1)), RANDOM.normal(size=(2, 3))
Q, R, P0 = (a @ a.T for a in (RANDOM.normal(size=(size, 5)) for size in (3, 2, 3)))
X0, US, YS = RANDOM.normal(size=3), RANDOM.normal(size=(11, 1)), RANDOM.normal(size=(12, 2))
GAPPY = YS.copy()
GAPPY[[2, 5, 5, 8], [0, 0, 1, 1]] = np.nan
NONLINEAR = [poise.ExtendedKalmanFilter, poise.UnscentedKalmanFilter]
all_filters = pytest.mark.parametrize("kind", [poise.KalmanFilter, *NONLINEAR])


def linear(kind, F=F, Q=Q, R=R, P0=P0):
    if kind is poise.KalmanFilter:
        return kind(F, Q, Sensor(H, R), X0, P0, B)
    process = poise.process_of(lambda x, u, dt: ca.DM(F) @ x + ca.DM(B) @ u, 1, Q)
    return kind(process, Sensor(H, R), X0, P0)


def filterpy_beliefs(ys, F=F, Q=Q, P0=P0):
    """A missing entry is left out of H and R."""
    x, P, beliefs = X0, P0, []
    for k, y in enumerate(ys):
        if k:
            x, P = kalman.predict(x, P, F, Q, US[k - 1], B)
        if (seen := np.isfinite(y)).any():
            x, P = kalman.update(x, P, y[seen], R[np.ix_(seen, seen)], H[seen])
        beliefs.append((x, P))
    return beliefs


def assert_believes(filter_, x, covariance):
    # The unscented weights are about 100, and cost two digits of rounding error.
    np.testing.assert_allclose(filter_.x, x, rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(filter_.covariance, covariance, rtol=1e-10, atol=1e-10)


KNOWN_LAST = {"F": block_diag(F[:2, :2], 1), "Q": block_diag(Q[:2, :2], 0), "P0": np.zeros((3, 3))}


@all_filters
@pytest.mark.parametrize("system", [{}, KNOWN_LAST], ids=["definite", "a state known exactly"])
@pytest.mark.parametrize("ys", [YS, GAPPY], ids=["whole", "missing entries"])
def test_on_a_linear_system_every_filter_is_filterpys_linear_one(kind, system, ys):
    filter_ = linear(kind, **system)
    for k, belief in enumerate(filterpy_beliefs(ys, **system)):
        if k:
            filter_.predict(US[k - 1])
        filter_.update(ys[k])
        assert_believes(filter_, *belief)


def swing(x, dt):
    return [x[0] + dt * x[1], x[1] - dt * ca.sin(x[0])]


def swinging(kind):
    process = poise.process_of(lambda x, u, dt: swing(x, dt), 0, R)
    filter_ = kind(process, Sensor(np.eye(1, 2), [[1]]), [1, 2], P0[:2, :2])
    filter_.predict(dt=0.3)
    return filter_


def test_the_extended_filter_linearises_at_the_mean():
    slopes = np.array([[1, 0.3], [-0.3 * math.cos(1), 1]])
    covariance = slopes @ P0[:2, :2] @ slopes.T + 0.3 * R
    assert_believes(swinging(poise.ExtendedKalmanFilter), swing([1, 2], 0.3), covariance)


def test_the_unscented_prediction_is_filterpys():
    points = kalman.MerweScaledSigmaPoints(2, alpha=0.1, beta=2.0, kappa=0.0)
    reference = kalman.UnscentedKalmanFilter(2, 1, 0.3, None, swing, points)
    reference.x, reference.P, reference.Q = np.array([1.0, 2]), P0[:2, :2], 0.3 * R
    reference.predict()
    assert_believes(swinging(poise.UnscentedKalmanFilter), reference.x, reference.P)


def test_the_covariance_stays_symmetric_and_definite_when_ill_conditioned():
    accelerating = [[1, 1, 0.5], [0, 1, 1], [0, 0, 1]]
    sensor = Sensor(np.eye(1, 3), [[1e-9]])
    filter_ = poise.KalmanFilter(accelerating, 1e-9 * np.eye(3), sensor, X0, 1e6 * np.eye(3))
    for k in range(200):
        filter_.predict()
        filter_.update([k * k])
        np.testing.assert_array_equal(filter_.covariance, filter_.covariance.T)
        np.linalg.cholesky(filter_.covariance)
    assert filter_.x == pytest.approx([199**2, 398, 2])


@pytest.mark.parametrize("kind", NONLINEAR)
def test_the_last_good_belief_outlives_numbers_that_are_not_finite(kind):
    process = poise.process_of(lambda x, u, dt: x * ca.sqrt(u), 1, [[1.0]])
    filter_ = kind(process, Sensor([[1]], [[1]]), [2], [[3]])
    filter_.predict([-1])
    filter_.update([np.inf])
    with pytest.raises(InputError, match="u must be finite"):
        filter_.predict([np.nan])
    with pytest.raises(InputError, match="dt must be a positive"):
        filter_.predict([1], 0)
    assert_believes(filter_, [2], [[3]])
    filter_.predict([4])
    assert_believes(filter_, [4], [[13]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, u, dt: ca.vertcat(x, x), "returns 4 states"),
        (lambda x, u, dt: x[0], "returns 1 states"),
        (lambda x, u, dt: [math.sin(x[0]), x[1]], "not those of math"),
        (lambda x: x, r"f\(x, u, dt\)"),
    ],
)
def test_a_process_that_does_not_fit_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        poise.process_of(function, 0, np.eye(2))


@all_filters
@pytest.mark.parametrize("wrong", [{"R": -R}, {"Q": np.triu(Q)}, {"P0": 1 - np.eye(3)}])
def test_a_matrix_that_is_no_covariance_is_refused(kind, wrong):
    with pytest.raises(InputError, match="must be a covariance"):
        linear(kind, **wrong)


@pytest.mark.parametrize("kind", [poise.KalmanFilter, poise.ExtendedKalmanFilter])
def test_the_smoother_is_the_batch_least_squares_solution(kind):
    count, pick = len(GAPPY), np.eye(3 * len(GAPPY)).reshape(len(GAPPY), 3, -1)
    facts = [(pick[0], X0, P0)]
    facts += [(pick[k + 1] - F @ pick[k], B @ u, Q) for k, u in enumerate(US)]
    for k, seen in enumerate(np.isfinite(GAPPY)):
        facts.append((H[seen] @ pick[k], GAPPY[k, seen], R[np.ix_(seen, seen)]))
    covariance = np.linalg.inv(sum(a.T @ np.linalg.solve(noise, a) for a, _, noise in facts))
    xs = covariance @ sum(a.T @ np.linalg.solve(noise, b) for a, b, noise in facts)
    smoothed = poise.smooth(linear(kind), GAPPY, US)
    np.testing.assert_allclose(smoothed.xs, xs.reshape(count, 3), atol=1e-11)
    np.testing.assert_allclose(smoothed.covariances, pick @ covariance @ pick.swapaxes(1, 2), 1e-9)


@pytest.mark.parametrize("system", [{"F": F, "Q": Q, "P0": P0}, KNOWN_LAST])
def test_the_smoother_agrees_with_filterpy_also_on_a_state_known_exactly(system):
    reference = kalman.KalmanFilter(3, 2)
    reference.x, reference.P, reference.H, reference.R = X0, system["P0"], H, R
    reference.F, reference.Q = system["F"], system["Q"]
    xs, covariances, *_ = reference.batch_filter(YS, update_first=True)
    xs, covariances, *_ = reference.rts_smoother(xs, covariances, inv=np.linalg.pinv)
    smoothed = poise.smooth(linear(poise.KalmanFilter, **system), YS, 0 * US)
    np.testing.assert_allclose(smoothed.xs, xs, atol=1e-11)
    np.testing.assert_allclose(smoothed.covariances, covariances, atol=1e-11)


def test_a_sensor_with_no_channels_changes_nothing():
    blind = poise.Sensor(np.zeros((0, 1)), np.zeros((0, 0)))
    kalman = poise.KalmanFilter([[1]], [[1]], blind, [2], [[3]])
    assert (kalman.update([]), kalman.x[0], kalman.covariance[0, 0]) == (0, 2, 3)
