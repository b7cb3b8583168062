"""The Gaussian process, the network and the per-step regression, on noisy PyBullet transitions.

python benchmarks/models.py [figures] [speed] [arm] [--seeds 10]

Times are the processor's, on one thread. For the arm's compile times, set POISE_CACHE to an empty
folder.
"""

import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import argparse
import time
import warnings

import numpy as np
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel

import poise
from exploring import coverage, wander
from poise.fitting.model import advance
from poise.fitting.regression import Regression
from poise.learning.ensemble import forward
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup

FITS = {"Gaussian process": poise.fit_gaussian_process, "network": poise.fit_network}
PENDULUM, CARTPOLE = "pendulum_swingup", "cartpole_swingup"
UNSEEN = 1000


def both(name):
    """Return the task, and the same without any inertial figure."""
    return poise.load_task(name), poise.load_task(name, weighed=False)


def timed(call, *arguments, rounds=1):
    """Return the mean seconds of a call, and its result."""
    began = time.process_time()
    for _ in range(rounds):
        result = call(*arguments)
    return (time.process_time() - began) / rounds, result


def figures(seeds):
    cases = (PENDULUM, 1, 1), (PENDULUM, 1, 2), (PENDULUM, 1, 6), (CARTPOLE, 6, 4)
    for name, episodes, seconds in cases:
        task, bare = both(name)
        unseen = wander(task, 8, 6, UNSEEN)
        logs = [wander(task, episodes, seconds, seed) for seed in range(seeds)]
        for label, fit in FITS.items():
            models = [fit(bare.robot, log, seed=seed) for seed, log in enumerate(logs)]
            covered = np.array([coverage(model, unseen) for model in models])
            inside = ((covered >= 0.9) & (covered <= 0.99)).all(axis=1).sum()
            line = f"{name}, {episodes * seconds:2} s, {label}: intervals cover "
            line += f"{covered.min():.1%} to {covered.max():.1%}, 90-99% in {inside} of {seeds}"
            if name == PENDULUM:
                setups = [Setup(bare.with_robot(m.robot), seed) for seed, m in enumerate(models)]
                verdicts = [run_episode(setup).verdict for setup in setups]
                line += f"; swings up in {verdicts.count('success')}"
            print(line, flush=True)


def speed(_):
    task, bare = both(CARTPOLE)
    seen, unseen = wander(task, 6, 4, 0), wander(task, 12, 4, UNSEEN)
    examples = Regression(bare.robot, seen)
    z = examples.standardised(unseen.xs, unseen.us)

    def compare(label, ours, theirs, peer):
        print(f"{label}: {1e3 * ours:.3g} ms, {theirs / ours:.1f} times as fast as {peer}")

    def exact():
        kernel = 1.0 * RBF([2.0] * z.shape[1], (0.05, 1e3)) + 0.1 * DotProduct(1.0, "fixed")
        peer = kernel + WhiteKernel(0.05)
        return [GaussianProcessRegressor(peer).fit(examples.inputs, y) for y in examples.targets.T]

    def mean_of(model):
        """A step is two accelerations, and this has their Jacobians too."""
        return timed(advance, model.robot, unseen.xs, unseen.us, seen.dt, rounds=100)[0]

    poise.fit_gaussian_process(bare.robot, seen)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs, peers = timed(exact)
    ours, model = timed(poise.fit_gaussian_process, bare.robot, seen, rounds=3)
    compare(f"Gaussian process, fit to {len(seen)}", ours, theirs, "scikit-learn")
    theirs = timed(lambda: [peer.predict(z) for peer in peers], rounds=10)[0]
    compare(f"  {len(z)} steps with Jacobians", mean_of(model), theirs, "its one mean")
    theirs = timed(lambda: [peer.predict(z, return_std=True) for peer in peers], rounds=10)[0]
    ours = timed(model.predict, unseen.xs, unseen.us, rounds=10)[0]
    compare("  and with covariances", ours, theirs, "its mean and deviation")

    poise.fit_network(bare.robot, seen, steps=50)
    ours, model = timed(poise.fit_network, bare.robot, seen)
    theirs = timed(plain_torch, examples)[0]
    compare("Network and its four rivals, fit", ours, theirs, "one torch.nn.Sequential")
    weights = {name: torch.tensor(a)[None] for name, a in model.robot.parameters.arrays().items()}

    def stages(inputs):
        for _ in range(2):
            a = forward(weights, inputs)
            for i in range(a.shape[2]):
                torch.autograd.grad(a[..., i].sum(), inputs, retain_graph=True)

    theirs = timed(stages, torch.tensor(z)[None].requires_grad_(), rounds=50)[0]
    compare(f"  {len(z)} steps with Jacobians", mean_of(model), theirs, "torch")
    theirs = timed(forward, weights, torch.tensor(z[:1])[None], rounds=2000)[0]
    ours = timed(model.robot.acceleration, *unseen.xs[0].reshape(2, 2), unseen.us[0], rounds=2000)
    compare("  one acceleration, from Python", ours[0], theirs, "torch")


def plain_torch(examples):
    z, y = (torch.tensor(a, dtype=torch.float32) for a in (examples.inputs, examples.targets))
    linear, tanh = torch.nn.Linear, torch.nn.Tanh
    layers = linear(z.shape[1], 32), tanh(), linear(32, 32), tanh(), linear(32, y.shape[1])
    network = torch.nn.Sequential(*layers)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for rows in torch.randint(len(z), (1500, 256)):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(z[rows]), y[rows]).backward()
        optimiser.step()


def arm(_):
    task, bare = both("arm_reach")
    seen, unseen = (wander(task, episodes, 10, seed) for episodes, seed in ((10, 0), (2, UNSEEN)))
    change = (unseen.next_xs - unseen.xs)[:, 7:]
    truth = advance(task.robot, unseen.xs, unseen.us, unseen.dt)[0]

    def left(mean):
        return np.round((unseen.next_xs - mean)[:, 7:].std(axis=0) / change.std(axis=0), 2)

    print(f"Of each joint's change of velocity, the URDF leaves {left(truth)}")
    for label, fit in FITS.items():
        first, (again, model) = timed(fit, bare.robot, seen)[0], timed(fit, bare.robot, seen)
        covered = coverage(model, unseen)
        print(
            f"{label}: {len(seen)} transitions in {again:.1f} s ({first:.1f} s the first time), "
            f"leaves {left(model.predict(unseen.xs, unseen.us).mean)}, "
            f"covers {covered.min():.1%} to {covered.max():.1%}",
            flush=True,
        )
        loading, planner = timed(poise.ILQR, bare.with_robot(model.robot))
        solving, plan = timed(planner.solve, np.r_[task.start, np.zeros(7)])
        print(f"  iLQR loads in {loading:.0f} s; {plan.iterations} steps take {solving:.2f} s")
        status = run_episode(Setup(bare.with_robot(model.robot)))
        print(f"  The reach ends in {status.verdict} {status.reason}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (figures, speed, arm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["figures", "speed"])
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.seeds)
