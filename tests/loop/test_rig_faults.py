"""Faults on hardware, in lockstep time: how soon the guard trips, and what the motors get then."""

import itertools
from functools import partial

import numpy as np
import pytest

import buses
from poise import Controller, InputError, load_task
from poise.core.messages import Adjustment, Arm, Command, JointGoal, Reset, Status, Stop
from poise.fitting.lumped import unweighed
from poise.loop import motors
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from regulators import regulator
from rigs import EXACT, Rigged

CART, ARM = "cartpole_swingup", "arm_reach"


def freeze(joint):
    def spoil(rig):
        kept = []

        def tamper(q, v):
            kept[:] = kept or [q[joint], v[joint]]
            q[joint], v[joint] = kept

        rig.bench.tamper = tamper

    return spoil


def shift(joint, by):
    return lambda rig: setattr(rig.bench, "tamper", lambda q, v: q.put(joint, q[joint] + by))


def raising(rig):
    rig.bench.tamper = lambda q, v: 1 / 0


FAULTS = {
    "tracker": (lambda rig: rig.components.pop("tracker"), "no fresh command"),
    "estimator": (lambda rig: rig.components.pop("estimator"), "no fresh command"),
    "nan": (shift(1, np.nan), "no measurement"),
    "frozen cart": (freeze(0), "'slider' cannot be trusted"),
    "frozen pole": (freeze(1), "'hinge' cannot be trusted"),
    "jump": (shift(1, 0.6), "jumped"),
    "device": (lambda rig: rig.bench.break_down("too hot"), "too hot"),
    "driver": (raising, "ZeroDivisionError"),
}


@pytest.mark.parametrize("velocity", ["true", "false"])
@pytest.mark.parametrize("fault", FAULTS)
def test_at_20_hz_a_fault_stops_the_motor_within_100_ms_and_nothing_starts_it(fault, velocity):
    spoil, reason = FAULTS[fault]
    with Rigged(CART, f"sensors.velocity={velocity}", safe_action="zero") as rig:
        rig.arm().run(0.45)
        components = dict(rig.components)
        spoil(rig)
        assert rig.until_trip() <= 0.1 and reason in rig.status.reason
        assert not rig.bench.enabled and reason in rig.plant.health().error
        written = len(rig.bench.writes)

        rig.components.update(components)
        rig.bench.tamper = lambda q, v: None
        rig.bench.place([0.0, 0.0])
        assert rig.run(0.5).guard == "tripped"
        rig.ask(Reset())
        assert rig.run(0.3).guard == "disarmed" and len(rig.bench.writes) == written
        assert not rig.arm().run(0.5).halted and np.abs(rig.efforts()[written:]).max() > 1


def test_a_dead_planner_leads_to_the_safe_action_within_600_ms():
    with Rigged(CART, safe_action="zero") as rig:
        rig.arm().run(0.3)
        del rig.components["planner"]
        assert 0.3 < rig.until_trip() < 0.6


@pytest.mark.parametrize("safe_action", ["damp", "hold"])
def test_a_cable_that_is_cut_and_restored_starts_nothing(safe_action):
    with Rigged(CART, safe_action=safe_action) as rig:
        rig.arm().run(0.5)
        rig.bench.cut = True
        assert rig.until_trip() <= 0.1
        rig.run(0.2)
        written, rig.bench.cut = len(rig.bench.writes), False
        assert rig.run(1.0).guard == "tripped"
        assert len(rig.bench.writes) == written and rig.bench.enables == 1


def test_a_command_that_comes_during_a_slow_reading_is_in_time():
    with Rigged(CART) as rig:
        rig.arm().run(0.5)
        last = next(message for message in rig.sent[::-1] if isinstance(message, Command))
        late = last.stamp + 0.09
        rig.plant.sense()
        assert not rig.plant.receive(late, Command(last.stamp + 0.05, np.array([1.5])))
        rig.plant.tick(late)
        assert rig.plant.state != "tripped" and rig.efforts()[-1] == pytest.approx([1.5])


def test_a_plant_that_has_stood_still_does_not_go_on():
    with Rigged(CART) as rig:
        rig.arm().run(0.5)
        later, written = rig.bench.now + 0.3, len(rig.bench.writes)
        *_, status = [
            m
            for m in (*rig.plant.receive(later, Command(later, np.ones(1))), *rig.plant.tick(later))
            if isinstance(m, Status)
        ]
        assert "stood still" in status.reason
        assert not rig.bench.enabled and not rig.efforts()[written:].any()


@pytest.mark.parametrize("adds_gravity", [False, True])
def test_a_held_arm_stays_up_through_a_reset_and_obeys_only_once_armed(adds_gravity):
    with Rigged(ARM, real=["simulator.payload=1"], adds_gravity=adds_gravity) as rig:
        rig.arm().run(0.5)
        rig.ask(Stop("a test"))
        rig.run(0.8)
        stopped = rig.tool()
        rig.ask(Reset())
        assert rig.run(0.2).guard == "holding"
        rig.ask(JointGoal(("joint1",), np.array([-0.3])))
        rig.run(0.5)
        assert rig.tool() == pytest.approx(stopped, abs=0.002) and rig.bench.enables == 1
        rig.ask(Arm(True))
        heights = []
        rig.run(1.5, lambda: heights.append(rig.tool()[2]))
        assert rig.state()[0][0] == pytest.approx(-0.3, abs=0.01)
        assert heights == pytest.approx(np.full(300, stopped[2]), abs=0.005)


def test_a_fault_that_leaves_the_motors_on_is_held_and_cannot_be_reset():
    with Rigged(ARM) as rig:
        rig.arm().run(0.3)
        rig.bench.fault = "the fan has stopped"
        assert rig.until_trip() < 0.01
        rig.run(0.8)
        assert rig.bench.enabled and np.abs(rig.state()[1]).max() < 0.05
        with pytest.raises(InputError, match="still there: the fan"):
            rig.ask(Reset())


@pytest.mark.parametrize(("joint", "within"), [(0, 0.1), (3, 0.1), (5, 0.55)])
def test_a_frozen_encoder_is_found_without_noise_or_a_velocity(joint, within):
    """The light wrist was almost still, and at first takes no more effort than stiction might."""
    with Rigged(ARM, "sensors.velocity=false", real=EXACT, quantum=1e-4) as rig:
        rig.arm().run(0.45)
        freeze(joint)(rig)
        assert rig.until_trip() < within and f"joint{joint + 1}" in rig.status.reason
        assert (rig.bench.plant.extremes()[2] < 1.5 * rig.robot.velocity_limit).all()


@pytest.mark.parametrize(
    ("name", "friction", "quantum"),
    [(CART, "{slider: 1.5, hinge: 0.005}", 0.0015), (ARM, 1.5, 1e-4), (ARM, 0.5, 0.0)],
)
@pytest.mark.parametrize("velocity", ["true", "false"])
def test_coarse_encoders_and_stiction_trip_nothing(name, friction, quantum, velocity):
    real, told = [*EXACT, f"simulator.friction={friction}"], f"sensors.velocity={velocity}"
    seconds = "duration=6" if name == CART else "duration=3"
    with Rigged(name, told, seconds, real=real, quantum=quantum) as rig:
        assert not rig.arm().finish().halted, rig.status.reason
        assert rig.status.distance < (0.2 if name == CART else 0.005) and rig.status.angle < 0.2


@pytest.mark.parametrize(("name", "seconds"), [(CART, 0.05), (ARM, 0.04)])
def test_a_source_that_is_held_up_and_repeats_a_sample_trips_nothing(name, seconds):
    with Rigged(name) as rig:
        rig.arm().run(0.7)
        for _ in range(3):
            kept = []

            def repeat(q, v, kept=kept):
                kept[:] = kept or [q.copy(), v.copy()]
                q[:], v[:] = kept

            rig.bench.tamper = repeat
            rig.run(seconds)
            rig.bench.tamper = lambda q, v: None
            assert not rig.run(0.2).halted, rig.status.reason


def test_a_policy_that_shakes_a_coarse_encoder_trips_nothing_nor_does_handing_back():
    policy = regulator(load_task("pendulum_swingup"), noise=2.0)
    real = [*EXACT, "simulator.friction=0.1"]
    with Rigged("pendulum_swingup", real=real, quantum=0.006, policy=policy) as rig:
        assert not rig.arm().run(10.0).halted
        rig.ask(Adjustment("mpc", {}))
        assert not rig.run(3.0).halted


def test_goals_that_jump_about_trip_nothing():
    with Rigged(ARM, real=["simulator.payload=1"]) as rig:
        rig.arm()
        for position in (1.5, -1.5, 1.5, 0.0):
            rig.ask(JointGoal(("joint1", "joint3", "joint7"), np.full(3, position)))
            assert not rig.run(0.7).halted


def test_a_push_that_takes_the_arm_off_its_plan_trips_the_guard():
    push = "simulator.pushes=[{joint: joint1, effort: -90, time: 0.6, duration: 0.2}]"
    with Rigged(ARM, real=[push]) as rig:
        rig.arm().run(0.6)
        assert rig.until_trip() < 0.25 and "tracking error" in rig.status.reason


def test_a_blocked_joint_with_a_noisy_encoder_stops_being_pushed():
    with Rigged(
        ARM, told=["guard.tracking_error=3"], real=["simulator.friction={joint1: 90}"]
    ) as rig:
        rig.arm().until_trip()
        assert "'joint1' is blocked" in rig.status.reason and rig.efforts()[:, 0].max() > 55
        assert abs(rig.efforts()[-1][0]) < 1


@pytest.mark.parametrize("name", [CART, "pendulum_swingup"])
def test_a_motor_that_pushes_the_wrong_way_is_not_left_driving(name):
    with Rigged(name, safe_action="damp") as rig:
        rig.bench.sign = -1.0
        assert rig.arm().run(8.0, lambda: not rig.bench.enabled).guard == "tripped"
        assert abs(rig.efforts()[-1][0]) < 0.1 * rig.robot.effort_limit[0]


def test_a_model_without_weight_is_refused_unless_the_drives_carry_it():
    task = load_task(ARM)
    with pytest.raises(InputError, match="would fall"):
        Controller(task.with_robot(unweighed(task.robot)))


@pytest.mark.parametrize("driver", buses.ACTUATORS)
def test_the_cart_pole_swings_up_through_a_bus_and_stops_when_the_tracker_dies(
    driver, tmp_path, monkeypatch
):
    with buses.Rig(driver, tmp_path) as bus:
        monkeypatch.setattr(motors, "connect", partial(motors.connect, clock=bus.clock))
        with Lockstep(Setup(bus.task, hardware=True)) as loop:
            plant, start, beats = loop.components["plant"], bus.clock.now(), itertools.count()
            sense = plant.sense

            def on_time():
                bus.clock.sleep(max(start + next(beats) / 60 - bus.clock.now(), 0))
                sense()

            plant.sense = on_time
            for _ in range(6):
                loop.step()
            assert not bus.log.enabled.any()
            loop.send([Arm(True)])
            *_, status = [m for _ in range(100) for m in loop.step() if isinstance(m, Status)]
            assert not status.halted and np.cos(bus.log.x[-1, 1]) < -0.99
            del loop.components["tracker"]
            died = bus.clock.now()
            for _ in range(4):
                loop.step()
            assert bus.stopped_at() - died < 0.1
