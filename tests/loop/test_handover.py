"""How estimator, planner and tracker take a new model."""

from dataclasses import replace

import numpy as np
import pytest

from poise import InputError, load_task
from poise.compiler import cache
from poise.core.messages import Command, Estimate, Model, ModelInUse, Plan
from poise.loop.estimator import Estimator
from poise.loop.lockstep import Lockstep
from poise.loop.planner import Planner
from poise.loop.wiring import Setup

QUIET = ["sensors.position_noise=0", "sensors.velocity_noise=0"]


def of(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def run(loop, periods, extra=()):
    return [message for k in range(periods) for message in loop.step(() if k else extra)]


def heavier(task, factor, stamp=0.25):
    p = task.robot.with_parameters().parameters
    return Model(stamp, {name: factor * p[name] for name in ("mass", "moment", "inertia")})


@pytest.mark.parametrize("wait", range(4))
def test_a_new_model_compiles_nothing_and_the_command_does_not_jump(wait, monkeypatch):
    task = load_task(
        "arm_reach", [*QUIET, "goal={position: {joint1: 0}}", "simulator.mass_scale=1.3"]
    )
    with Lockstep(Setup(task)) as loop:
        before = run(loop, 160 + wait)
        monkeypatch.setattr(cache, "_read", None)
        after = run(loop, 30, [heavier(task, 1.3)])
    assert of(Plan, after)[-1].model_stamp == of(Estimate, after)[0].model_stamp == 0.25
    old, new = (np.abs(of(Estimate, each)[-1].disturbance).max() for each in (before, after))
    assert old > 5 and new < 0.01 * old
    efforts = np.array([command.effort for command in of(Command, before + after)[-35:]])
    assert np.abs(np.diff(efforts, axis=0)).max() < 0.01 * old


def test_a_swing_s_strength_is_handed_over_to_the_model():
    task = load_task("cartpole_balance", [*QUIET, "simulator.mass_scale=1.5"])
    with Lockstep(Setup(task, 1)) as loop:
        before, after = run(loop, 30), run(loop, 5, [heavier(task, 1.5)])
    old, new = of(Estimate, before)[-1].strength, of(Estimate, after)[0].strength
    assert old < 0.9 and new == pytest.approx(1.5 * old, rel=0.02)


def test_a_planner_that_starts_late_waits_for_the_model_in_use():
    task = load_task("cartpole_balance")
    with Lockstep(Setup(task)) as loop:
        run(loop, 3)
        sent = run(loop, 3, [heavier(task, 1.1)] * 2)
        (in_use,) = of(ModelInUse, sent + run(loop, 2, [heavier(task, 1.1)]))
    planner, estimate = Planner(task, task.target), of(Estimate, sent)[-1]
    assert not planner.receive(0.0, estimate)
    planner.receive(0.0, in_use)
    assert planner.receive(0.0, estimate)[0].model_stamp == 0.25


def test_a_planner_that_misses_a_model_goes_on_with_the_last():
    task = load_task("cartpole_balance")
    with Lockstep(Setup(task)) as loop:
        first, second = of(Estimate, run(loop, 3))[1:]
    planner = Planner(task, task.target)
    planner.receive(0.0, first)
    (plan,) = planner.receive(0.0, replace(second, model_stamp=9.0, disturbance=np.full(2, 1e3)))
    assert plan.model_stamp == 0 and np.abs(plan.us).max() < 20


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Model(0.0, {}), "stamp"),
        (Model(1.0, {"mass": np.ones(3)}), r"mass must have shape \(2,\)"),
        (Model(1.0, {"mas": np.ones(2)}), "'mass'"),
        (Model(1.0, {"damping": np.array([np.nan, 0])}), "finite"),
        (Model(1.0, {"mass": np.array([1e300, 1])}), "SI units"),
        (Model(1.0, {"mass": np.array([-0.1, 1])}), "mass is negative at 'slider'"),
        (Model(1.0, {"moment": np.array([[0, 0, 0], [0, 0, -9.0]])}), "No body .* 'hinge'"),
        (Model(1.0, {"inertia": np.tile([1, 1, 3.0, 0, 0, 0], (2, 1))}), "No body .* 'slider'"),
    ],
)
def test_a_bad_model_is_refused_and_changes_nothing(model, reason):
    task = load_task("cartpole_balance")
    with Lockstep(Setup(task)) as loop, Lockstep(Setup(task)) as other:
        run(loop, 3), run(other, 3)
        for component in loop.components.values():
            if isinstance(component, Estimator | Planner):
                with pytest.raises(InputError, match=reason):
                    component.receive(0.0, model)
        ours, theirs = ([c.effort for c in of(Command, run(each, 4))] for each in (loop, other))
    np.testing.assert_array_equal(ours, theirs)
