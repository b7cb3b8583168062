"""The commander's moves as ROS 2 actions."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

from poise_interfaces.action import MoveTo
from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future

from poise.core.errors import InputError
from poise.core.messages import Goal, JointGoal, Message, PoseGoal, TrajectoryGoal
from poise.loop.commander import Commander, Move, Tolerances
from poise.ros.managed import ManagedNode
from poise.ros.topics import TOPICS

_FEEDBACK_PERIOD = 0.05
_KEEP_RESULTS = 60


class MoveServer(ABC):
    """Serves one type of action. It accepts every goal, as only a result can say why it is bad."""

    def __init__(self, node: ManagedNode, action: Any, name: str) -> None:
        self._node = node
        self._running: list[tuple[Any, Commander, Move, Any]] = []
        self._server = ActionServer(
            node,
            action,
            name,
            self._execute,
            cancel_callback=self._cancel,
            result_timeout=_KEEP_RESULTS,
        )
        node.every(_FEEDBACK_PERIOD, self._poll)

    @abstractmethod
    def read(self, request: Any) -> tuple[Goal, Tolerances | None]:
        """Return the request as a goal, or raise `InputError`."""

    @abstractmethod
    def feedback(self, commander: Commander, move: Move) -> Any: ...

    @abstractmethod
    def result(self, move: Move) -> Any: ...

    @abstractmethod
    def refusal(self, reason: str) -> Any: ...

    def decode(self, kind: type, ros: Any) -> Any:
        message: Message = TOPICS[kind].decode(self._node.converter, ros, self._node.now())
        return message

    async def _execute(self, handle: Any) -> Any:
        commander = self._node.component
        finished: Any = Future()
        try:
            if not self._node.active or not isinstance(commander, Commander):
                raise InputError(f"{self._node.get_name()} is not active.")
            if handle.is_cancel_requested:
                raise InputError("It was cancelled before it began.")
            move = commander.submit(*self.read(handle.request))
        except InputError as error:
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
            return self.refusal(str(error))
        self._running.append((handle, commander, move, finished))
        await finished
        if move.outcome == "reached":
            handle.succeed()
        else:
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
        return self.result(move)

    def _cancel(self, cancelled: Any) -> CancelResponse:
        for handle, commander, move, _ in self._running:
            if handle == cancelled and move is commander.move:
                commander.end("cancelled", "the client cancelled it")
        return CancelResponse.ACCEPT

    def _poll(self) -> None:
        for handle, commander, move, finished in self._running:
            if move.outcome == "moving" and not self._node.active:
                commander.end("failed", f"{self._node.get_name()} was deactivated")
            elif move.outcome == "moving" and (silent := self._node.diagnostics.silent()):
                commander.end("failed", f"{silent[0]} is silent")
            if move.outcome != "moving":
                finished.set_result(None)
            elif commander.estimate is not None:
                handle.publish_feedback(self.feedback(commander, move))
        self._running = [entry for entry in self._running if not entry[-1].done()]


class MoveToServer(MoveServer):
    def __init__(self, node: ManagedNode) -> None:
        super().__init__(node, MoveTo, "poise/move_to")

    def read(self, request: Any) -> tuple[Goal, None]:
        joints, trajectory = request.joints, request.trajectory
        given = [
            bool(joints.name or len(joints.position)),
            bool(request.pose.header.frame_id),
            bool(trajectory.joint_names or trajectory.points),
        ]
        if sum(given) != 1:
            raise InputError(
                "Give exactly one of joints, trajectory, and a pose with its frame_id."
            )
        if given[0]:
            return self.decode(JointGoal, joints), None
        if given[2]:
            return self.decode(TrajectoryGoal, trajectory), None
        pose = self.decode(PoseGoal, request.pose)
        return replace(pose, quaternion=None) if request.position_only else pose, None

    def feedback(self, commander: Commander, move: Move) -> Any:
        return MoveTo.Feedback(distance=move.gap.distance, angle=move.gap.angle)

    def result(self, move: Move) -> Any:
        distance, angle, _ = move.gap
        return MoveTo.Result(
            outcome=move.outcome, reason=move.reason, distance=distance, angle=angle
        )

    def refusal(self, reason: str) -> Any:
        unknown = float("nan")
        return MoveTo.Result(outcome="refused", reason=reason, distance=unknown, angle=unknown)
