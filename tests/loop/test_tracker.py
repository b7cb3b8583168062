from dataclasses import replace

import numpy as np
import pytest

from poise import InputError, load_task
from poise.core.messages import Estimate, Plan
from poise.loop.tracker import Tracker

HORIZON = 20


@pytest.fixture
def tracker():
    return Tracker(load_task("cartpole_swingup", [f"planner.horizon={HORIZON}"]))


def plan(stamp, effort):
    gains = np.tile([0.0, -2.0, 0.0, 0.0], (HORIZON, 1, 1))
    xs = np.tile([0.0, 3.1421, 0.0, 0.0], (HORIZON + 1, 1))
    return Plan(stamp, 0.05, xs, effort + np.arange(HORIZON)[:, None], gains, 0.0, 1, "converged")


def effort_at(tracker, stamp, angle=3.1421, disturbance=0.0, strength=1.0):
    x, d = np.array([0.0, angle, 0.0, 0.0]), np.array([disturbance, 0.0])
    commands = tracker.receive(
        stamp, Estimate(stamp, x, d, np.array([strength]), stamp, held=False)
    )
    return commands[0].effort[0] if commands else None


def test_feedback_takes_the_short_way_round_and_corrects_for_the_model_s_errors(tracker):
    tracker.receive(0.0, plan(0.0, 1.0))
    error = -3.1414 - 3.1421 + 2 * np.pi
    effort = effort_at(tracker, 0.1, -3.1414, disturbance=0.5, strength=0.8)
    assert 0.8 * effort + 0.5 == pytest.approx(3 - 2 * error)


def test_a_plan_waits_for_its_stamp_even_if_the_planner_is_always_ahead(tracker):
    tracker.receive(0.0, plan(0.0, 100.0))
    for k in range(1, 4):
        tracker.receive(0.0, plan(0.05 * k, 100.0 * (k + 1)))
        assert effort_at(tracker, 0.05 * (k - 1)) == pytest.approx(100.0 * k)


def test_nothing_is_sent_without_a_plan_or_after_it_expires(tracker):
    assert effort_at(tracker, 0.0) is None
    tracker.receive(0.0, plan(0.0, 0.0))
    assert effort_at(tracker, 0.5) == pytest.approx(10.0)
    assert effort_at(tracker, 0.55) is None


@pytest.mark.parametrize(
    "change", [{"status": "failed"}, {"us": np.full((HORIZON, 1), np.nan)}, {"us": np.ones((3, 1))}]
)
def test_a_bad_plan_is_refused_and_the_old_one_runs_on(tracker, change):
    tracker.receive(0.0, plan(0.0, 1.0))
    with pytest.raises(InputError):
        tracker.receive(0.0, replace(plan(0.05, 50.0), **change))
    assert effort_at(tracker, 0.05) == pytest.approx(2.0)
