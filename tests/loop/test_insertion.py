"""The task peg_insertion: its numbers, what only the simulator knows, and its verdicts."""

import numpy as np
import pytest

from poise import ILQR, InputError, PoseGoal, load_task
from poise.core.messages import Measurement, Status
from poise.loop.lockstep import Lockstep, run_episode
from poise.loop.wiring import Setup

TASK = load_task("peg_insertion")
TIP = TASK.robot.frame_pose(TASK.start, "tip")


def with_tip_at(offset, *overrides):
    """Return the task with a hole, at no random place, from whose bottom the tip starts so far."""
    xyz = f"goal.xyz={(TIP[:3, 3] - offset).tolist()}"
    fixed = ["goal.spread=0", "goal.error=0", "duration=0.1", "success.hold=0.05"]
    return load_task("peg_insertion", [xyz, *fixed, *overrides])


def outcome(task, xyz):
    """Return the last status if the tip is sent to `xyz`."""
    goals = [PoseGoal(xyz, np.array([0.0, 1, 0, 0]))]
    with Lockstep(Setup(task)) as loop:
        while True:
            for message in loop.step(goals):
                if isinstance(message, Status) and message.verdict != "running":
                    return message
            goals = []


def test_the_tip_starts_upright_and_ten_centimetres_above_and_beside_the_holes():
    offset, hole = TIP[:3, 3] - TASK.target.xyz, TASK.settings.simulator.hole
    assert offset[2] - hole.depth >= 0.1 and np.hypot(*offset[:2]) >= 0.1
    assert TIP[:3, :3] == pytest.approx(TASK.target.rotation) and TIP[2, 2] == pytest.approx(-1)
    assert TIP[:3, 3] - TASK.robot.frame_pose(TASK.start, "tool")[:3, 3] == pytest.approx(
        [0, 0, -0.1]
    )
    assert (hole.width, hole.depth) == (0.034, 0.06)


def test_holes_fill_a_square_and_their_errors_a_disc():
    given = np.array([TASK.draw_goal(seed).xyz for seed in range(1000)])
    errors = np.array([TASK.draw_true_goal(seed).xyz for seed in range(1000)]) - given
    assert np.ptp(given, axis=0) == pytest.approx([0.1, 0.1, 0], abs=1e-3)
    area = np.sort(np.sum(errors**2, axis=1)) / 0.003**2
    assert area == pytest.approx(np.linspace(0, 1, 1000), abs=0.05) and area.max() <= 1
    assert errors.std(axis=0) == pytest.approx([0.0015, 0.0015, 0], abs=1e-4)
    assert np.corrcoef(given[:, :2].T, errors[:, :2].T) == pytest.approx(np.eye(4), abs=0.1)


@pytest.mark.parametrize(
    ("offset", "reason"),
    [
        ([0.0015, 0, 0.011], ""),
        ([0, 0, 0.013], "of the depth in"),
        ([0.005, 0, 0.07], "0% of the depth in, 5.0 mm from the hole's axis"),
        ([-0.3, 0, 0.005], "not between the hole's walls"),
        ([0.0032, 0, 0.005], "penetrated the block by 1.2"),
    ],
)
def test_the_verdict_says_what_was_wrong(offset, reason):
    status = outcome(with_tip_at(offset), TIP[:3, 3])
    assert status.verdict == ("failure" if reason else "success") and reason in status.reason


def test_the_hole_is_at_the_true_goal_and_stays_the_goal_when_another_is_sent():
    error = TASK.draw_true_goal(0).xyz - TASK.draw_goal(0).xyz
    assert np.abs(error).max() > 0.0021
    task = with_tip_at(error + np.array([0, 0, 0.065]), "goal.error=0.003", "duration=1.2")
    status = outcome(task, TIP[:3, 3] - [0, 0, 0.06])
    assert (status.verdict, status.distance) == ("success", pytest.approx(0.005, abs=2e-4))


def test_another_take_has_other_noise_and_nothing_else():
    def run(take, *overrides):
        changes = ["simulator.mass_error=0.2", "duration=0.1", "start.spread=0.01", *overrides]
        sent = []
        status = run_episode(Setup(load_task("peg_insertion", changes), 3, take=take), sent.append)
        return status.distance, [m.position.tolist() for m in sent if isinstance(m, Measurement)]

    assert run(0, "sensors=null") == run(1, "sensors=null")
    for noise in ([], ["sensors=null", "simulator.effort_noise=0.01"]):
        assert run(0, *noise) != run(1, *noise) == run(1, *noise) != run(2, *noise)


def test_an_axis_without_weight_is_left_alone():
    term = "{term: frame_position, weight: 1e3, axes: [1, 0, 1]}"
    cost = f"cost=[{term}, {{term: effort, weight: 0.01}}]"
    one, other = (
        load_task("pendulum_swingup", [cost, f"goal={{frame: pole, xyz: [0.1, {y}, 0]}}"])
        for y in (0, 5)
    )
    assert ILQR(one).solve([0, 0]).cost == pytest.approx(ILQR(other).solve([0, 0]).cost)


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("goal={position: {joint1: 0}}", "simulator.hole: it lies at the goal"),
        ("goal={position: {joint1: 0}, error: 0.1}", "only a frame's goal has an error"),
        ("goal={position: {joint1: 0}, spread: [1, 1, 1]}", "the spread of a joint goal"),
        ("goal.spread=[0.1, 0.1]", "goal.spread: the list .* is too short"),
        ("goal.spread=[0.1, -1, 0]", "goal.spread.1: must be greater"),
        ("simulator.hole.width=0", "simulator.hole.width"),
    ],
)
def test_bad_settings_are_refused(override, complaint):
    with pytest.raises(InputError, match=complaint):
        load_task("peg_insertion", [override])
