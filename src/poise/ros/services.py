"""The plant's services: stop and reset, and for a real robot arm and home."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from poise.core.errors import InputError
from poise.core.messages import Arm, Home, Message, Reset, Stop

if TYPE_CHECKING:
    from poise.ros.managed import ManagedNode


class Services:
    """`poise/arm` answers once the motors have come on or gone off. The node ticks meanwhile."""

    def __init__(self, node: "ManagedNode", hardware: bool) -> None:
        self._node = node
        self._waiting: list[Any] = []
        stop = Stop("poise/stop was called")
        self._serve(Trigger, "stop", lambda _: stop, lambda _: "The safe action is latched.")
        after = (
            "The latch is released. Arm it to go on." if hardware else "The guard passes commands."
        )
        self._serve(Trigger, "reset", lambda _: Reset(), lambda _: after)
        if hardware:
            self._serve(Trigger, "home", lambda _: Home(), lambda _: "The encoders are homed.")
            self._serve(SetBool, "arm", lambda request: Arm(request.data), self._outcome)

    def poll(self) -> None:
        while self._waiting and not self._node.component.busy:
            self._waiting.pop().set_result(None)

    def _serve(
        self, kind: Any, name: str, read: Callable[[Any], Message], done: Callable[[Any], str]
    ) -> None:
        node = self._node

        async def answer(request: Any, response: Any) -> Any:
            message = read(request)
            try:
                if message == Arm(False):
                    # However the node is, the motors can be switched off.
                    node.disarm()
                elif not node.active:
                    raise InputError(f"{node.get_name()} is not active.")
                else:
                    node.give(node.now(), message)
                if isinstance(message, Arm) and node.component.busy:
                    self._waiting.append(Future())
                    await self._waiting[-1]
                response.success, response.message = True, done(request)
            except InputError as error:
                response.success, response.message = False, str(error)
            return response

        # In the default group, a waiting call would hold up the node's timers.
        node.create_service(kind, f"poise/{name}", answer, callback_group=ReentrantCallbackGroup())

    def _outcome(self, request: Any) -> str:
        if not request.data:
            return "Disarmed."
        if (status := self._node.status) is None or status.halted:
            cause = status.reason if status and status.guard == "tripped" else "it was disarmed"
            raise InputError(f"Arming failed: {cause}.")
        return "Armed."
