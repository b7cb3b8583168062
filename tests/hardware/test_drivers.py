"""What both serial drivers must do, as seen at the emulated motors."""

import os
import time

import numpy as np
import pytest

from buses import PERIOD, stored
from poise.core.angles import wrapped
from poise.core.errors import InputError


def state_error(rig, reading):
    error = np.r_[reading.position, reading.velocity] - rig.machine.plant.true_state()
    error[1] = wrapped(error[1], True, np.floor)
    return np.abs(error)


def test_readings_and_efforts_pass_through_the_map(build):
    rig = build().connect()
    rig.driver.write(np.ones(1))
    assert not rig.run(0.2).enabled
    assert not rig.log.enabled.any()
    reading = rig.arm(-2.0).run(0.2, -2.0)
    assert rig.machine.effort == pytest.approx([-2.0], abs=0.01)
    assert reading.position[0] < -0.05 and np.sin(reading.position[1]) < -0.1
    # A servo's count is 1.5 mrad, and its unit of velocity 0.024 rad/s.
    assert (state_error(rig, reading) < [0.002, 0.002, 0.02, 0.02]).all()
    assert (reading.age < 0.001).all() and not reading.fault
    assert np.abs(rig.log.effort).max() < 2.01


@pytest.mark.parametrize("effort", [10.0, -10.0, 1e9])
def test_no_effort_passes_the_joint_s_limit_after_rounding(build, effort):
    rig = build().connect().arm(effort)
    assert 9.98 < np.abs(rig.log.effort).max() <= 10


def test_an_effort_that_is_not_finite_switches_the_motors_off(build):
    rig = build().connect().arm(1.0)
    reading = rig.run(0.02, np.nan)
    assert "not finite" in reading.fault and not any(rig.machine.enabled)


@pytest.mark.parametrize("reads", [False, True])
def test_the_motors_stop_when_writes_do_and_stay_stopped(build, reads):
    rig = build().connect().arm(1.0)
    last = rig.clock.now()
    rig.run(0.3) if reads else rig.clock.sleep(0.3)
    reading = rig.run(0.2, 1.0)
    assert 0.05 < rig.stopped_at() - last <= 0.1
    assert not reading.enabled
    assert ("no effort was written" if reads else "watchdog expired") in reading.fault
    assert not rig.arm(1.0).run(0.1, 1.0).fault


def test_a_cut_cable_ages_the_readings_and_latches(build):
    rig = build().connect().arm(1.0)
    before, cut = rig.run(0, 1.0), rig.inject(cut=True)
    started = rig.clock.now()
    rig.driver.read()
    assert rig.clock.now() - started <= PERIOD
    reading = rig.run(0.2, 1.0)
    assert (reading.age > 0.19).all() and (reading.position == before.position).all()
    rig.inject()
    reading = rig.run(0.1, 1.0)
    assert rig.stopped_at() - cut <= 0.1
    assert "'slider' (id 3) reports: its watchdog expired" in reading.fault
    assert (reading.age < 0.001).all()


def test_a_lost_order_to_switch_off_is_repeated(build):
    rig = build().connect().arm(1.0)
    cut = rig.inject(cut=True)
    rig.driver.disable()
    rig.clock.sleep(0.01)
    rig.inject()
    rig.run(0.1)
    assert rig.stopped_at() - cut < 0.02


@pytest.mark.parametrize("fault", ["silent", "nan"])
def test_a_missing_measurement_is_old_and_never_zero(build, fault):
    rig = build().connect().arm(1.0)
    before = rig.run(0.1, 1.0)
    rig.inject(**{fault: True})
    reading = rig.run(0.1, 1.0)
    assert (reading.age > 0.09).all() and (reading.position == before.position).all()


def test_a_device_fault_latches_in_words_and_forbids_arming(build):
    rig = build().connect().arm(1.0)
    rig.inject(device="slider")
    reading = rig.run(0.06, 1.0)
    assert "'slider'" in reading.fault and "overheating" in reading.fault
    assert not reading.enabled
    with pytest.raises(InputError, match="overheating"):
        rig.driver.enable(np.zeros(1))
    rig.inject()
    assert rig.run(0.1, 1.0).fault == reading.fault
    assert not any(rig.machine.enabled)
    assert not rig.arm().run(0.1, 0.0).fault


def test_damaged_frames_give_no_wrong_reading_and_no_effort_past_the_limit(build):
    rig = build().connect().arm(0.5)
    rig.inject(corrupt=0.2)
    fresh = 0
    for _ in range(100):
        reading = rig.run(0, 0.5)
        if (reading.age < 0.001).all():
            fresh += 1
            assert (state_error(rig, reading) < [0.002, 0.03, 0.05, 3.1]).all()
        rig.clock.sleep(0.005)
    assert 10 < fresh < 90
    assert np.abs(rig.log.effort).max() <= 10


def test_a_line_that_damages_every_frame_stops_the_motors(build):
    rig = build().connect()
    for _ in range(10):
        rig.arm(0.5)
        began = rig.inject(corrupt=1)
        rig.run(0.3, 0.5)
        assert rig.log.time[np.flatnonzero(rig.log.effort.any(axis=1))[-1] + 1] - began < 0.1001
        rig.inject()
        rig.run(0.1)


def test_a_reply_that_waited_while_the_process_was_frozen_is_old(build):
    rig = build().connect()
    rig.machine.settings = rig.machine.settings.model_copy(update={"latency": 0.02})
    rig.driver.read()
    rig.clock.sleep(1.0)
    rig.inject(cut=True)
    assert (rig.driver.read().age > 1.0).all()


def test_a_full_port_neither_blocks_nor_raises(build):
    rig = build().connect().arm(1.0)
    started = time.process_time()
    # Nothing steps the emulator, and a terminal holds 68 kB at most.
    filler = os.open(rig.task.settings.hardware.port, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(filler, bytes(7))
    os.close(filler)
    for _ in range(100):
        rig.driver.write(np.ones(1))
    rig.driver.disable()
    assert time.process_time() - started < 2
    assert (rig.run(0.05).age < 0.001).all() and not any(rig.machine.enabled)


def test_an_unplugged_adapter_is_a_fault(build):
    rig = build().connect().arm(1.0)
    rig.emulator.close()
    rig.driver.write(np.ones(1))
    reading = rig.driver.read()
    assert "port has gone" in reading.fault and not reading.enabled
    with pytest.raises(InputError, match="port has gone"):
        rig.driver.enable(np.zeros(1))


def test_a_second_poise_is_refused_and_disturbs_nothing(build):
    rig = build().connect().arm(1.0)
    with pytest.raises(InputError, match=r"hardware.port: .* in use by another Poise"):
        rig.connect()
    assert rig.run(0.2, 1.0).enabled
    rig.driver.close()
    assert not any(rig.machine.enabled)
    rig.connect().arm()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("hardware.port=./nowhere", "hardware.port: .*nowhere does not exist. Plug"),
        (f"hardware.port={__file__}", "hardware.port: .*cannot serve"),
        ("hardware.actuators.hinge.id=9", r"hinge.id: no \w+ has id 9. Choose .*\[3, 5\]"),
    ],
)
def test_a_wrong_address_is_refused_with_its_mend(build, change, complaint):
    rig = build()
    with pytest.raises(InputError, match=complaint):
        rig.connect(change)
    assert not rig.log.enabled.any()
    rig.connect()


def test_a_bus_that_cannot_keep_the_rate_is_refused(build):
    with pytest.raises(InputError, match=r"too slow. A reading takes \d\d.\d ms"):
        build("emulator.latency=0.016").connect()


@pytest.mark.parametrize(
    ("driver", "left_on"),
    [
        ("odrive", stored(armed_with=0.01, enable_watchdog=False)),
        ("dynamixel", stored(operating_mode=0, torque_enable=1, goal_current=50)),
    ],
)
def test_a_motor_that_was_left_driving_is_switched_off(rig_of, driver, left_on):
    rig = rig_of(driver, left_on)
    assert rig.machine.effort[0] != 0
    rig.connect()
    assert not any(rig.machine.enabled)
