"""The driver and its watchdog process against the emulator, all on real ROS 2."""

import json
import math
import os
import signal
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from ruamel.yaml import YAML
from std_msgs.msg import Float64MultiArray

from poise.core.errors import InputError
from poise.emulators.faults import Faults
from poise.emulators.registry import emulator_for
from poise.ros.control.beside import watchdog_beside
from poise.ros.control.link import own_node
from poise.ros.workspace import SOURCES
from poise.tasks.drivers import checked_driver, connect
from poise.tasks.task import load_task

PERIOD, TIMEOUT, PATIENCE = 0.01, 0.65, 20.0
TILT = 0.25
ARM = [f"joint{i}" for i in range(1, 8)]


def task_with(*overrides, name="pendulum_swingup", **keys):
    block = {"driver": "ros2_control", "command_topic": "effort_controller/commands"}
    block |= {"adds_gravity": False, "safe_action": "zero", **keys}
    fixed = [f"hardware={json.dumps(block)}", f"guard={{timeout: {TIMEOUT}, cap: 1}}"]
    return load_task(name, [*fixed, "emulator.ros2_control.update_rate=200", *overrides])


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def rig_for(task, stack, watched=True):
    """`rig.sender` closes the driver and ends the watchdog."""
    samples, sender = [], ExitStack()
    emulator = stack.enter_context(emulator_for(task, 0, samples.append)).start()
    stack.enter_context(sender)
    pid = sender.enter_context(watchdog_beside(task)) if watched else None
    driver, actuators = connect(task, PERIOD)
    sender.enter_context(closing(driver))
    return SimpleNamespace(**locals())


def run(rig, until, effort=None):
    """Read, and write any `effort` for the joints, until `until(reading)`."""
    deadline = time.monotonic() + PATIENCE
    while not until(reading := rig.actuators.to_joints(rig.driver.read())):
        assert time.monotonic() < deadline, (reading, rig.samples[-1:])
        if effort is not None:
            rig.driver.write(rig.actuators.to_shafts(np.array(effort)))
        time.sleep(PERIOD)
    return reading


def lapse(seconds):
    end = time.monotonic() + seconds
    return lambda _: time.monotonic() > end


def refusal(rig, effort=(0.0,)):
    try:
        rig.driver.enable(rig.actuators.to_shafts(np.array(effort)))
    except InputError as error:
        return str(error)
    return ""


def drive(rig, effort):
    run(rig, lambda _: not refusal(rig, effort))
    run(rig, lambda _: np.allclose(rig.samples[-1].effort, effort), effort)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"joints": ["hing"]}, "hardware.joints.*Did you mean 'hinge'"),
        ({"joints": ["hinge", "hinge"]}, "hardware.joints: name each of hinge once"),
        ({"command_topic": "effort commands"}, "hardware.command_topic.*not a topic's name"),
        ({"state_topc": "states"}, "state_topc.*state_topic"),
    ],
)
def test_bad_keys_are_refused_with_the_mend(keys, words):
    with pytest.raises(InputError, match=words):
        connect(task_with(**keys), PERIOD)


def test_the_shipped_configuration_commands_the_bundled_arms_efforts():
    shipped = YAML().load(SOURCES.parents[1] / "launch" / "controllers.yaml")
    _, options, actuators = checked_driver(task_with(name="arm_reach"))
    name = options.command_topic.removesuffix("/commands")
    assert shipped["controller_manager"]["ros__parameters"][name]["type"].startswith("forward")
    wanted = {"joints": options.ordered(actuators.axes), "interface_name": "effort"}
    assert shipped[name]["ros__parameters"] == wanted


def test_nothing_arms_without_a_watchdog_or_a_controller(stack):
    rig = rig_for(task_with(), stack, watched=False)
    run(rig, lambda _: "No watchdog runs" in refusal(rig), effort=[1.0])
    assert not any(any(sample.enabled) for sample in rig.samples)
    rig.emulator.close()
    run(rig, lambda _: "Nothing subscribes to /effort_controller/commands" in refusal(rig))


def test_a_controller_with_another_order_is_refused(stack):
    task = task_with(f"emulator.ros2_control.joints={ARM[::-1]}", name="arm_reach")
    rig = rig_for(task, stack, watched=False)
    run(rig, lambda _: "commands [joint7, joint6" in refusal(rig, np.zeros(7)))


def test_joints_keep_their_names_both_ways_and_nan_is_never_sent(stack):
    manager = "emulator.ros2_control={broadcasters: 2, stamps: false, update_rate: 200}"
    order = [ARM[i] for i in (3, 0, 6, 1, 5, 2, 4)]
    rig = rig_for(task_with(manager, name="arm_reach", joints=order, adds_gravity=True), stack)
    reading = run(rig, lambda reading: reading.age.max() < 1)
    np.testing.assert_allclose(reading.position, rig.samples[-1].x[:7], atol=1e-3)
    assert np.isnan(reading.effort).all()

    with ExitStack() as rival:
        options = checked_driver(rig.task).options
        own_node("rival", options, rival).create_publisher(
            Float64MultiArray, options.command_topic, 1
        )
        run(rig, lambda _: rig.driver._link.node.count_publishers(options.command_topic) == 3)
        run(rig, lambda _: "Another program publishes" in refusal(rig, np.zeros(7)))
    assert not any(any(sample.enabled) for sample in rig.samples)

    for bad in (np.full(7, math.nan), np.ones(6)):
        drive(rig, np.arange(1, 8) / 1000)
        rig.driver.write(bad)
        # The controller would keep the old effort in either case.
        reading = run(rig, lambda _: not any(rig.samples[-1].effort))
        assert (reading.enabled, "not finite" in reading.fault) == (False, True)


def test_a_late_sender_loses_the_robot_and_the_watchdog_holds_it_where_it_was_homed(stack):
    actuators = {"hinge": {"home": TILT, "sign": -1, "gear": 3}}
    start = f"start={{position: {{hinge: {TILT}}}}}"
    rig = rig_for(task_with(start, safe_action="hold", actuators=actuators), stack)
    rig.actuators.home(run(rig, lambda reading: reading.age.max() < 0.05).position)
    weight = rig.task.robot.inverse_dynamics([TILT], [0], [0])
    drive(rig, weight)
    send, sent = rig.driver._link.send, []

    def send_after_a_freeze(effort):
        # At the worst moment: it has just found that the robot is still its own.
        time.sleep(0 if sent else TIMEOUT + 0.3)
        sent.append(effort)
        send(effort)

    rig.driver._link.send = send_after_a_freeze
    rig.driver.write(rig.actuators.to_shafts(-weight))
    stale, mended = sent
    assert stale * mended < 0
    thawed = len(rig.samples)
    rig.driver.write(np.array([100.0]))
    reading = run(rig, lapse(0.3), effort=[100.0])
    assert (reading.enabled, "watchdog took over" in reading.fault) == (False, True)
    # Without measurements only the model's weight is left, at the angle that the watchdog believes.
    rig.emulator.inject(Faults(jump={"hinge": 2.0}))
    run(rig, lapse(0.2))
    rig.sender.close()
    assert max(abs(sample.effort[0]) for sample in rig.samples[thawed:]) < 10
    last = rig.samples[-1]
    assert last.x[0] == pytest.approx(TILT, abs=0.1)
    assert last.effort == pytest.approx(weight, rel=0.25)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_without_its_watchdog_the_sender_reports_a_fault_and_leaves_zeros(stack, number):
    rig = rig_for(task_with(safe_action="damp"), stack)
    drive(rig, [0.5])
    os.kill(rig.pid, number)
    reading = run(rig, lambda reading: reading.fault, effort=[0.5])
    assert (reading.enabled, reading.fault) == (True, "the watchdog has died or frozen")
    rig.driver.close()
    os.kill(rig.pid, signal.SIGKILL)
    time.sleep(0.1)
    assert rig.samples[-1].effort == [0.0]
