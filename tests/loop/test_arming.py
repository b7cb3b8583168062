"""Arming, the cap and disarming, observed at a bench's motors in lockstep time."""

import numpy as np
import pytest

from poise import InputError, load_task
from poise.core.messages import Arm, Command, Home, JointGoal, Plan, Reset, Stop, TrajectoryGoal
from poise.logs.reading import read_logs
from poise.loop import prediction
from poise.loop.wiring import Setup
from poise.recording.replay import replay
from poise.recording.writer import LockstepRecorder
from regulators import regulator
from rigs import EXACT, Rigged


@pytest.mark.parametrize(("name", "limit"), [("pendulum_swingup", 2.0), ("cartpole_swingup", 10.0)])
def test_nothing_is_sent_until_arming_and_then_it_swings_up_within_the_cap(name, limit):
    with Rigged(name, safe_action="damp") as rig:
        assert rig.run(1.0).guard == "disarmed" and rig.bench.enables == 0 == len(rig.bench.writes)
        assert rig.arm().finish().verdict == "success"
        assert abs(abs(rig.state()[0][-1]) - np.pi) < 0.1
        assert np.abs(rig.efforts()).max() == pytest.approx(0.6 * limit, rel=0.01)
        plans = np.array([plan.us for plan in rig.sent if isinstance(plan, Plan)])
        assert np.abs(plans).max() < 0.7 * limit
        # The watchdog of a device does not wait for a slow task's next period.
        assert np.diff([t for t, _ in rig.bench.writes]).max() < 0.0201


def test_the_task_can_lift_the_cap():
    with Rigged("pendulum_swingup", told=["guard.cap=1"]) as rig:
        rig.arm().run(1.5)
        assert np.abs(rig.efforts()).max() == pytest.approx(2.0)


@pytest.mark.parametrize("adds_gravity", [False, True])
def test_an_arm_gets_its_weight_at_once_the_rest_gradually_and_reaches(adds_gravity):
    with Rigged("arm_reach", real=EXACT, adds_gravity=adds_gravity) as rig:
        rig.arm()
        weight = rig.robot.gravity(rig.task.start) * (not adds_gravity)
        assert rig.efforts()[0] == pytest.approx(weight, abs=0.1)
        rig.run(0.2)
        extra = np.abs(rig.efforts() - weight).max(axis=1)
        assert extra[:5].max() < 0.3 * extra.max()
        rig.run(3.0, lambda: rig.status.distance < 0.001)
        assert rig.tool() == pytest.approx(rig.task.target.xyz, abs=0.003)


def test_no_command_takes_an_arm_further_from_its_weight_than_the_cap():
    with Rigged("arm_reach", told=["guard.cap=0.05"]) as rig:
        rig.arm()
        del rig.components["tracker"]
        shares = []
        for _ in range(60):
            rig.run(0.005)
            rig.ask(Command(rig.bench.now, 1e3 * np.ones(7)))
            beyond = rig.efforts()[-1] - rig.robot.gravity(rig.state()[0])
            shares.append(np.abs(beyond / rig.robot.effort_limit).max())
        assert max(shares) == pytest.approx(0.05, abs=1e-3)


def test_an_arm_that_is_a_fifth_heavier_than_its_model_sags_under_a_centimetre():
    stay = "goal={position: {joint2: 0.3}}"
    with Rigged("arm_reach", stay, real=["simulator.mass_scale=1.2"]) as rig:
        start, sags = rig.arm().tool(), []
        rig.run(1.0, lambda: sags.append(np.linalg.norm(rig.tool() - start)))
        assert 0 < max(sags) < 0.01 and not rig.status.halted


def test_the_plan_follows_a_robot_that_is_moved_while_disarmed():
    with Rigged("arm_reach") as rig:
        rig.arm().run(0.4)
        rig.ask(Arm(False))
        assert rig.status.guard == "holding" and rig.bench.enabled
        rig.run(1.0, lambda: not rig.bench.enabled)
        assert rig.status.guard == "disarmed" and np.abs(rig.state()[1]).max() < 0.06

        rig.bench.braked = True
        rig.bench.place(elsewhere := [-1.0, 0.5, 0.2, 1.0, 0.0, 0.5, 0.0])
        rig.run(0.05)
        with pytest.raises(InputError, match=r"not at rest: 'joint1'"):
            rig.ask(Arm(True))
        rig.arm().run(1.0)
        # Disarming ended the goal, so the arm goes neither there nor back to where it stopped.
        assert rig.state()[0] == pytest.approx(elsewhere, abs=0.01) and not rig.status.halted
        assert rig.finish().verdict == "failure" and "disarmed" in rig.status.reason


def test_a_pole_that_has_fallen_while_disarmed_is_swung_up_again():
    with Rigged("cartpole_swingup", safe_action="damp") as rig:
        rig.arm().finish()
        rig.ask(Arm(False))
        assert rig.run(1.1).guard == "disarmed"
        rig.bench.place([0.3, 2 * np.pi])
        rig.arm().run(4.0)
        assert np.cos(rig.state()[0][1]) < -0.99 and not rig.status.halted


def unmeasured(rig):
    rig.bench.tamper = lambda q, v: q.put(2, np.nan)


def misread(rig):
    rig.bench.tamper = lambda q, v: q.put(0, 4.0)


def tracker_hesitates(rig):
    tracker = rig.components.pop("tracker")
    rig.run(0.1)
    rig.components["tracker"] = tracker
    rig.run(0.1)
    rig.ask(Arm(True))


def planner_dies_and_hands_move_it(rig):
    del rig.components["planner"]
    rig.bench.place(rig.task.start + 0.3 * np.eye(7)[4])


@pytest.mark.parametrize(
    ("spoil", "refusal"),
    [
        (unmeasured, "no fresh measurement of 'joint3'. Check"),
        (misread, "'joint1' is at 4, outside its limits.*offset"),
        (lambda rig: rig.components.pop("tracker"), "No fresh command"),
        (tracker_hesitates, "only just begun to come in time"),
        (planner_dies_and_hands_move_it, "does not start where 'joint5' is"),
        (lambda rig: setattr(rig.bench, "refusal", "Turn the watchdog on."), "watchdog on"),
        (lambda rig: rig.ask(Stop("a test")), "a test.*poise/reset"),
    ],
)
def test_arming_is_refused_with_its_cause(spoil, refusal):
    with Rigged("arm_reach") as rig:
        rig.run(0.1)
        with pytest.raises(InputError, match=refusal):
            spoil(rig)
            rig.arm()
        assert rig.run(0.1).halted and not rig.bench.writes


def test_arming_is_refused_in_a_pose_that_the_motor_cannot_hold():
    with Rigged("pendulum_swingup", real=["start.position={hinge: 1.5}"]) as rig:
        with pytest.raises(InputError, match=r"cannot hold this pose.*'hinge'"):
            rig.arm()
        assert not rig.bench.writes


def test_an_incremental_encoder_must_be_homed_and_again_after_it_has_jumped():
    actuators = {"slider": {"home": -0.25}}
    with Rigged("cartpole_swingup", safe_action="zero", actuators=actuators) as rig:
        with pytest.raises(InputError, match=r"'slider' is not homed.*poise/home"):
            rig.arm()
        rig.ask(Home())
        rig.arm().run(5.0)
        # The bench's own zero was taken for −0.25.
        assert rig.state()[0][0] == pytest.approx(0.25, abs=0.05)
        with pytest.raises(InputError, match="Disarm first"):
            rig.ask(Home())
        rig.bench.tamper = lambda q, v: q.put(0, q[0] + 0.4)
        rig.until_trip()
        rig.ask(Reset())
        with pytest.raises(InputError, match="not homed"):
            rig.arm()


def test_motors_that_do_not_come_on_trip_the_guard():
    with Rigged("pendulum_swingup") as rig:
        rig.bench.comes_on = False
        assert rig.arm().plant.busy and rig.status.halted
        assert rig.until_trip() < 1.1 and "did not come on" in rig.status.reason
        assert not rig.plant.busy


def test_a_driver_may_take_its_time_to_enable_the_motors():
    with Rigged("cartpole_swingup", safe_action="damp") as rig:
        rig.arm().stall(10)
        rig.bench.write(np.zeros(1))
        rig.ask(next(message for message in rig.sent[::-1] if isinstance(message, Command)))
        assert rig.finish().verdict == "success"


def test_a_goal_waits_for_arming_but_a_trajectory_is_refused():
    with Rigged("arm_reach") as rig:
        rig.run(0.1)
        with pytest.raises(InputError, match="not armed"):
            rig.ask(TrajectoryGoal(("joint1",), np.array([1.0]), np.array([[0.2]])))
        rig.ask(JointGoal(("joint1",), np.array([-0.2])))
        rig.arm().run(1.5)
        assert rig.state()[0][0] == pytest.approx(-0.2, abs=0.005)


def test_a_policy_is_armed_like_the_planner():
    policy = regulator(load_task("cartpole_balance"))
    with Rigged("cartpole_balance", "duration=4", safe_action="damp", policy=policy) as rig:
        assert rig.arm().finish().verdict == "success"
        assert rig.components["policy"].health().values["policy"] == "in charge"


def test_shadow_mode_sends_nothing_and_tells_a_wrong_model_from_a_right_one():
    errors = []
    for real in ([], ["simulator.friction=0.5"]):
        swinging = ["start.position={hinge: 1.5}", *real]
        with Rigged("pendulum_swingup", real=swinging, shadow=True) as rig:
            rig.run(0.5)
            assert "has not moved" in prediction.as_sentence(rig.plant.health().values)
            rig.bench.braked = False
            assert rig.run(3.0).guard == "shadow"
            with pytest.raises(InputError, match="shadow"):
                rig.arm()
            assert rig.bench.enables == 0 and any(isinstance(m, Command) for m in rig.sent)
            hinge = prediction.as_fields(rig.plant.health().values)["joints"]["hinge"]
            errors.append(hinge["error"] / hinge["motion"])
    assert errors[0] < 0.02 and errors[1] > 3 * errors[0]


def test_a_recording_replays_and_its_log_leaves_out_the_time_with_the_motors_off(tmp_path):
    with Rigged("pendulum_swingup", safe_action="zero") as rig:
        for _ in range(2):
            rig.bench.place([0.0])
            rig.arm().run(1.0)
            rig.ask(Arm(False))
            rig.run(0.5)
        recorder = LockstepRecorder(rig.setup, tmp_path / "bag")
        for message in rig.sent:
            recorder.write(message)
        recorder.close()
    estimates = replay(tmp_path / "bag").estimates
    assert estimates.none and estimates.compared > 100
    logs = read_logs(tmp_path / "bag", rig.robot, rig.task.settings.sensors)
    assert [np.ptp(log.times) for log in logs] == pytest.approx([1.0, 1.0], abs=0.06)


@pytest.mark.parametrize("block", [[], ["hardware={adds_gravity: false, safe_action: hold}"]])
def test_a_task_without_a_driver_is_refused(block):
    with pytest.raises(InputError, match=r"hardware\.driver"):
        Setup(load_task("pendulum_swingup", block), hardware=True)
