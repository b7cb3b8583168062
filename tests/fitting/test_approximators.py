"""The Gaussian process and the network, against scikit-learn, torch and PyBullet."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel

import poise
from exploring import coverage, wander
from poise.fitting.covariance import most_likely
from poise.fitting.model import advance
from poise.fitting.regression import Regression
from poise.learning.ensemble import forward
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.tasks.learned import Learned

PENDULUM, FITS = "pendulum_swingup", (poise.fit_gaussian_process, poise.fit_network)


@pytest.fixture(scope="module")
def bare():
    return poise.load_task(PENDULUM, weighed=False)


@pytest.fixture(scope="module")
def seen():
    return wander(poise.load_task(PENDULUM), 1, 6, seed=0)


@pytest.fixture(scope="module")
def process(bare, seen):
    return poise.fit_gaussian_process(bare.robot, seen)


@pytest.fixture(scope="module")
def network(bare, seen):
    return poise.fit_network(bare.robot, seen)


@pytest.fixture(params=["process", "network"])
def model(request):
    return request.getfixturevalue(request.param)


def accelerations(robot, xs, us):
    return np.array([robot.acceleration(*x.reshape(2, -1), u) for x, u in zip(xs, us, strict=True)])


def test_with_a_point_for_each_example_it_is_scikit_learn_s_process(bare, seen):
    few = seen[np.arange(0, 240, 4)]
    model, examples = poise.fit_gaussian_process(bare.robot, few), Regression(bare.robot, few)
    k, targets = model.posteriors[0].covariance, examples.targets[:, 0]
    kernel = ConstantKernel(k.signal, (1e-3, 1e3)) * RBF(k.lengths, (0.05, 1e3))
    kernel += ConstantKernel(k.linear, (1e-3, 1e2)) * DotProduct(1.0, "fixed")
    kernel += WhiteKernel(k.noise, (1e-6, 2))
    exact = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(examples.inputs, targets)
    mean, deviation = exact.predict(examples.standardised(seen.xs, seen.us), return_std=True)
    p = model.robot.parameters
    ours = (accelerations(model.robot, seen.xs, seen.us) - p["mean"]) / p["deviation"]
    np.testing.assert_allclose(ours[:, 0], mean, atol=1e-6)
    doubt = model.doubt(seen.xs, seen.us)[:, 0, 0] / p["deviation"] ** 2
    np.testing.assert_allclose(doubt + k.noise, deviation**2, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_its_covariance_is_as_likely_as_the_one_that_scikit_learn_finds():
    random = np.random.default_rng(0)
    z = random.normal(size=(80, 3))
    y = np.sin(3 * z[:, 0]) * np.cos(z[:, 1]) + 0.5 * z[:, 2] + random.normal(0, 0.05, 80)
    kernel = 1.0 * RBF([2.0] * 3, (0.05, 1e3)) + 0.1 * DotProduct(1.0, "fixed") + WhiteKernel(0.05)
    theirs, k = GaussianProcessRegressor(kernel).fit(z, y), most_likely(z, y)
    ours = theirs.log_marginal_likelihood(np.log([k.signal, *k.lengths, k.linear, k.noise]))
    assert ours > theirs.log_marginal_likelihood_value_ - 0.05
    assert k.lengths[0] < k.lengths[1] < 10 < k.lengths[2]


def test_the_compiled_network_is_torch_s(bare, seen, network):
    p, z = network.robot.parameters, Regression(bare.robot, seen).standardised(seen.xs, seen.us)
    weights = {name: torch.tensor(array)[None] for name, array in p.arrays().items()}
    theirs = p["mean"] + p["deviation"] * forward(weights, torch.tensor(z)[None])[0].numpy()
    np.testing.assert_allclose(accelerations(network.robot, seen.xs, seen.us), theirs, atol=1e-11)


def test_training_follows_its_seed_alone(bare, seen):
    a, b, c = (poise.fit_network(bare.robot, seen, steps=100, seed=seed) for seed in (1, 1, 2))
    assert (a.robot.parameters.values == b.robot.parameters.values).all()
    assert (a.robot.parameters["readout"] != c.robot.parameters["readout"]).all()


def test_the_jacobian_is_the_mean_s(model, seen):
    z = np.c_[seen.xs, seen.us][::40]
    nudged = [
        [model.predict(*np.hsplit(z + s * e, [2])).mean for s in (1, -1)] for e in np.eye(3) / 1e4
    ]
    slopes = np.stack([(up - down) / 2e-4 for up, down in nudged], axis=-1)
    np.testing.assert_allclose(model.predict(*np.hsplit(z, [2])).jacobian, slopes, atol=1e-6)


def test_doubt_grows_away_from_the_data_and_not_with_whole_turns(model, seen):
    near = model.doubt(seen.xs, seen.us)
    assert model.doubt(seen.xs + np.array([0, 40]), seen.us + 8).mean() > 20 * near.mean()
    np.testing.assert_allclose(model.doubt(seen.xs + np.array([4 * np.pi, 0]), seen.us), near, 1e-5)


def test_long_steps_do_not_make_the_acceleration_late(bare):
    """Paired with the start of a step of 0.05 s, gravity would look like 0.5/s more damping."""
    robot, random = poise.load_task(PENDULUM).robot, np.random.default_rng(0)
    xs, us = random.uniform([-4, -5], [4, 5], (20_000, 2)), random.uniform(-2, 2, (20_000, 1))
    next_xs = xs
    for _ in range(10):
        next_xs = advance(robot, next_xs, us, 0.005)[0]
    model = poise.fit_gaussian_process(bare.robot, poise.Transitions(xs, us, next_xs, 0.05))
    misses = accelerations(model.robot, xs[:200], us[:200]) - accelerations(
        robot, xs[:200], us[:200]
    )
    assert np.abs(misses).max() < 0.3  # Of 20 rad/s². Being late would miss by 2.5.


def test_stored_and_loaded_it_swings_the_pendulum_up(model, tmp_path):
    Learned.of(model.robot).write(tmp_path)
    task = poise.load_task(PENDULUM, learned=tmp_path)
    assert task.robot.form == model.robot.form
    assert (task.robot.parameters.values == model.robot.parameters.values).all()
    assert not any(link.mass for link in task.robot.tree.links.values())
    assert run_episode(Setup(task, seed=0)).verdict == "success"


def test_a_refit_to_other_data_compiles_nothing(bare, seen, process, caplog):
    with caplog.at_level("INFO", "poise"):
        other = poise.fit_gaussian_process(bare.robot, seen[:30])
    assert len(other.posteriors[0].points) != len(process.posteriors[0].points)
    assert not caplog.records


def test_a_stored_form_of_endless_size_is_refused(process, bare):
    learned = Learned.of(process.robot)
    learned.about.fields["points"] = 10**12
    with pytest.raises(poise.InputError, match="form is damaged"):
        learned.robot_on(bare.robot.tree)


def test_a_stored_network_runs_without_torch_or_scikit_learn(network, tmp_path):
    Learned.of(network.robot).write(tmp_path)
    script = (
        "import sys, poise; sys.modules.update(torch=None, sklearn=None); "
        f"robot = poise.load_task('{PENDULUM}', learned=sys.argv[1]).robot; "
        "print(robot.acceleration([1], [2], [0.5])[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert float(printed) == network.robot.acceleration([1], [2], [0.5])[0]


def test_the_interval_covers_other_episodes_of_the_pendulum(model):
    covered = coverage(model, wander(poise.load_task(PENDULUM), 4, 6, seed=100))
    assert 0.9 <= covered.min() <= covered.max() <= 0.99


def test_the_intervals_cover_other_episodes_of_the_cart_pole():
    task, bare = (poise.load_task("cartpole_swingup", weighed=each) for each in (True, False))
    seen, unseen = wander(task, 6, 4, seed=0), wander(task, 6, 4, seed=100)
    for fit in FITS:
        covered = coverage(fit(bare.robot, seen), unseen)
        assert 0.9 <= covered.min() <= covered.max() <= 0.99


def test_it_serves_as_the_prior_of_a_model_for_each_step(bare, seen, model):
    local = poise.fit_local(bare.robot, [seen], model)
    ours, theirs = (each.predict(seen.xs, seen.us).jacobian for each in (local, model))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[:5], "5 transitions, and the fit needs at least 20"),
        (lambda t: replace(t, next_xs=t.next_xs * np.nan), "next_xs must be finite"),
        (lambda t: replace(t, us=t.xs), r"us must have shape \(240, 1\)"),
        (lambda t: replace(t, dt=0), "dt must be a positive"),
        (lambda t: replace(t, us=0 * t.us), "effort of hinge never changes"),
        (lambda t: [t], "Give poise.Transitions"),
    ],
)
def test_unusable_transitions_are_refused(bare, seen, fit, spoil, message):
    with pytest.raises(poise.InputError, match=message):
        fit(bare.robot, spoil(seen))


def test_efforts_of_the_wrong_sign_are_refused(bare, seen):
    with pytest.raises(poise.InputError, match="more effort does not speed up hinge"):
        poise.fit_gaussian_process(bare.robot, replace(seen, us=-seen.us))


def test_bad_settings_and_a_missing_torch_are_named(bare, seen, monkeypatch):
    with pytest.raises(poise.InputError, match="points must be"):
        poise.fit_gaussian_process(bare.robot, seen, points=10**6)
    for setting, value in {"widths": (10**6,), "steps": 0, "device": "abacus"}.items():
        with pytest.raises(poise.InputError, match=setting):
            poise.fit_network(bare.robot, seen, **{setting: value})
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(poise.InputError, match=r"torch.*pip install .*\[learn\]'"):
        poise.fit_network(bare.robot, seen)
