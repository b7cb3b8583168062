"""LQR and LQG, against a dense KKT solve and SciPy's Riccati equation."""

import numpy as np
import pytest
from scipy.linalg import block_diag, solve_discrete_are

import poise


def system(seed, nx, m, first=()):
    """Return random A, B, Q, R and N, with a definite cost and `first` as leading axes."""
    random = np.random.default_rng(seed)
    dynamics = random.normal(size=(*first, nx, nx + m)) * 1.2 / np.sqrt(nx)
    root = random.normal(size=(*first, nx + m, nx + m + 2))
    L = root @ root.swapaxes(-1, -2)
    costs = L[..., :nx, :nx], L[..., nx:, nx:], L[..., :nx, nx:]
    return dynamics[..., :nx], dynamics[..., nx:], *costs


def stationary(A, B, Q, R, N):
    P = solve_discrete_are(A, B, Q, R, s=N)
    return P, -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A + N.T)


@pytest.mark.parametrize(("nx", "m", "steps"), [(1, 1, 1), (3, 2, 7), (2, 5, 2), (11, 3, 11)])
def test_a_finite_horizon_with_every_term_is_the_kkt_solution(nx, m, steps):
    A, B, Q, R, N = system(nx, nx, m, (steps,))
    random, final = np.random.default_rng(0), system(0, nx, m)[2]
    (f, q), r = random.normal(size=(2, steps, nx)), random.normal(size=(steps, m))
    x0, final_q = random.normal(size=(2, nx))
    # The unknowns are x₀, u₀, x₁, u₁, ... and the last state.
    hessian = block_diag(*np.block([[Q, N], [N.swapaxes(1, 2), R]]), final)
    gradient, pick, size = np.r_[np.c_[q, r].ravel(), final_q], np.eye(len(hessian)), nx + m
    ties = [pick[:nx]]
    for t in range(steps):
        now, later = pick[t * size :][:size], pick[(t + 1) * size :][:nx]
        ties.append(later - np.c_[A[t], B[t]] @ now)
    C = np.vstack(ties)
    kkt = np.block([[hessian, C.T], [C, np.zeros((len(C), len(C)))]])
    expected = np.linalg.solve(kkt, np.r_[-gradient, x0, f.ravel()])[: len(hessian)]
    terms = {"final": final, "f": f, "N": N, "q": q, "r": r, "final_q": final_q}
    xs, us = poise.finite_horizon_lqr(A, B, Q, R, steps, **terms).rollout(x0)
    np.testing.assert_allclose(np.r_[np.c_[xs[:-1], us].ravel(), xs[-1]], expected, atol=1e-10)


SLOW = (
    np.array([[1, 1e-3], [0, 1]]),
    np.array([[0], [1e-3]]),
    np.eye(2),
    np.eye(1),
    np.zeros((2, 1)),
)
UNSEEN = np.array([[2.0]]), np.eye(1), np.zeros((1, 1)), np.eye(1), np.zeros((1, 1))
RANDOM = [system(seed, *size) for seed in range(3) for size in [(1, 1), (4, 1), (12, 1), (14, 7)]]


@pytest.mark.parametrize("terms", [SLOW, UNSEEN, *RANDOM])
def test_an_infinite_horizon_agrees_with_scipy(terms):
    regulator, (P, gain) = poise.infinite_horizon_lqr(*terms[:4], N=terms[4]), stationary(*terms)
    # Sweeps stop at a change of 1e-12, and both sides lose digits to an ill-conditioned P.
    np.testing.assert_allclose(regulator.cost_to_go, P, atol=1e-8 * np.abs(P).max())
    np.testing.assert_allclose(regulator.gain, gain, atol=1e-8 * np.abs(gain).max())


@pytest.mark.parametrize(("pole", "weight"), [(1.5, 1), (1.5, 0), (1.0, 1), (1.0, 0)])
def test_a_mode_that_cannot_be_stabilised_is_refused(pole, weight):
    with pytest.raises(poise.InputError, match="stabilisable"):
        poise.infinite_horizon_lqr(np.diag([pole, 0.5]), [[0], [1]], np.diag([weight, 1]), [[1]])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"R": [[-5]]}, "no minimum"),
        ({"horizon": 0}, "horizon must be"),
        ({"B": [1]}, "B must be a matrix"),
        ({"A": np.ones((2, 1, 1))}, r"A must have shape \(3, 1, 1\)"),
        ({"Q": [[np.nan]]}, "Q must be finite"),
    ],
)
def test_a_bad_problem_is_named(wrong, message):
    sound = {"A": [[1]], "B": [[1]], "Q": [[1]], "R": [[1]], "horizon": 3}
    with pytest.raises(poise.InputError, match=message):
        poise.finite_horizon_lqr(**sound | wrong)


def test_lqg_is_the_regulators_gain_on_the_stationary_filters_mean():
    A, B, Q, R, N = system(0, 3, 2)
    _, C, W, V, _ = system(1, 3, 2)
    C, gain = C.T, stationary(A, B, Q, R, 0 * N)[1]
    P = solve_discrete_are(A.T, C.T, W, V)
    correction, x = P @ C.T @ np.linalg.inv(C @ P @ C.T + V), np.ones(3)
    lqg = poise.LQG(A, B, Q, R, process_noise=W, sensor=poise.Sensor(C, V), x=x, covariance=P)
    for y in np.random.default_rng(0).normal(size=(30, 2)):
        x = x + correction @ (y - C @ x)
        np.testing.assert_allclose(lqg.step(y), gain @ x, atol=1e-8)
        x = (A + B @ gain) @ x
