"""The rows of `bench.py` for the controller, the filter, the policy and learning."""

import sys
import time
import warnings
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pinocchio
from filterpy.kalman import ExtendedKalmanFilter
from problems import panda, pinocchio_model
from solver import iteration_times
from timing import Row, agree, in_turns, shown, speedup, timed

import poise
from poise.compiler import kernel, routine
from poise.core.laws import Network
from poise.estimation.process import ProcessNoise, robot_process
from poise.loop.lockstep import run_episode
from poise.loop.simulation import Simulation
from poise.loop.wiring import Setup
from poise.policies.actor import NetworkActor


def bare_episode(task):
    """Return the controller's arguments in one episode against PyBullet, and the last state."""
    controller, calls = poise.Controller(task), []
    with closing(Simulation(task, 0).plant) as plant:
        for t in np.arange(round(task.duration * task.rate)) / task.rate:
            seen = plant.measure(t)
            calls.append((seen.stamp, seen.position, seen.velocity))
            plant.apply(controller.step(*calls[-1]))
            plant.advance_to(t + 1 / task.rate)
        return calls, plant.true_state()


def controller(quick):
    """Sensor noise keeps the planner at work: each call takes one whole step of iLQR."""
    noise = "sensors={position_noise: 0.001, velocity_noise: 0.01}"
    task = panda("planner.iterations=1", "rate=100", "duration=1", noise)
    calls, inside, bound_call = bare_episode(task)[0], [0.0], kernel.bound_call

    def watched(*arguments):
        call = bound_call(*arguments)

        def run():
            began = time.perf_counter()
            result = call()
            inside[0] += time.perf_counter() - began
            return result

        return run

    plain, watching, wholes, kernels = poise.Controller(task), poise.Controller(task), [], []
    for _ in range(5 if quick else 100):
        plain.reset()
        for arguments in calls:
            wholes.append(timed(partial(plain.step, *arguments)))
        del wholes[-len(calls)]  # The first plan is a whole search, made while the robot is held.
        with (
            mock.patch.object(kernel, "bound_call", watched),
            mock.patch.object(routine, "bound_call", watched),
        ):
            watching.reset()
        for arguments in calls:
            inside[0] = 0.0
            watching.step(*arguments)
            kernels.append(inside[0])
    (median, late), own = np.percentile(wholes, [50, 99]), np.median(kernels)
    peer, what = iteration_times(20)[1], "`Controller.step` for the Panda"
    yield speedup(f"{what}: 99th percentile", late, peer, "a BoxFDDP iteration", 4)
    yield Row(
        f"{what}: median",
        shown(median),
        f"{shown(own)}, its machine code",
        median / own,
        2,
        at_most=True,
    )


def kalman(quick):
    """Both follow [q, v] and a disturbance of each effort, by the midpoint rule."""
    task, h, n = panda(), 0.005, 7
    noise = ProcessNoise(np.ones(n), np.zeros(n), 0.0, np.ones(n), 15.0)
    process, model = robot_process(task.robot, noise, h), pinocchio_model(task)
    data, x, u = (
        model.createData(),
        np.r_[task.start, np.zeros(2 * n)],
        task.robot.gravity(task.start),
    )
    H, R, y = np.eye(2 * n, 3 * n), 1e-4 * np.eye(2 * n), x[: 2 * n] + 0.01
    ours = poise.ExtendedKalmanFilter(process, poise.Sensor(H, R), x, 1e-2 * np.eye(3 * n))
    theirs = ExtendedKalmanFilter(3 * n, 2 * n)
    theirs.x, theirs.P, theirs.R = x.copy(), ours.covariance.copy(), R
    # The peer is spared the work of a noise that changes with the pose.
    theirs.Q = process.kernel(x, u, np.array([h]), process.parameters)[2]
    theirs.predict_x, same = lambda _: None, np.eye(3 * n)
    flow = np.eye(3 * n, k=n)

    def rates(z):
        q, v, d = z.reshape(3, n)
        flow[n : 2 * n] = np.hstack(pinocchio.computeABADerivatives(model, data, q, v, u + d))
        return np.concatenate([v, data.ddq, 0 * d]), flow

    def peer():
        first, slopes = rates(theirs.x)
        half = same + h / 2 * slopes
        second, slopes = rates(theirs.x + h / 2 * first)
        moved, F = theirs.x + h * second, same + h * slopes @ half
        moved[:n] = theirs.x[:n] + h / 2 * (theirs.x + moved)[n : 2 * n]
        F[:n] = same[:n] + h / 2 * (same + F)[n : 2 * n]
        theirs.x, theirs.F = moved, F
        theirs.predict()
        theirs.update(y, lambda _: H, H.dot)

    def own():
        ours.predict(u, h)
        ours.update(y)

    own(), peer()
    agree("The filter's mean", ours.x, theirs.x, 1e-9)
    agree("The filter's covariance", ours.covariance, theirs.P, 1e-9)
    times = in_turns([own, peer], 10 if quick else 100, 50)
    yield speedup("Extended Kalman step, 7 joints", *times, "FilterPy with Pinocchio", 5)


def policy(quick):
    """Poise's step also forms the inputs and the robot's weight, and feeds every layer forward."""
    import torch

    torch.set_num_threads(1)
    task, linear, tanh = poise.load_task("arm_reach"), torch.nn.Linear, torch.nn.Tanh
    theirs = torch.nn.Sequential(linear(14, 64), tanh(), linear(64, 64), tanh(), linear(64, 7))
    weights = [layer.weight.detach().double().numpy().T for layer in theirs[::2]]
    biases = tuple(layer.bias.detach().double().numpy() for layer in theirs[::2])
    weights[-1] = np.vstack([np.zeros((14 + 64, 7)), weights[-1]])
    numbers = np.zeros(14), np.ones(14), tuple(weights), biases, np.eye(7), np.zeros((0, 7))
    actor = NetworkActor(Network("errors", *numbers, False), task.robot, task.frame)
    x = np.random.default_rng(0).uniform(-1, 1, 14)
    own, single = partial(actor.effort, 0, x, np.zeros(7), None), x.astype(np.float32)

    def peer():
        return theirs(torch.from_numpy(single)).numpy()

    with torch.inference_mode():
        agree("The policy's effort", own(), peer(), 1e-5)
        times = in_turns([own, peer], 10 if quick else 100, 200)
    yield speedup("Policy step, two layers of 64", *times, "torch", 5)


def gps(quick):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import gps_oracle

    job = gps_oracle.job(poise.load_task("arm_reach").robot, steps=100, conditions=4)
    calls = partial(gps_oracle.with_poise, job), partial(gps_oracle.with_numpy, job)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        agree("The new gains", *([each.gains for each in call()] for call in calls), 1e-6)
        times = in_turns(calls, 3 if quick else 30)
    what = "A GPS iteration's fits and KL updates: 7 joints, 100 steps, 4 conditions"
    yield speedup(what, *times, "NumPy and scikit-learn", 10)


def evaluation(quick):
    task = poise.load_task("arm_reach", ["start.spread=0", "goal.spread=0"])
    calls = partial(run_episode, Setup(task, 0)), partial(bare_episode, task)
    reached = task.robot.frame_pose(calls[1]()[1][:7], task.frame)[:3, 3]
    agree("The episode's end", reached, task.target.xyz, 0.01 * (calls[0]().verdict == "success"))
    ours, bare = in_turns(calls, 1 if quick else 7)
    peer = f"{shown(bare)}, `Controller` and PyBullet"
    yield Row(
        "An episode of `poise eval arm_reach`", shown(ours), peer, ours / bare, 1.5, at_most=True
    )
