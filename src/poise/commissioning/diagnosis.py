"""From evidence to findings, each with its line for the task, and to what remains unknown."""

import math
from collections.abc import Iterator

import numpy as np

from poise.advice.finding import Finding, effort_unit, listed
from poise.commissioning.evidence import Evidence
from poise.commissioning.pulses import SURE
from poise.commissioning.scales import MASSES, judge_scales, strength
from poise.commissioning.signs import bearing, coupling, judge_signs
from poise.commissioning.words import amount, line
from poise.hardware.driver import Devices
from poise.tasks.drivers import checked_driver

_WRITE = "write under hardware.actuators:"
# Seconds by which motion may follow an effort, unknown to the task.
_LATE = 0.025


class Diagnosis:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._task, self._robot = evidence, evidence.task, evidence.task.robot
        self._scales, self._why_scaled = judge_scales(evidence)
        self._signs = judge_signs(evidence, self._scales)
        self._factors = self._scales * self._signs.signs
        self._names = self._robot.joint_names

    def findings(self) -> list[Finding]:
        found = [self._of_drive(j) or self._of_map(j) for j in range(self._robot.n)]
        # A wrong pose or scale would explain a wrong weight.
        weight = None if any(found) else self._of_weight()
        return list(filter(None, [*found, weight, self._of_lag()]))

    def strengths(self) -> dict[str, float]:
        """Return how each joint answered an effort, as a multiple of the model's answer."""
        ratios = {
            j: strength(self._evidence, j, self._factors)[0] for j in self._evidence.responses
        }
        return {self._names[j]: float(ratio) for j, ratio in ratios.items() if math.isfinite(ratio)}

    def unchecked(self) -> Iterator[str]:
        evidence, every, names = self._evidence, range(self._robot.n), self._names
        follows = [np.isfinite(coupling(evidence, j, self._factors)) for j in evidence.responses]
        pushed = [j for j in every if names[j] in self.strengths()]
        swung = [j for j in every if j not in self._robot.driven and any(f[j] for f in follows)]
        unseen = [j for j in every if j not in evidence.scales]
        gaps = {
            "The offset of {}: nothing showed where it really is.": [
                j for j in every if j not in evidence.anchors
            ],
            "The sign of {}: its mirror image would behave the same. Say which way it goes.": (
                self._signs.untested
            ),
            "The gear or radius of {}: it was not measured.": [
                j for j in unseen if j not in pushed + swung
            ],
            "The gear or radius of {}, to better than a factor of 1.6. Say how far it goes.": [
                j for j in unseen if j in pushed + swung
            ],
            "The motor of {}: no pulse showed its strength.": [
                j for j in self._robot.driven if j not in pushed
            ],
            f"The torque constant of {{}}, to better than a factor of {MASSES:g}: wrong masses "
            "look the same. `poise fit` takes up the rest.": pushed,
        }
        return (text.format(listed(names[j] for j in js)) for text, js in gaps.items() if js)

    def _of_drive(self, j: int) -> Finding | None:
        if (response := self._evidence.responses.get(j)) is None:
            return None
        name = self._names[j]
        if response.disagrees:
            return Finding(
                "scale",
                f"The position of '{name}' changes {response.agreement:.3g} times as fast as its "
                "velocity says.",
                "Mend the driver's units, or write in the task: sensors: {velocity: false}",
            )
        if response.backwards:
            return Finding(
                "sign",
                f"The motor of '{name}' pushes against its encoder.",
                "The task's sign turns both, and cannot mend that. Reverse the motor or the "
                "encoder in the drive, or calibrate the drive again.",
            )
        if response.stuck:
            effort = f"{response.effort:.3g} {effort_unit(self._robot.tree.moving[j])}"
            others = response.travel > 0.01 * self._task.derived.envelope.unit
            moved = listed(np.array(self._names)[others])
            return Finding(
                "motor",
                f"'{name}' did not move under {effort}{moved and f', but {moved} did'}.",
                "See that it is free, that its motor has power and its encoder counts, and that "
                "its id and torque constant are right.",
            )
        return None

    def _of_map(self, j: int) -> Finding | None:
        evidence, name, factor = self._evidence, self._names[j], float(self._factors[j])
        problems, (ratio, amiss) = {}, strength(evidence, j, self._factors)
        if factor < 0:
            problems["sign"] = (
                f"The sign of '{name}' is wrong: {'; '.join(self._signs.reasons[j])}."
            )
        if j in self._why_scaled:
            problems["scale"] = f"The gear or radius of '{name}' is wrong: {self._why_scaled[j]}."
        if amiss:
            answers = f"'{name}' answers an effort {ratio:.2g} times as strongly as its URDF says."
            problems["scale"] = f"{problems.get('scale', '')} {answers}".strip()
        if (shift := evidence.shift(j, factor)) and evidence.shift(j, 1.0):
            anchor, joint = evidence.anchors[j], self._robot.tree.moving[j]
            reads, true = amount(joint, anchor.reading), amount(joint, anchor.true)
            problems["offset"] = f"'{name}' reads {reads}, and {anchor.why} at {true}."
        if not problems:
            return None
        mend = f"{_WRITE} {line(self._task, j, factor, shift)}"
        mend = self._mend_strength(j, ratio) if amiss else mend
        if rivals := listed(self._names[i] for i in self._signs.rivals.get(j, ())):
            mend = f"reverse {rivals} if you see that go the wrong way. Otherwise {mend}"
        return Finding(
            next(iter(problems)), " ".join(problems.values()), mend[0].upper() + mend[1:]
        )

    def _mend_strength(self, j: int, ratio: float) -> str:
        evidence, task, factor = self._evidence, self._task, float(self._factors[j])
        kind = checked_driver(task).kind
        motor = f"{_WRITE} {line(task, j, factor, evidence.shift(j, factor), ratio)}"
        if kind.effort_unit == "torque" and getattr(kind, "devices", Devices()).rotary:
            motor = f"multiply the torque constant in the drive by {ratio:.2g}."
        unless = "unless the URDF's inertia or robot.armature is off by that much,"
        followed = np.isfinite(np.delete(coupling(evidence, j, self._factors), task.robot.driven))
        if j in evidence.scales or j in self._why_scaled or followed.any():
            return f"{unless} {motor}"
        factor /= math.sqrt(ratio)
        gear = line(task, j, factor, evidence.shift(j, factor))
        either = f"if it goes as far as it reads, then {unless} {motor}"
        return f"{either}\n         If not, {_WRITE} {gear}"

    def _of_weight(self) -> Finding | None:
        hardware, ratios = self._task.settings.hardware, bearing(self._evidence, self._factors)
        heavy = np.isfinite(ratios)
        if hardware is None or not heavy.any():
            return None
        carried = (ratios > 1 / MASSES) & (ratios < MASSES)
        if hardware.adds_gravity:
            problem = "The drives do not carry the robot: holding it took its whole weight."
            mend = "Unless that is an unknown load, write under hardware: adds_gravity: false"
            return Finding("gravity", problem, mend) if carried[heavy].all() else None
        if (np.abs(ratios[heavy]) < 0.2).all():
            problem = "Holding the robot took no effort, although it should have."
            mend = "If its drives carry it, write under hardware: adds_gravity: true"
            return Finding("gravity", problem, f"If it hangs, an offset is wrong. {mend}")
        if not (wrong := np.flatnonzero(heavy & ~carried)).size:
            return None
        took = ", ".join(f"{ratios[k]:.2g} at '{self._robot.driven_names[k]}'" for k in wrong)
        return Finding(
            "gravity",
            f"Holding the robot took a multiple of its weight that no mass explains: {took}.",
            "An offset, a gear or a torque constant is wrong, here or further out. Put the robot "
            "at the task's start, check again, and say that it is there.",
        )

    def _of_lag(self) -> Finding | None:
        task, responses = self._task, self._evidence.responses
        lags = [r.lag for j, r in responses.items() if r.acceleration[j] > 4 * SURE * r.doubt[j]]
        if not lags or (lag := float(np.median(lags))) < task.settings.sensors.delay + _LATE:
            return None
        return Finding(
            "bus",
            f"The measured motion follows an effort {1e3 * lag:.0f} ms late.",
            f"Make the bus or the drives' filters faster, or write under sensors: delay: {lag:.3f}",
        )
