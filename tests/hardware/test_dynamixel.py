import numpy as np
import pytest

from buses import stored
from poise.core.errors import InputError


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (stored(model=1060), "XL430-W250, which has no current mode. Use one of: .*XM430"),
        (stored(model=2020), "model number 2020"),
        (stored(firmware=37), "no bus watchdog. Update it to 38"),
        (stored(baud=57600), "servo 3 answers at 57600, not 1000000"),
        (stored("hinge", torque_enable=1), "'hinge' .* is switched on"),
        ("hardware.baud=57600", "too slow.*Raise the servos' baud rate"),
    ],
)
def test_a_servo_that_cannot_serve_is_refused_at_connection(rig_of, change, complaint):
    rig = rig_of("dynamixel", change)
    with pytest.raises(InputError, match=complaint):
        rig.connect()
    assert not rig.log.enabled.any()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (stored(has_watchdog=False), r"\[3\] do not switch their bus watchdogs on"),
        (stored(current_limit=413), "at most 1.11 A.*robot.effort_limit to 49%"),
    ],
)
def test_arming_is_refused_with_its_mend(rig_of, change, complaint):
    rig = rig_of("dynamixel", change).connect()
    with pytest.raises(InputError, match=complaint):
        rig.driver.enable(np.zeros(1))
    rig.run(0.05, 1.0)
    assert not rig.log.enabled.any()


def test_the_goal_that_a_change_of_mode_leaves_is_never_applied(rig_of):
    rig = rig_of("dynamixel", stored("hinge", model=1060)).connect()
    servo = rig.emulator.devices[0]
    assert servo.write(11, b"\x01") == 0
    assert servo.read(102, 2) == (0, (1193).to_bytes(2, "little"))
    rig.arm(0.0)
    assert not rig.log.effort.any()


@pytest.mark.parametrize(("model", "limit"), [(1040, 1700), (1200, 2222)])
def test_each_model_has_its_own_unit_of_current(rig_of, model, limit):
    rig = rig_of("dynamixel", stored(model=model, current_limit=limit)).connect().arm(100.0)
    assert rig.run(0, 100.0).effort[0] == pytest.approx(10, abs=0.01)
    assert rig.machine.effort == pytest.approx([10], abs=0.01)


def test_a_servo_that_holds_a_position_keeps_it_until_arming(rig_of):
    rig = rig_of("dynamixel", stored(torque_enable=1)).connect()
    assert not rig.run(0.1, 1.0).enabled
    rig.driver.close()
    assert rig.log.enabled[1:].all()
    rig.connect().arm(1.0).driver.close()
    assert not any(rig.machine.enabled)


def test_a_servo_that_restarts_is_a_fault(rig_of):
    rig = rig_of("dynamixel").connect().arm(1.0)
    rig.emulator.devices[0].reboot()
    assert "restarted" in rig.run(0.02, 1.0).fault


def test_the_turn_that_a_servo_forgot_is_told_from_the_limits(rig_of):
    rig = rig_of("dynamixel", "start={position: {slider: 0.5}}").connect()
    assert rig.driver.read().position[0] == pytest.approx(2 * np.pi - 1, abs=0.002)
    assert rig.run(0).position[0] == pytest.approx(0.5, abs=0.001)
