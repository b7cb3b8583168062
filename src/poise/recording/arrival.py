"""Restores the order in which a ROS 2 estimator got its messages.

The recorder hears each topic by a link of its own. But an estimate has the stamp of the
measurement that it answers, and names its model, its turn and the last effort that came before.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from poise.core.messages import Applied, Estimate, Measurement, Message, Model, ModelInUse, Turn

# How many messages an estimate and its inputs may lie apart in the file: seconds, at 200 Hz.
_WINDOW = 2000
_MODELS_KEPT = 100

# A tryout ends with the estimate that says so.
_TURNS = {"planner": 0.0, "policy": math.inf, "tryout": 1e9}

_Input = TypeVar("_Input", Measurement, Applied)


def in_order_of_arrival(messages: Iterable[Message]) -> Iterator[Message]:
    """Yield `messages` with each estimate directly after the inputs that led to it.

    A measurement or a model that no estimate names is left out: the estimator never used it.
    """
    inputs, others = _Inputs(), deque[Message]()
    for message in messages:
        if isinstance(message, Measurement):
            inputs.measurements.append(message)
        elif isinstance(message, Applied):
            inputs.efforts.append(message)
        elif isinstance(message, Model | ModelInUse):
            inputs.models.append(message if isinstance(message, Model) else message.model)
        else:
            others.append(message)
        if len(others) > _WINDOW:
            yield from inputs.ending_with(others.popleft())
    for message in others:
        yield from inputs.ending_with(message)


class _Inputs:
    """The measurements, efforts and models that no estimate has claimed yet."""

    def __init__(self) -> None:
        self.measurements = deque[Measurement](maxlen=5 * _WINDOW)
        self.efforts = deque[Applied](maxlen=5 * _WINDOW)
        self.models = deque[Model](maxlen=_MODELS_KEPT)
        self._last: Estimate | None = None
        self._turn = Turn(0.0, 0.0)

    def ending_with(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Estimate):
            last = self._last
            any_came = message.applied_at or not message.held
            if any_came and (last is None or last.applied_at != message.applied_at):
                yield from _take_through(self.efforts, message.applied_at)
            if message.model_stamp not in (0.0, last and last.model_stamp):
                yield from [each for each in self.models if each.stamp == message.model_stamp][-1:]
            turn = Turn(message.turn_began, _TURNS[message.in_charge])
            if turn != self._turn:
                self._turn = turn
                yield turn
            yield from self._measurements_for(message)
            self._last = message
        yield message

    def _measurements_for(self, estimate: Estimate) -> list[Measurement]:
        waiting, last = self.measurements, self._last
        if taken := _take_through(waiting, estimate.stamp):
            if last is not None:
                return taken[-1:]
            # The first estimate may have needed the joints of several publishers.
            taken += _take_through(waiting, estimate.measured_at)
            newest = {measurement.names: measurement for measurement in taken}
            return [each for each in taken if newest[each.names] is each]
        if waiting and waiting[0].stamp == 0:
            # The estimator stamped it on arrival.
            return [replace(waiting.popleft(), stamp=estimate.stamp)]
        if waiting and last is not None and waiting[0].stamp < estimate.stamp == last.stamp:
            # A publisher that lags does not move the estimate's stamp.
            return [waiting.popleft()]
        return []


def _take_through(waiting: deque[_Input], stamp: float) -> list[_Input]:
    """Remove and return everything up to the first message with `stamp`, if there is one."""
    count = next((i + 1 for i, message in enumerate(waiting) if message.stamp == stamp), 0)
    return [waiting.popleft() for _ in range(count)]
