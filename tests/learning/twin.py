"""The loop of `poise learn --ros`, in lockstep: the same parts, and no clock."""

from poise.core.messages import Measurement
from poise.learning.link import Link
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup, switchable_parts


class Twin(Link):
    """`extras` has a message from outside for some periods, by their number."""

    def __init__(self, task, extras=None):
        setup = Setup(task, learning=True)
        self.loop = Lockstep(setup, switchable_parts(setup, fitter=True))
        self.heard, self.extras, self.periods = [], extras or {}, 0
        self._outbox = []

    def send(self, message):
        self._outbox.append(message)

    def poll(self):
        extra = [self.extras[self.periods]] if self.periods in self.extras else []
        outbox, self._outbox, self.periods = self._outbox, [], self.periods + 1
        sent = self.loop.step([*outbox, *extra])
        self.heard += [*outbox, *sent]
        return sent

    def of(self, kind):
        return [message for message in self.heard if isinstance(message, kind)]

    @property
    def now(self):
        return self.of(Measurement)[-1].stamp
