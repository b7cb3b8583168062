"""The sender: a driver for a forward command controller, which has no timeout of its own.

The watchdog is a process beside it. Only one of them publishes: the sender from `enable` on, and
the watchdog from the moment that the sender is late, has gone or has let go, until the next
`enable`.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.settings import Settings
from poise.hardware.actuators import ActuatorMap
from poise.hardware.driver import Axis, Reading
from poise.ros.control.board import Board, offer
from poise.ros.control.options import Ros2ControlOptions
from poise.ros.environment import prepare, ros_prefix

_ANSWER = 0.05


class Ros2Control:
    Options: ClassVar[type[Settings]] = Ros2ControlOptions
    effort_unit: ClassVar[Literal["torque", "current"]] = "torque"
    companions: ClassVar[dict[str, str]] = {"watchdog": "poise.ros.control.watchdog:watch"}
    # The robot's own broadcaster has the usual name, and publishes what the shafts do.
    remappings: ClassVar[dict[str, str]] = {
        "joint_states": "poise/joint_states",
        "robot_description": "poise/robot_description",
    }

    def __init__(self, options: Ros2ControlOptions, axes: Sequence[Axis], period: float) -> None:
        prepare()
        ros_prefix()
        # Imported here, so that a task's keys can be checked without ROS.
        from poise.ros.control.controller import ControllerCheck
        from poise.ros.control.link import Link

        self._axes = axes
        self._board: Board | None = None
        self._actuators: ActuatorMap | None = None
        self._enabled, self._fault = False, ""
        with ExitStack() as closing:
            self._link = link = Link("sender", options, axes, closing)
            self._controller = ControllerCheck(link.node, link.topic, link.joints, closing)
            if link.await_robot(self._prepare) and (board := self._board):
                # A watchdog that is still waiting for the other nodes does not answer.
                board.deserted(wait=_ANSWER)
                link.await_robot(lambda: not (board.watched and self._obstacle()))
            self._closing = closing.pop_all()

    def share(self, actuators: ActuatorMap) -> None:
        """Let the watchdog use this map's offsets, as they are at each `enable`."""
        self._actuators = actuators

    def read(self) -> Reading:
        if self._enabled:
            self._review()
        else:
            self._stand_in()
            self._prepare()
        return replace(self._link.read(self._enabled), fault=self._fault)

    def enable(self, effort: Array) -> None:
        self._prepare()
        if obstacle := self._controller.objection() or self._obstacle():
            raise InputError(obstacle)
        board = self._board
        assert board is not None
        board.offset[:] = np.nan if self._actuators is None else self._actuators.offset
        board.marks.wrote_at = time.monotonic()
        board.marks.turn += 1
        self._enabled, self._fault = True, ""
        self.write(effort)

    def write(self, effort: Array) -> None:
        if self._enabled:
            self._review()
        if not self._enabled or (board := self._board) is None:
            return
        try:
            self._link.send(effort)
        except ValueError as error:
            self._let_go(str(error))
            return
        if board.marks.taken == board.marks.turn:
            # Frozen since the review: the old effort has just replaced the watchdog's.
            self._link.send(board.effort.copy())
            return
        board.effort[:], board.marks.wrote_at = effort, time.monotonic()
        if board.marks.carries:
            board.parting[:] = effort

    def disable(self) -> None:
        """Leave the robot to the watchdog's safe action: this controller cannot be switched off."""
        if self._enabled:
            self._let_go("")
            self._stand_in()

    def close(self) -> None:
        self.disable()
        board, self._board = self._board, None
        if board:
            # A watchdog that has just frozen still looks alive.
            while board.watched and board.marks.taken < board.marks.turn:
                board.deserted(wait=0.005)
            if board.marks.turn and not board.watched:
                self._link.deliver(board.parting.copy())
            board.peer.close()
        self._closing.close()

    def _review(self) -> None:
        board = self._board
        assert board is not None
        late = time.monotonic() - board.marks.wrote_at
        if late > board.marks.timeout:
            self._let_go(f"no effort was sent for {late:.3f} s, so the watchdog took over")
        elif board.marks.taken == board.marks.turn:
            self._let_go("the watchdog took over")
        elif not board.watched:
            self._fault = self._fault or "the watchdog has died or frozen"
        elif not self._link.heard:
            self._fault = self._fault or f"nothing subscribes to {self._link.topic} any more"

    def _let_go(self, fault: str) -> None:
        assert self._board is not None
        self._enabled, self._fault = False, self._fault or fault
        self._board.release()

    def _stand_in(self) -> None:
        """Replace the last effort of a watchdog that should be in charge, and is not."""
        if (board := self._board) and board.marks.turn and not board.watched:
            self._link.send(board.parting.copy())

    def _prepare(self) -> bool:
        """Find a watchdog and question the controller. Return whether no answer is awaited."""
        old = self._board
        if (old is None or old.deserted()) and (new := offer(self._link.topic, self._axes)):
            self._board = new
            if old:
                old.peer.close()
        return self._controller.poll()

    def _obstacle(self) -> str:
        link, topic = self._link, self._link.topic
        if not link.heard:
            return (
                f"Nothing subscribes to {topic}. Start the controller, and check "
                "hardware.command_topic, ROS_DOMAIN_ID and ROS_AUTOMATIC_DISCOVERY_RANGE."
            )
        if self._board is None or not self._board.watched:
            return (
                f"No watchdog runs for {topic}, so the controller would repeat its last effort if "
                "this process died. Start it again with `poise up --hardware`."
            )
        publishers = [each.node_name for each in link.node.get_publishers_info_by_topic(topic)]
        if len(publishers) > 2:
            return (
                f"Another program publishes on {topic}, among {', '.join(sorted(publishers))}. "
                "Stop it: the controller obeys whichever spoke last."
            )
        if len(publishers) < 2 or not self._board.marks.ready:
            return "The watchdog does not hear every joint, or reach the controller. Try again."
        return ""
