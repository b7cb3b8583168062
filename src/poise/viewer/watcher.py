"""Stands between a loop and a screen: messages become frames, and touches become requests."""

import math
import time

import numpy as np

from poise.core.errors import InputError
from poise.core.messages import Aim, Applied, Estimate, Message, Plan, Status
from poise.core.targets import Target
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from poise.viewer.frames import FRAME_PERIOD, Frame, Screen, end_of

_MOST_KNOTS = 40
_NOTE_SECONDS = 4.0
# Seconds. A loop that is further behind does not race to catch up, nor is a gap waited out.
_MOST_BEHIND, _LONGEST_GAP = 0.25, 2.0


class Pace:
    """Holds a loop that has a simulated clock back to real time."""

    def __init__(self) -> None:
        self._offset = math.inf

    def keep(self, message: Message) -> None:
        if isinstance(message, Estimate):
            ahead = message.stamp + self._offset - time.monotonic()
            if -_MOST_BEHIND < ahead < _LONGEST_GAP:
                time.sleep(max(ahead, 0.0))
            else:
                self._offset = time.monotonic() - message.stamp


class Watcher:
    def __init__(self, screen: Screen, setup: Setup, caption: str = "") -> None:
        """`caption` is shown whenever there is no other note."""
        self._screen, self._n, self._caption = screen, setup.task.robot.n, caption
        self._target: Target = setup.target
        self._estimate: Estimate | None = None
        self._plan: Plan | None = None
        self._status: Status | None = None
        self._effort, self._note = np.empty(0), ""
        self._shown_at = self._noted_at = self._asked_at = -math.inf

    def see(self, message: Message) -> None:
        """Take any message of the loop, and show a frame if one is due."""
        match message:
            case Estimate():
                self._estimate = message
                if time.monotonic() - self._shown_at > 0.8 * FRAME_PERIOD:
                    self.show()
            case Plan():
                self._plan = message
            case Applied():
                self._effort = message.effort
            case Aim():
                self._target = message.target
            case Status():
                self._status = message
                # A guard outlives the estimator.
                if self._estimate and message.stamp > self._estimate.stamp + _LONGEST_GAP:
                    self._say("The picture is old: the estimates have stopped.")
                    self.show()

    def show(self) -> None:
        """Show the newest of what was seen."""
        estimate, plan, end = self._estimate, self._plan, end_of(self._target)
        if estimate is None or not np.isfinite(estimate.x).all():
            return
        path, self._shown_at = np.empty((0, self._n)), time.monotonic()
        if plan is not None and plan.status != "failed" and estimate.in_charge == "planner":
            ahead = plan.xs[max(int((estimate.stamp - plan.stamp) / plan.dt), 0) :, : self._n]
            path = ahead[:: len(ahead) // _MOST_KNOTS + 1]
        note = self._note if self._shown_at - self._noted_at < _NOTE_SECONDS else self._caption
        q = estimate.x[: self._n]
        self._screen.show(Frame(estimate.stamp, q, self._effort, path, end, self._status, note))

    def refused(self, reason: str) -> None:
        """Tell the user why the loop did not take a touch."""
        self._say(f"Refused: {reason}")

    def pass_on(self, loop: Lockstep) -> None:
        """Give `loop` what users have asked for, between two of its periods."""
        if (now := time.monotonic()) - self._asked_at < FRAME_PERIOD:
            return
        self._asked_at = now
        for touch in self._screen.touches():
            try:
                loop.send([touch])
            except InputError as error:
                self.refused(str(error))

    def _say(self, note: str) -> None:
        self._note, self._noted_at = note, time.monotonic()
