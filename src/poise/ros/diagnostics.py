"""A node's report on /diagnostics, once a second (REP 107)."""

import time
from collections import Counter
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from poise.core.messages import Applied, Command, Estimate, Measurement, Message, Plan, Status
from poise.core.tally import Tally
from poise.loop.wiring import Part
from poise.ros.topics import TOPICS
from poise.tasks.task import Task

if TYPE_CHECKING:
    from poise.ros.managed import ManagedNode

_PERIOD = 1.0
_STREAMS = (Measurement, Applied, Estimate, Plan, Command, Status)


class Diagnostics:
    """Counts a node's traffic, and reports it with the component's own health."""

    def __init__(self, node: "ManagedNode", part: Part, task: Task) -> None:
        self._node, self._robot = node, task.robot.tree.name
        self._names: dict[type, str] = {
            kind: node.resolve_topic_name(TOPICS[kind].name)
            for kind in _STREAMS
            if kind in part.inputs
        }
        self._patience = max(_PERIOD, 3 / task.rate, 3 * task.derived.dt)
        self._since = time.monotonic()
        self._heard_at = dict.fromkeys(self._names, self._since)
        self._counts: Counter[str] = Counter()
        self._work, self._work_name = Tally(), "solve time" if Plan in part.outputs else "step time"
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        node.every(_PERIOD, self._publish)

    def note(self, message: Message, seconds: float | None) -> None:
        """Count an input, and the `seconds` that its answer took if it had one."""
        if type(message) in self._names:
            self._counts[self._names[type(message)]] += 1
            self._heard_at[type(message)] = time.monotonic()
        if seconds is not None:
            self._work.add(seconds)

    def note_tick(self) -> None:
        self._counts["tick"] += 1

    def silent(self) -> list[str]:
        """Return the topics that should stream in, and do not."""
        long_ago = time.monotonic() - self._patience
        return [name for kind, name in self._names.items() if self._heard_at[kind] < long_ago]

    def _publish(self) -> None:
        node, now, health = self._node, time.monotonic(), self._node.component.health()
        counts = {**dict.fromkeys(self._names.values(), 0), **self._counts}
        values = {
            **{f"{name} rate (Hz)": count / (now - self._since) for name, count in counts.items()},
            **self._work.take().in_milliseconds(self._work_name),
            **health.values,
        }
        self._since = now
        self._counts.clear()
        errors = [health.error, *(f"{name} is silent" for name in self.silent())]
        if not node.active:
            level, messages = DiagnosticStatus.WARN, ["Not active", health.error]
        elif any(errors):
            level, messages = DiagnosticStatus.ERROR, errors
        elif health.warning:
            level, messages = DiagnosticStatus.WARN, [health.warning]
        else:
            level, messages = DiagnosticStatus.OK, ["Running"]
        status = DiagnosticStatus(
            level=level,
            name=node.get_fully_qualified_name(),
            message="; ".join(filter(None, messages)),
            hardware_id=self._robot,
            values=[
                KeyValue(key=key, value=f"{value:.4g}" if isinstance(value, float) else str(value))
                for key, value in values.items()
            ],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = node.get_clock().now().to_msg()
        self._publisher.publish(report)
