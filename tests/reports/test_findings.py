"""Each diagnosis appears for a run that has that fault, and no other does."""

import re

import numpy as np
import pytest

from poise.core.component import Component
from poise.core.messages import Estimate, Stop
from poise.reports.making import page_for
from urdf_text import joint, link, write_robot

BRIEF = "duration=2.5"


def found(folder):
    return {finding.kind: finding.text for finding in page_for(folder).findings}


@pytest.mark.parametrize(
    "run",
    [
        ("arm_reach", BRIEF),
        ("arm_reach", BRIEF, "sensors={position_noise: 1e-3, velocity_noise: 0.05, delay: 0.01}"),
        ("cartpole_balance",),
        ("cartpole_swingup",),
        # It is at its effort limit for a fifth of the time, as it should be.
        ("pendulum_swingup",),
    ],
    ids=str,
)
def test_a_healthy_run_has_no_finding(record, run):
    page = page_for(record(*run))
    assert page.success and page.findings == []


@pytest.mark.parametrize("weak", ["robot.effort_limit=0.5", "guard.cap=0.25"])
def test_a_motor_too_weak_to_swing_up_saturates(record, weak):
    findings = found(record("pendulum_swingup", weak, "duration=4"))
    assert f"raise {weak.partition('=')[0]}." in findings["saturation"]
    assert list(findings) == ["saturation"]
    assert "'hinge' was at its effort limit of 0.5 N·m" in findings["saturation"]


def test_an_arm_that_sags_onto_its_stop_saturates_and_its_model_is_not_blamed(record, tmp_path):
    # Its weight takes 2 N·m.
    limit = '<limit lower="1" upper="2" effort="1" velocity="20"/>'
    write_robot(tmp_path, joint("lift", "base", "arm", extra=limit), link("arm"))
    (task := tmp_path / "t.yaml").write_text(
        "robot: {urdf: robot.urdf}\ngoal: {position: {lift: 1.6}}"
    )
    findings = found(record(task, BRIEF))
    assert findings["saturation"].startswith("'lift'") and "position_limit" in findings
    assert not {"wrong_model", "knock"} & set(findings)


def test_a_payload_is_a_wrong_model_of_its_own_size(record):
    findings = found(record("arm_reach", BRIEF, "simulator.payload=1"))
    assert list(findings) == ["wrong_model"]
    # A kilogram, about half a metre from the shoulder.
    size = re.match(r"On 'joint2' it left (\S+) N·m", findings["wrong_model"])[1]
    assert float(size) == pytest.approx(9.81 * 0.5, rel=0.2)


@pytest.mark.parametrize(
    "run",
    [
        ("cartpole_swingup", "simulator.mass_scale=1.4"),
        ("pendulum_swingup", "simulator.mass_scale=1.3"),
        # Then only the innovations tell.
        ("arm_reach", BRIEF, "simulator.payload=1", "estimator.disturbance=false"),
    ],
    ids=str,
)
def test_wrong_masses_are_a_wrong_model(record, run):
    assert list(found(record(*run))) == ["wrong_model"]


def test_a_push_is_a_knock_and_no_wrong_model(record):
    push = "simulator.pushes=[{time: 1, duration: 0.05, frame: tool, force: [30, 0, 0]}]"
    findings = found(record("arm_reach", BRIEF, push))
    assert list(findings) == ["knock"] and findings["knock"].startswith("At 1.0")


class Slow(Component):
    """A planner that is busy for `seconds` with each estimate, and misses those in between."""

    def __init__(self, planner, seconds):
        self._planner, self._seconds, self._done_at, self._plans = planner, seconds, -np.inf, ()

    def receive(self, t, message):
        if not isinstance(message, Estimate):
            return self._planner.receive(t, message)
        if t < self._done_at:
            return ()
        done, self._plans = self._plans, self._planner.receive(t, message)
        self._done_at = t + self._seconds
        return done


def test_a_slow_planner_is_late(record):
    def slow_down(loop, t):
        if t == 0.5:
            loop.components["planner"] = Slow(loop.components["planner"], 0.0475)

    findings = found(record("arm_reach", BRIEF, meddle=slow_down))
    assert list(findings) == ["late_planner"]
    # It takes 50 ms to make a plan, which is then in use for as long.
    oldest = re.search(r"The oldest in use was (\d+) ms old", findings["late_planner"])[1]
    assert int(oldest) == pytest.approx(100, abs=15)


def test_a_dead_planner_is_late_and_trips_the_guard(record):
    def kill(loop, t):
        if t == 1:
            del loop.components["planner"]

    findings = found(record("arm_reach", BRIEF, meddle=kill))
    assert list(findings) == ["trip", "late_planner"]
    assert "no fresh command" in findings["trip"]


def test_a_trip_is_told_with_its_time_and_reason(record):
    folder = record("arm_reach", BRIEF, meddle=lambda _, t: [Stop("the door opened")] * (t == 1))
    findings = found(folder)
    assert list(findings) == ["trip"]
    assert re.match(r"At (0\.99|1\.00) s .* the door opened\.$", findings["trip"])
