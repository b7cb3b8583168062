import json
import struct

import numpy as np
import pytest

from buses import stored
from poise.core.errors import InputError


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"enable_watchdog": False}, "watchdog .* is off.*enable_watchdog = True"),
        ({"watchdog_timeout": 0}, "watchdog .* is off"),
        ({"watchdog_timeout": 0.101}, "waits 0.101 s.*watchdog_timeout = 0.08"),
        ({"watchdog_timeout": 0.005}, "waits 0.005 s, and must wait from 0.015"),
        ({"enable_torque_mode_vel_limit": True, "vel_limit": 2}, "cut its torque to 0.333"),
        ({"torque_soft_min": -0.05}, "torque_soft_min = -0.05 .*robot.effort_limit"),
    ],
)
def test_a_drive_that_is_set_up_wrongly_is_read_but_not_armed(rig_of, parameters, complaint):
    rig = rig_of("odrive", stored(**parameters)).connect()
    with pytest.raises(InputError, match=complaint):
        rig.driver.enable(np.array([0.01]))
    assert (rig.run(0.05, 1.0).age < 0.001).all()
    assert not rig.log.enabled.any()


def test_it_arms_after_a_long_wait_where_only_setpoints_feed_the_watchdog(rig_of):
    rig = rig_of("odrive", stored(polls_feed=False, watchdog_timeout=0.1)).connect()
    assert not rig.run(0.3).fault
    assert not rig.arm(1.0).run(0.2, 1.0).fault


def test_a_drive_that_refuses_to_arm_says_why(rig_of):
    rig = rig_of("odrive", stored(calibrated=False)).connect()
    rig.driver.enable(np.zeros(1))
    reading = rig.run(0.3, 0.0)
    assert not reading.enabled and "did not switch on: it is not calibrated" in reading.fault


def test_the_drive_keeps_the_limit_if_a_frame_is_damaged_on_its_way(rig_of):
    rig = rig_of("odrive").connect().arm()
    rig.emulator.devices[0].obey(0x0E, struct.pack("<f", 1e9), rig.clock.now())
    rig.clock.sleep(0.001)
    assert 9.99 < abs(rig.machine.effort[0]) <= 10


def test_a_silent_heartbeat_is_a_fault(rig_of):
    rig = rig_of("odrive").connect().arm(0.5)
    rig.emulator.devices[0].config["heartbeat_msg_rate_ms"] = 0
    assert "heartbeat" in rig.run(0.3, 0.5).fault
    assert not any(rig.machine.enabled)


def test_a_drive_that_another_program_commands_is_left_to_it(rig_of):
    rig = rig_of("odrive", stored(armed_with=0.01, enable_watchdog=False))
    drive = rig.emulator.devices[0]
    drive.tick = lambda _: [(0x0E, struct.pack("<f", 0.01))]
    before = dict(drive.config)
    with pytest.raises(InputError, match="Another program commands the drive of 'slider'"):
        rig.connect()
    assert drive.armed and drive.config == before


def test_the_numbers_come_from_the_file_that_suits_the_firmware(rig_of, tmp_path):
    endpoints = {
        "axis0.config.watchdog_timeout": {"id": 201, "type": "float", "access": "rw"},
        "axis0.config.enable_watchdog": {"id": 200, "type": "bool", "access": "rw"},
        "axis0.config.can.heartbeat_msg_rate_ms": {"id": 9, "type": "uint32", "access": "rw"},
        "save_configuration": {"id": 12, "type": "function", "inputs": [], "outputs": []},
    }
    for name, firmware in (("endpoints", "0.6.9-1"), ("other", "0.6.10")):
        file = {"fw_version": firmware, "hw_version": "5.2.0", "endpoints": endpoints}
        (tmp_path / f"{name}.json").write_text(json.dumps(file))
    rig = rig_of("odrive")
    for name, complaint in (
        ("other.json", "firmware 0.6.9 on board 5.2.0: .*other.json is for 0.6.10"),
        ("none.json", "none.json does not exist. Give the flat_endpoints.json"),
        (__file__, "is not a list of endpoints"),
    ):
        with pytest.raises(InputError, match=complaint):
            rig.connect(f"hardware.endpoints={tmp_path / name}")
    rig.connect(f"hardware.endpoints=[{tmp_path}/other.json, {tmp_path}/endpoints.json]").arm()
    rig.close()
    assert (tmp_path / "endpoints.json").exists()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("hardware.bitrate=500000", "no drive is heard.*hardware.bitrate"),
        ("hardware.port=nothing9", "no network interface 'nothing9'"),
    ],
)
def test_a_wrong_bus_is_refused_with_its_mend(rig_of, change, complaint):
    with pytest.raises(InputError, match=complaint):
        rig_of("odrive").connect(change)


def test_a_damaged_torque_is_mended_within_its_period(rig_of):
    rig = rig_of("odrive").connect().arm(0.5)
    rig.inject(corrupt=0.2)
    rig.run(0.1, 0.5)
    drive, wrong = rig.emulator.devices[0], []
    obey = drive.obey

    def obey_wrongly(command, data, now):
        """Every fourth torque is the largest there is."""
        if command == 0x0E:
            wrong.append(len(wrong) % 4 == 0)
            data = struct.pack("<f", 1e9) if wrong[-1] else data
        return obey(command, data, now)

    rig.inject()
    began, drive.obey = rig.clock.now(), obey_wrongly
    assert rig.run(0.5, 0.5).enabled
    log = rig.log
    off = (np.abs(log.effort[:-1, 0] - 0.5) > 0.01) & (log.time[:-1] >= began)
    # Left alone, each would act for a period of 10 ms.
    assert sum(wrong) > 10 and 0 < np.diff(log.time)[off].sum() < 0.001 * sum(wrong)
