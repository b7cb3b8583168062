"""The part of the examination that switches the motors on, a joint at a time."""

import math
from contextlib import ExitStack

import numpy as np

from poise.advice.finding import effort_unit
from poise.commissioning.diagnosis import Diagnosis
from poise.commissioning.evidence import Evidence, Weight
from poise.commissioning.holder import RUNAWAY, Holder, bears_weight
from poise.commissioning.pulses import SURE, respond, strongest
from poise.commissioning.rest import holds_itself
from poise.commissioning.session import Halt, Session
from poise.commissioning.sight import note_travel
from poise.commissioning.words import amount, positive_way, users_unit
from poise.core.arrays import Array

# In units: the room that pulses need on both sides, a move that shows, and the most sag to go on.
_ROOM, _SHOWN, _SAG = 0.12, 0.15, 0.2
# In units a second, and the seconds for which it waits for that.
_CALM, _STILL, _TO_CALM = 0.5, 0.01, 10.0
_SLIDE, _MOST_LOAD = 1.0, 0.9


class Moves:
    def __init__(self, session: Session, evidence: Evidence) -> None:
        self._session, self._evidence, self._robot = session, evidence, session.robot
        self.moved: list[str] = []
        self.unchecked: list[str] = []

    def run(self) -> None:
        session, robot, holder = self._session, self._robot, None
        with ExitStack() as stack:
            for k, j in enumerate(robot.driven):
                name, joint = robot.joint_names[j], robot.tree.moving[j]
                if holder is None and (obstacle := self._too_doubtful()):
                    self.unchecked.append(f"All motion: {obstacle}.")
                    return
                carries = holder is None and self._carries()
                question = (
                    f"Move '{name}' by up to {amount(joint, RUNAWAY * session.unit[j])}, in short "
                    f"pulses of at most {strongest(session, k):.3g} {effort_unit(joint)}?"
                )
                warning = "All motors will come on and carry the robot, which may sag. " * carries
                if not session.confirms(warning + question):
                    continue
                session.watch(_TO_CALM, self._is_calm)
                if obstacle := (holder is None and self._too_doubtful()) or self._obstacle(j):
                    self.unchecked.append(f"The motion of '{name}': {obstacle}.")
                    continue
                if holder is None:
                    pose = self._evidence.pose(session.q)
                    holder = Holder(session, pose, holds_itself(session.task, pose))
                    stack.enter_context(holder.holding())
                    if not self._weigh(holder):
                        self.unchecked.append(
                            "All pulses: holding the robot did not go as it should."
                        )
                        return
                self.moved.append(name)
                if not self._test(holder, k):
                    self.unchecked.append(f"All motion after the pulses on '{name}'.")
                    return

    def _support(self) -> Array:
        return holds_itself(self._session.task, self._evidence.pose(self._session.q))

    def _carries(self) -> bool:
        return bears_weight(self._session, self._support())

    def _too_doubtful(self) -> str:
        if not self._carries():
            return ""
        if Diagnosis(self._evidence).findings():
            return "the motors would have to carry the robot, so mend what was found first"
        if (np.abs(self._support()) > _MOST_LOAD * self._robot.effort_limit).any():
            return "the limits cannot hold this pose"
        return ""

    def _is_calm(self) -> bool:
        session = self._session
        return bool((np.abs(session.v) < _CALM * session.unit + session.jitter[1]).all())

    def _room(self, j: int) -> tuple[float, float]:
        """Return how far the joint can go down and up, in units."""
        q, unit = self._evidence.pose(self._session.q)[j], self._session.unit[j]
        return (q - self._robot.lower[j]) / unit, (self._robot.upper[j] - q) / unit

    def _obstacle(self, j: int) -> str:
        if not self._is_calm():
            return "the robot did not come to rest"
        return "it is too near a limit" if min(self._room(j)) < _ROOM else ""

    def _weigh(self, holder: Holder) -> bool:
        """Note what it takes to hold the robot. Return whether it is safe to go on."""
        session, driven = self._session, self._robot.driven
        if not holder.has_weight:
            return True
        holder.settle(_STILL * session.unit)
        self._evidence.weight = Weight(session.q, holder.steady)
        sag = np.abs(session.q[driven] - holder.place) - session.jitter[0, driven]
        return (sag < _SAG * session.unit[driven]).all() and not Diagnosis(
            self._evidence
        ).findings()

    def _test(self, holder: Holder, k: int) -> bool:
        """Pulse a joint, and show the user a slow move. Return whether it is safe to go on."""
        session, evidence, j = self._session, self._evidence, self._robot.driven[k]
        response = evidence.responses[j] = respond(session, holder, k, evidence.pose(session.q))
        answer = response.acceleration[j]
        if response.backwards or response.disagrees:
            return False
        if not answer > SURE * response.doubt[j]:
            return True
        ratio = answer * self._robot.mass_matrix(evidence.pose(session.q))[j, j]
        # Friction may have kept other driven joints still, and this one is lighter without that.
        most = math.inf if self._robot.m == 1 else holder.inertia[k] / min(ratio, 1.0)
        holder.inertia[k], holder.engaged[k] = min(1 / answer, most), True
        holder.leeway[k] += response.effort
        if j not in evidence.scales:
            # A joint that seems weak may go further than it reads.
            down, up = self._room(j)
            units = min(_SHOWN, max(down, up) / 2, min(down, up) * 0.8) * min(math.sqrt(ratio), 1.0)
            self._show(holder, k, math.copysign(units * session.unit[j], (up >= down) - 0.5))
        return True

    def _show(self, holder: Holder, k: int, distance: float) -> None:
        session, j = self._session, self._robot.driven[k]
        joint, before = self._robot.tree.moving[j], self._settled(holder, j)
        self._slide(holder, k, distance)
        read = self._settled(holder, j) - before
        way = positive_way(session.task, j, self._evidence.pose(session.q))
        answer = session.ask(
            f"'{joint.name}' has just gone {amount(joint, read)} by its encoder. How many "
            f"{users_unit(joint)[0]} did you see it go {way}? [negative for the other way; + or - "
            "for the way alone; Enter skips]"
        )
        note_travel(session, self._evidence, j, read, answer)
        self._slide(holder, k, -distance)

    def _slide(self, holder: Holder, k: int, distance: float) -> None:
        session, j = self._session, self._robot.driven[k]
        began, first, way = session.t, holder.place, np.eye(len(holder.place))[k]

        def lead() -> None:
            phase = math.pi * min((session.t - began) / _SLIDE, 1.0)
            holder.place = first + way * distance * (1 - math.cos(phase)) / 2
            holder.speed = way * distance * math.pi / _SLIDE * math.sin(phase) / 2
            if (
                abs(holder.place[k] - session.q[j])
                > _SHOWN * session.unit[j] + session.jitter[0, j]
            ):
                raise Halt(f"'{self._robot.joint_names[j]}' did not follow a slow move")

        session.watch(_SLIDE + session.motors.beat, lead)

    def _settled(self, holder: Holder, j: int) -> float:
        holder.settle(_STILL * self._session.unit)
        return float(self._session.watch(_SLIDE / 4).positions[:, j].mean())
