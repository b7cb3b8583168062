"""A part of the loop as a managed node, with its clock, services and diagnostics."""

import time
from collections.abc import Iterable

from builtin_interfaces.msg import Time
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import (
    Adjustment,
    Aim,
    Arm,
    Command,
    Message,
    Model,
    ModelInUse,
    Policy,
    Status,
    Stop,
    Turn,
)
from poise.loop.guard import SHUT_DOWN
from poise.loop.turns import NO_POLICY
from poise.loop.wiring import Part, Setup
from poise.ros.diagnostics import Diagnostics
from poise.ros.node import ComponentNode
from poise.ros.parameters import declare_parameters
from poise.ros.polling import take_waiting
from poise.ros.services import Services
from poise.ros.topics import TOPICS
from poise.wire.convert import Converter

_DONE = TransitionCallbackReturn.SUCCESS


class ManagedNode(LifecycleNodeMixin, ComponentNode):
    """Runs `part`, starting with the `component` that was built for it.

    Only an active node takes and sends messages. A plant that is deactivated latches its safe
    action and goes on ticking. Cleaning up closes the component, and configuring builds another.
    """

    def __init__(self, part: Part, setup: Setup, component: Component) -> None:
        converter = Converter.of(setup.task.robot.tree)
        ComponentNode.__init__(
            self, part.name, component, converter, part.inputs, part.outputs, part.background
        )
        LifecycleNodeMixin.__init__(self)
        self._part, self._setup, self._built = part, setup, True
        self.active = False
        self.status: Status | None = None
        """The last that it sent."""
        self._beat = 1 / (setup.task.rate * setup.beats)
        # These are sent once and hold until the next, so a node that was not active catches up.
        self._standing: dict[type, Message] = {}
        self._origin: float | None = None
        self.diagnostics = Diagnostics(self, part, setup.task)
        declare_parameters(self, part, setup, self._adjust)
        if part.clocked:
            self._plant_services = Services(self, setup.hardware)
            self._start_ticking(self._beat)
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

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, Status):
                self.status = message
            super().send([message])

    def disarm(self) -> None:
        """Begin to bring a real robot to rest and switch it off, even if the node is not active."""
        answers = self.component.receive(self.now(), Arm(False))
        self.send(answers if self.active else ())

    def close(self) -> None:
        """Leave the robot safe, and release the component."""
        try:
            self._latch(SHUT_DOWN)
            if Arm in self._part.inputs:
                self.disarm()
            while self.component.busy:
                time.sleep(self._beat)
                self._sense_and_tick()
        finally:
            self.component.close()
            self.component, self._built, self.active = Component(), False, False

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
        self._latch("the plant was deactivated")
        self.active = False
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return _DONE

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return _DONE

    def _latch(self, reason: str) -> None:
        if self.active and Stop in self._part.inputs:
            self.give(self.now(), Stop(reason))

    def _adjust(self, adjustment: Adjustment) -> None:
        if self.active and adjustment.controller == "policy":
            self._check_policy_node()
        self.give(self.now(), adjustment)
        self.send([adjustment])

    def _check_policy_node(self) -> None:
        if not self.count_publishers(self.resolve_topic_name(TOPICS[Turn].name)):
            raise InputError(f"The policy cannot take over: {NO_POLICY}")

    def _start_ticking(self, period: float) -> None:
        if self._setup.hardware:
            if any(self.get_parameter(name).value for name in ("use_sim_time", "publish_clock")):
                raise InputError("A real robot runs in real time: leave use_sim_time false.")
            # Stamps begin at the time of day, and do not follow it when it is set.
            self._origin = time.monotonic() - time.time()
            self.every(period, self._sense_and_tick)
            return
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

    def _sense_and_tick(self) -> None:
        self.component.sense()
        # A command that has come during a slow reading must count before the guard finds none.
        topic = TOPICS[Command]
        for ros, _ in take_waiting(self._inputs[topic]):
            self._deliver(topic, ros)
        self._tick(self.now())

    def _tick(self, t: float) -> None:
        messages = self.component.tick(t)
        if self.active:
            self.diagnostics.note_tick()
            self.send(messages)
        self._plant_services.poll()
