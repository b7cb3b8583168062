"""The examination of a rig, through real drivers in lockstep time, judged at the emulator."""

import re
from unittest.mock import patch

import numpy as np
import pytest

from bench_driver import Bench
from inspecting import Person, on_bench, on_bus

NOISY = "sensors={position_noise: 0.01, velocity_noise: 0.01}"
LINE = re.compile(r"hardware.actuators: (\w+): (\{.*?\})")


def built(joint, keys):
    return f"emulator.actuators.{joint}={{{keys}}}"


def mended(finding):
    """Return the override that the finding's last line for the task comes to."""
    joint, entry = LINE.findall(finding.mend)[-1]
    return f"hardware.actuators.{joint}={entry}"


def kinds(report):
    return [finding.kind for finding in report.findings]


@pytest.mark.parametrize(
    ("driver", "mass", "more"),
    [("odrive", 2, [built("slider", "stiction: 1, counts: 2048")]), ("dynamixel", 0.5, [NOISY])],
)
def test_wrong_masses_raise_no_alarm_and_the_cart_moves_little(tmp_path, driver, mass, more):
    report, log, _ = on_bus(driver, tmp_path, f"simulator.mass_scale={mass}", *more)
    assert not report.findings
    assert report.strengths["slider"] == pytest.approx(1 / mass, rel=0.15)
    assert 0.02 < np.ptp(log.x[:, 0]) < 0.15 and np.abs(log.effort).max() < 6
    assert not log.enabled[-1].any()
    assert any("torque constant of 'slider'" in text for text in report.unchecked)


@pytest.mark.parametrize(
    ("driver", "joint", "keys", "kind", "expected"),
    [
        ("dynamixel", "hinge", "sign: -1", "sign", {"sign": -1}),
        ("odrive", "slider", "gear: 20", "scale", {"gear": 20}),
        ("dynamixel", "slider", "torque_constant: 7", "scale", {"torque_constant": 7}),
    ],
)
def test_pulses_find_the_true_line(tmp_path, driver, joint, keys, kind, expected):
    report, log, _ = on_bus(driver, tmp_path, built(joint, keys))
    assert kinds(report) == [kind] and mended(report.findings[0]).split("=")[0].endswith(joint)
    for key, value in expected.items():
        found = re.search(rf"{key}: ([-\d.]+)", mended(report.findings[0]))[1]
        assert float(found) == pytest.approx(value, rel=0.15)
    assert np.ptp(log.x[:, 0]) < 0.15 and np.abs(log.effort).max() < 10


def test_only_eyes_tell_a_mirrored_cart_pole(tmp_path):
    mirror = built("slider", "sign: 1, offset: 0"), built("hinge", "sign: -1, offset: 0")
    told = ["hardware.actuators.slider.offset=0", "hardware.actuators.hinge.offset=0"]
    blind = on_bus("odrive", tmp_path, *mirror, told=told)[0]
    assert not blind.findings
    assert any("sign of 'slider', 'hinge'" in text for text in blind.unchecked)
    seen = on_bus("odrive", tmp_path, *mirror, told=told, looks=True)[0]
    assert kinds(seen) == ["sign", "sign"]
    assert "sign: 1" in seen.findings[0].mend and "sign: -1" in seen.findings[1].mend


def test_without_consent_nothing_is_enabled_and_a_hanging_pole_shows_its_offset(tmp_path):
    wrong = built("hinge", "offset: 0.7")
    report, log, _ = on_bus("odrive", tmp_path, wrong, agrees=())
    assert kinds(report) == ["offset"] and not log.enabled.any()
    assert "motor of 'slider'" in " ".join(report.unchecked)
    assert not on_bus("odrive", tmp_path, wrong, told=[mended(report.findings[0])], agrees=())[
        0
    ].findings


def test_a_cart_that_is_said_to_be_at_its_start_shows_its_offset(tmp_path):
    report = on_bus("odrive", tmp_path, built("slider", "offset: -0.2"), agrees=("start",))[0]
    offset = re.search(r"offset: ([-\d.]+)", mended(report.findings[0]))[1]
    assert kinds(report) == ["offset"] and float(offset) == pytest.approx(-0.2, abs=0.02)


def test_a_slow_bus_is_given_a_rate_that_it_can_keep(tmp_path):
    slow = "emulator.latency=0.006"
    (finding,) = on_bus("odrive", tmp_path, slow, "rate=200")[0].findings
    rate = finding.mend.rpartition("rate: ")[2]
    assert finding.kind == "bus"
    assert not on_bus("odrive", tmp_path, slow, f"rate={rate}", agrees=())[0].findings


def test_a_delay_that_the_task_does_not_declare_is_measured(tmp_path):
    (finding,) = on_bus("odrive", tmp_path, "sensors={delay: 0.05}", told=["sensors={}"])[
        0
    ].findings
    assert float(finding.mend.rpartition("delay: ")[2]) == pytest.approx(0.05, abs=0.01)


def test_a_drive_whose_watchdog_is_off_is_a_finding(tmp_path):
    off = 'emulator.actuators.slider.parameters={"enable_watchdog": false}'
    report, log, _ = on_bus("odrive", tmp_path, off)
    assert kinds(report) == ["drive"] and not log.enabled.any()


def test_ctrl_c_stops_the_pulses_at_once(tmp_path):
    report, log, _ = on_bus("odrive", tmp_path, stop_at=2.5)
    assert np.ptp(log.time[log.enabled.any(axis=1)]) == pytest.approx(2.5, abs=0.1)
    assert not report.findings and "interrupted" in report.unchecked[0]


def test_a_motor_that_opposes_its_encoder_is_named_and_does_not_run_away():
    report, bench, states, _ = on_bench(
        "cartpole_swingup", prepare=lambda b: setattr(b, "sign", -1)
    )
    assert kinds(report) == ["sign"] and "against its encoder" in report.findings[0].problem
    assert np.ptp(states[:, 0]) < 0.15 and not bench.enabled


def test_a_motor_without_power_is_named():
    report = on_bench("pendulum_swingup", prepare=lambda b: setattr(b, "sign", 0))[0]
    assert kinds(report) == ["motor"]


def test_a_pendulum_with_a_wrong_offset_is_not_shoved_by_its_supposed_weight():
    report, _, states, _ = on_bench("pendulum_swingup", "hardware.actuators.hinge.offset=1")
    assert kinds(report) == ["offset"] and np.abs(states[:, 0]).max() < 0.25


@pytest.mark.parametrize(
    ("told", "expected", "words"),
    [
        ("hardware.actuators.joint2.sign=-1", "sign", "joint2: {sign: 1}"),
        ("hardware.adds_gravity=true", "gravity", "adds_gravity: false"),
    ],
)
def test_an_arm_whose_weight_is_misjudged_is_held_until_it_is_supported(told, expected, words):
    report, _, states, user = on_bench("arm_reach", told)
    assert kinds(report) == [expected] and words in report.findings[0].mend
    assert np.abs(states - states[0])[:, :7].max() < 0.15 and user.supported_at is not None


@pytest.mark.parametrize("told", [(), ("hardware.actuators.joint3.sign=-1",)])
def test_an_arm_s_coupling_shows_a_sign_that_gravity_does_not(told):
    real = ["simulator.mass_scale=1.4"]
    report, _, states, user = on_bench("arm_reach", *told, real=real, agrees=("Move 'joint3'",))
    assert kinds(report) == ["sign"] * len(told) and report.moved == ["joint3"]
    assert all("joint3: {sign: 1}" in finding.mend for finding in report.findings)
    assert np.abs(states - states[0])[:, :7].max() < 0.25 and user.supported_at is not None


def test_an_arm_that_is_known_to_be_miswired_is_never_switched_on():
    wrong = "hardware.actuators.joint4.offset=0.5"
    report, bench, _, _ = on_bench("arm_reach", wrong, agrees=("Move", "start"))
    assert "joint4: {offset: 0.0}" in report.findings[0].mend and not bench.enables


def test_a_joint_that_is_homed_and_moved_by_hand_gets_its_line_with_the_motors_off():
    def answer(self, question, meanwhile):
        if "Move 'slider' towards +x" in question:
            Bench.made[-1].place(Bench.made[-1].plant.true_state()[:2] + np.array([0.2, 0.0]))
            return "0.2"
        return "y" if "homes" in question or "by hand" in question else ""

    told = "hardware.actuators.slider={home: 0, gear: 4, sign: -1}"
    with patch.object(Person, "ask", answer):
        report, bench, _, _ = on_bench("cartpole_swingup", told, real=["sensors={}"])
    assert kinds(report) == ["sign"] and not bench.enables
    assert "slider: {gear: 1.0, sign: 1, home: 0.0}" in report.findings[0].mend
