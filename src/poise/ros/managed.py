"""A part of the loop as a managed node, with its clock, services and diagnostics."""

import time
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import (
    Adjustment,
    Aim,
    Message,
    Model,
    ModelInUse,
    Policy,
    Reset,
    Stop,
    Turn,
)
from poise.loop.turns import NO_POLICY
from poise.loop.wiring import Part, Setup
from poise.ros.diagnostics import Diagnostics
from poise.ros.node import ComponentNode
from poise.ros.parameters import declare_parameters
from poise.ros.topics import TOPICS
from poise.wire.convert import Converter

_DONE = TransitionCallbackReturn.SUCCESS


class ManagedNode(LifecycleNodeMixin, ComponentNode):
    """Runs `part`, starting with the `component` that was built for it.

    Only an active node takes and sends messages. A plant that is deactivated latches its safe
    action and goes on simulating. Cleaning up closes the component, and configuring builds another.
    """

    def __init__(self, part: Part, setup: Setup, component: Component) -> None:
        converter = Converter.of(setup.task.robot.tree)
        ComponentNode.__init__(
            self, part.name, component, converter, part.inputs, part.outputs, part.background
        )
        LifecycleNodeMixin.__init__(self)
        self._part, self._setup, self._built = part, setup, True
        self.active = False
        # These are sent once and hold until the next, so a node that was not active catches up.
        self._standing: dict[type, Message] = {}
        self._origin: float | None = None
        self.diagnostics = Diagnostics(self, part, setup.task)
        declare_parameters(self, part, setup, self._adjust)
        if Stop in part.inputs:
            self._serve("poise/stop", Stop("poise/stop was called"), "The safe action is latched.")
            self._serve("poise/reset", Reset(), "The guard passes commands.")
        if part.clocked:
            self._start_ticking(1 / setup.task.rate)
        if self.get_parameter("autostart").value:
            self.trigger_configure()
            self.trigger_activate()

    def now(self) -> float:
        return super().now() if self._origin is None else time.monotonic() - self._origin

    def give(self, t: float, message: Message) -> None:
        if self.active:
            began = time.perf_counter()
            answers = self.component.receive(t, message)
            self.diagnostics.note(message, time.perf_counter() - began if answers else None)
            self.send(answers)
            for answer in answers:
                if isinstance(answer, Adjustment):
                    self.set_parameters([Parameter("controller", value=answer.controller)])
        if isinstance(message, Aim | Adjustment | Model | ModelInUse | Policy | Turn):
            self._standing[type(message)] = message

    def close(self) -> None:
        """Leave the robot safe, and release the component."""
        self._pause("the plant was shut down")
        if self._built:
            self.component.close()
            self.component, self._built = Component(), False

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if not self._built:
            try:
                self.component, self._built = self._part.build(self._setup), True
            except InputError as error:
                # rclpy would swallow it.
                self.get_logger().error(str(error))
                return TransitionCallbackReturn.FAILURE
        return _DONE

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = True
        for message in list(self._standing.values()):
            try:
                self.give(self.now(), message)
            except InputError as error:
                self.get_logger().warning(f"Refused a message that came while inactive: {error}")
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pause("the plant was deactivated")
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return _DONE

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return _DONE

    def _pause(self, reason: str) -> None:
        if self.active and Stop in self._part.inputs:
            self.give(self.now(), Stop(reason))
        self.active = False

    def _adjust(self, adjustment: Adjustment) -> None:
        if self.active and adjustment.controller == "policy":
            self._check_policy_node()
        self.give(self.now(), adjustment)
        self.send([adjustment])

    def _check_policy_node(self) -> None:
        if not self.count_publishers(self.resolve_topic_name(TOPICS[Turn].name)):
            raise InputError(f"The policy cannot take over: {NO_POLICY}")

    def _serve(self, name: str, message: Message, done: str) -> None:
        def answer(_: Any, response: Any) -> Any:
            try:
                if not self.active:
                    raise InputError(f"{self.get_name()} is not active.")
                self.give(self.now(), message)
                response.success, response.message = True, done
            except InputError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, answer)

    def _start_ticking(self, period: float) -> None:
        if not self.get_parameter("publish_clock").value:
            self.create_timer(period, lambda: self._tick(self.now()))
            return
        if not self.get_parameter("use_sim_time").value:
            raise InputError("publish_clock needs use_sim_time, on every node.")
        # A stamp of zero would mean "not stamped".
        self._origin = time.monotonic() - period
        clock = self.create_publisher(Clock, "/clock", 10)

        def tick_with_clock() -> None:
            t = self.now()
            seconds, nanoseconds = divmod(round(t * 10**9), 10**9)
            clock.publish(Clock(clock=Time(sec=seconds, nanosec=nanoseconds)))
            self._tick(t)

        self.every(period, tick_with_clock)

    def _tick(self, t: float) -> None:
        messages = self.component.tick(t)
        if self.active:
            self.diagnostics.note_tick()
            self.send(messages)
