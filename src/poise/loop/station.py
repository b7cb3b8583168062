"""The plant's place in the loop, whether the robot is simulated or real."""

from collections.abc import Sequence

from poise.core.component import Component, Health
from poise.core.messages import Estimate, GuardState, Measurement, Message, Status
from poise.core.tally import Tally
from poise.loop.estimator import observer_for
from poise.loop.guard import Guard
from poise.loop.judge import Judge
from poise.tasks.task import Task

_STATUS_INTERVAL = 0.1


class Station(Component):
    """The guard and the judge beside a robot.

    The guard has a filter of its own, so that it goes on when every other component has died.
    """

    _judge: Judge

    def __init__(self, task: Task) -> None:
        self._period = 1 / task.rate
        self._observer = observer_for(task, guards=True)
        self._guard = Guard(task, task.settings.simulator.adds_gravity)
        self._estimate: Estimate | None = None
        self._started: float | None = None
        self._status: Status | None = None
        self._latency = Tally()

    @property
    def state(self) -> GuardState:
        return self._guard.state

    def health(self) -> Health:
        reason, latency = self._guard.reason, self._latency.take()
        values = {"guard": self.state, **latency.in_milliseconds("latency")}
        return Health(values, error=reason and f"The guard has tripped: {reason}")

    def _observe(self, measurement: Measurement) -> None:
        self._estimate = self._observer.observe(measurement) or self._estimate
        self._guard.distrust(self._observer.fault)

    def _report(self, t: float) -> Sequence[Message]:
        judge, trip, last = self._judge, self._guard.reason, self._status
        due = last is None or t - last.stamp > _STATUS_INTERVAL - self._period / 2
        due = due or (last is not None and _kind(last.guard) != _kind(self.state))
        if due or (judge.verdict == "running" and judge.in_last_stretch()):
            judge.look(trip)
        if not due and last is not None and last.verdict == judge.verdict:
            return ()
        reason = trip if trip not in judge.reason else judge.reason
        self._status = Status(
            t, judge.elapsed, judge.distance, judge.angle, self.state, judge.verdict, reason
        )
        return (self._status,)


def _kind(state: GuardState) -> GuardState:
    """Changes within a kind can wait for the next status."""
    return "active" if state in ("waiting", "limiting") else state
