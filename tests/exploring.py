"""Transitions of a simulated robot under random efforts, from its measurements alone."""

import numpy as np

from poise.core.component import Component
from poise.core.messages import Command, Measurement
from poise.fitting.transitions import transitions_of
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
