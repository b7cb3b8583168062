"""Transitions of a simulated robot under random efforts, from its measurements alone."""

import numpy as np

from poise.core.component import Component
from poise.core.messages import Command, Measurement
from poise.fitting.transitions import Transitions, transitions_of
from poise.loop.lockstep import Lockstep
from poise.loop.tape import Tape
from poise.loop.wiring import PARTS, Part, Setup


class Explorer(Component):
    """Commands `policy(t, x)` for each measurement."""

    def __init__(self, policy):
        self._policy = policy

    def receive(self, t, message):
        x = np.r_[message.position, message.velocity]
        return (Command(message.stamp, self._policy(t, x)),)


def rollout(task, policy, seconds, seed):
    """Return the transitions of one episode, one for each period."""
    explorer = Part("explorer", lambda _: Explorer(policy), (Measurement,), (Command,))
    tape = Tape(task)
    with Lockstep(Setup(task, seed), (PARTS[0], explorer)) as loop:
        for _ in range(round(seconds * task.rate) + 1):
            for message in loop.step():
                tape.add(message)
    return transitions_of([tape.log()], 1 / task.rate)


def shaker(task, pushes, random):
    """Return a policy that leads an arm along waves about its start, with `pushes` on top."""
    robot = task.robot
    rates = random.uniform(0.5, 2, robot.n) * random.choice([-1, 1], robot.n)

    def policy(t, x):
        (q, v), push = x.reshape(2, -1), pushes[round(t * task.rate) // 4]
        error = task.start + 0.4 * np.sin(rates * t) - q
        return robot.inverse_dynamics(q, v, 60 * error - 12 * v + 10 * push)

    return policy


def pusher(task, seconds, random):
    """Return a policy of random pushes that fill the last joint's swing, and then drain it.

    A slider is also drawn back towards its middle.
    """
    robot = task.robot
    pushes = random.uniform(-1, 1, (round(seconds * task.rate) + 2, robot.m))

    if robot.n > 2:
        return shaker(task, pushes, random)

    def policy(t, x):
        (q, v), push = x.reshape(2, -1), pushes[round(t * task.rate) // 2]
        pump = np.sign(v[-1]) * (1 if t < 0.8 * seconds and abs(v[-1]) < 9.5 else -0.5)
        if robot.prismatic[0]:
            push = push - 0.4 * q[0] - 0.2 * v[0] + 0.4 * pump * np.cos(q[-1])
            return 0.7 * robot.effort_limit * push
        return 0.7 * robot.effort_limit * (pump + push)

    return policy


def wander(task, episodes, seconds, seed):
    """Return the transitions of several episodes under `pusher`."""
    seeds = range(1000 * seed, 1000 * seed + episodes)
    policies = [pusher(task, seconds, np.random.default_rng(each)) for each in seeds]
    parts = [rollout(task, p, seconds, each) for p, each in zip(policies, seeds, strict=True)]
    columns = (np.vstack([getattr(p, name) for p in parts]) for name in ("xs", "us", "next_xs"))
    return Transitions(*columns, parts[0].dt)


def coverage(model, transitions):
    """Return the share of `transitions` inside the model's 95% interval, for each entry."""
    mean, _, covariance = model.predict(transitions.xs, transitions.us)
    deviation = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return (np.abs(transitions.next_xs - mean) < 1.96 * deviation).mean(axis=0)
