"""REINFORCE's gradient and PEGASUS's objective. Success rates are in benchmarks/."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

import poise
from poise.learning.direct import moved, sizes_of
from poise.learning.gradient import advantages, natural, payoffs, scores
from poise.learning.learner import Options
from poise.learning.methods import learner_for, rounds
from poise.learning.networks import new_network, policy_of
from poise.learning.trials import Attempt, simulate
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.policies.actor import NetworkActor

TASK = poise.load_task("cartpole_balance")
GOAL, X = np.array([0, np.pi]), np.array([0.1, np.pi - 0.2, 0.3, -0.4])
ERROR = np.array([0.1, -0.2, 0.3, -0.4])
LEVELS = {"gaussian": [], "logistic": [-2.0, 1.0], "softmax": [-2.0, 0.5, 1.0, 3.0]}
SIGMA = 0.7
kinds = pytest.mark.parametrize("kind", LEVELS)


def policy(kind, hidden=()):
    random, levels = np.random.default_rng(0), np.array(LEVELS[kind]).reshape(-1, 1)
    law = new_network(TASK, random, np.array([[SIGMA]]), hidden, levels)
    law = replace(law, scale=np.ones_like(law.scale))
    return moved(law, 0.5 * random.standard_normal(sum(sizes_of(law))))


def rows_of(law, xs, us):
    return scores(law, TASK.robot, TASK.frame, xs, np.tile(GOAL, (len(xs), 1)), us.reshape(-1, 1))


def outcomes(law, x):
    """Return efforts and their probabilities: all levels, or a Gaussian's quadrature."""
    y = NetworkActor(law, TASK.robot, TASK.frame).evaluate(x, GOAL)[0][0].copy()
    if len(law.levels):
        return law.levels[:, 0], softmax(np.r_[0, y])
    nodes, weights = np.polynomial.hermite_e.hermegauss(12)
    return y + SIGMA * nodes, weights / weights.sum()


@kinds
def test_the_expected_estimate_of_one_step_is_the_analytic_gradient(kind):
    law, z = policy(kind), np.r_[ERROR, 1]
    y, (us, chances) = ERROR @ law.weights[0] + law.biases[0], outcomes(law, X)
    rewards = -((us - 0.3) ** 2)
    if kind == "gaussian":
        # E = −(y − 0.3)² − σ², and a step is measured in σ.
        slope = -2 * (y - 0.3) * SIGMA
    elif kind == "logistic":
        slope = expit(y) * expit(-y) * (rewards[1] - rewards[0])
    else:
        p = np.exp(np.r_[0, y]) / (1 + np.exp(y).sum())
        slope = (p * (rewards - p @ rewards))[1:]
    weights = chances * payoffs(rewards[:, None])
    got = rows_of(law, np.tile(X, (len(us), 1)), us).T @ weights
    np.testing.assert_allclose(got, np.outer(z, slope).ravel(), rtol=1e-10)


def after(u):
    return X + np.multiply.outer(u, [0.1, 0.0, 0.4, 0.0])


def rewards_of(first, second):
    return np.stack(np.broadcast_arrays(5 - first**2 / 4, 5 - (second + first) ** 2 / 4), axis=-1)


def payoff(law):
    """Return the exact expectation over two steps."""
    total = 0.0
    for first, chance in zip(*outcomes(law, X), strict=True):
        seconds, chances = outcomes(law, after(first))
        total += chance * chances @ rewards_of(first, seconds).sum(axis=1)
    return total


@kinds
@pytest.mark.parametrize("hidden", [(), (3, 2)], ids=["linear", "network"])
def test_both_estimators_are_unbiased_and_the_baseline_cuts_the_variance(kind, hidden):
    law, random, count = policy(kind, hidden), np.random.default_rng(1), 4000
    actor = NetworkActor(law, TASK.robot, TASK.frame, rows=count)
    first = actor.efforts(X, GOAL, random)[:, 0]
    second = actor.efforts(after(first), GOAL, random)[:, 0]
    xs, rewards = np.stack([np.tile(X, (count, 1)), after(first)], 1), rewards_of(first, second)
    rows = rows_of(law, xs.reshape(-1, 4), np.column_stack([first, second]))
    for direction in random.standard_normal((3, rows.shape[1])):
        exact = (
            payoff(moved(law, 1e-6 * direction)) - payoff(moved(law, -1e-6 * direction))
        ) / 2e-6
        errors = []
        for weights in (payoffs(rewards), advantages(rewards, xs - X, discount=1.0)):
            estimates = (rows @ direction * weights).reshape(count, 2).sum(axis=1)
            errors.append(estimates.std() / count**0.5)
            assert abs(estimates.mean() - exact) < 4 * errors[-1]
        assert errors[1] < 0.7 * errors[0]


@kinds
def test_a_network_s_scores_are_the_slopes_of_its_log_probability(kind):
    law, random = policy(kind, (4, 3)), np.random.default_rng(2)
    u = np.array([1.0])

    def log_probability(step):
        us, chances = outcomes(moved(law, step), X)
        if len(law.levels):
            return np.log(chances[us == u][0])
        return -(((u[0] - chances @ us) / SIGMA) ** 2) / 2

    rows = rows_of(law, X[None], u)
    steps = 1e-6 * np.eye(rows.shape[1])
    slopes = np.array([log_probability(h) - log_probability(-h) for h in steps]) / 2e-6
    np.testing.assert_allclose(rows.T @ np.ones(1), slopes, atol=1e-7)
    direction = random.standard_normal(len(slopes))
    np.testing.assert_allclose(rows @ direction, slopes @ direction, atol=1e-6)


def test_the_natural_step_solves_fisher_s_equation():
    random = np.random.default_rng(3)
    xs, us, weights = X + random.normal(size=(50, 4)), *random.normal(size=(2, 50))
    rows = rows_of(policy("gaussian"), xs, us)
    matrix = np.column_stack([rows @ column for column in np.eye(5)])
    step, divergence = natural(rows, weights, damping=0.0)
    np.testing.assert_allclose(matrix.T @ matrix @ step, matrix.T @ weights, rtol=1e-4)
    assert divergence == pytest.approx(step @ matrix.T @ matrix @ step / 100)


def test_a_trial_holds_unclipped_efforts_and_ends_when_the_pole_has_fallen():
    law = replace(policy("gaussian"), noise=np.array([[30.0]]))
    wild = policy_of(TASK, law, 0.05, np.zeros((1, 4)), explores=True)
    trial, _ = simulate(TASK, Attempt(wild, 80, seed=0, leash=np.array([1.0, 0.3])))
    tilts = np.abs(trial.xs[:, 1] - np.pi)
    assert np.abs(trial.us).max() > 10
    assert tilts[-1] > tilts[0] + 0.3 >= tilts[:-1].max()
    assert trial.seconds == pytest.approx(0.05 * len(trial.us)) and trial.seconds < 2


def test_reinforce_learns_to_fall_later_within_its_budget():
    learner = learner_for("reinforce", "cartpole_balance", ["learning.duration=1.5"])
    done = list(rounds(learner, 110, seed=0))
    assert 100 < sum(each.seconds for each in done) <= 110
    assert done[0].cost > 0.7 and done[-1].cost < 0.5


@kinds
def test_pegasus_s_objective_repeats_bit_for_bit_and_depends_on_its_scenarios(kind):
    def cost(seed, noise=None):
        learner = learner_for("pegasus", "cartpole_balance", (), Options(policy=kind))
        law = learner.first_network(np.random.default_rng(0))
        scenarios = learner.scenarios(4, np.random.default_rng(seed))
        scenarios = replace(scenarios, noise=noise or scenarios.noise)
        first = learner.cost(law, scenarios)
        assert learner.cost(moved(law, np.full(sum(sizes_of(law)), 9.0)), scenarios) != first
        assert learner.cost(law, scenarios) == first
        return first

    assert cost(0) == cost(0) and len({cost(0), cost(1), cost(0, noise=7)}) == 3


def test_pegasus_balances_the_simulated_pole_without_robot_time_or_torch(tmp_path):
    code = (
        "import sys; sys.modules['torch'] = sys.modules['pybullet'] = None\n"
        "from poise.cli.main import main; main()"
    )
    arguments = ["learn", "cartpole_balance", "--method", "pegasus", "--out", tmp_path]
    arguments += ["--set", "learning.duration=2"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0 and "from 0 s of robot time" in done.stdout, done.stderr
    task = poise.load_task("cartpole_balance", learned=tmp_path)
    assert [run_episode(Setup(task, k, "policy")).verdict for k in range(3)] == ["success"] * 3
