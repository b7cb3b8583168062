"""`poise up --hardware` as real processes, observed at the driver."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from poise_interfaces.msg import Status
from std_srvs.srv import SetBool, Trigger

from poise import InputError, load_task
from poise.loop.wiring import Setup
from poise.recording.replay import replay
from poise.ros.deployment import Deployment
from poise.ros.rigging import set_discovery
from rigs import block
from ros.running import MARGINS, PATIENCE, POISE, client_of, up, wait_for

TASK = "pendulum_swingup"


@pytest.fixture(autouse=True)
def bench_on_path(monkeypatch):
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))


class Diary:
    def __init__(self, folder, safe_action="damp", **more):
        self.path = folder / "diary"
        self.path.touch()
        keys = block(TASK, safe_action=safe_action, real_time=True, diary=str(self.path), **more)
        # A late measurement is far from any plan.
        self.arguments = (TASK, "--set", keys, "--set", "guard.tracking_error=10", *MARGINS)

    def calls(self):
        return [line.split()[1] for line in self.path.read_text().splitlines(True) if "\n" in line]


def call(client, name, data=None):
    kind, request = (
        (Trigger, Trigger.Request()) if data is None else (SetBool, SetBool.Request(data=data))
    )
    service = client.node.create_client(kind, f"poise/{name}")
    client.wait_for(service.service_is_ready)
    answer = service.call_async(request)
    client._executor.spin_until_future_complete(answer, PATIENCE)
    client.node.destroy_client(service)
    return answer.result()


def guard_is(client, *states):
    client.wait_for(lambda: client.newest["poise/status"].guard in states)


def test_a_robot_is_armed_outlives_a_node_and_is_switched_off_by_ctrl_c(tmp_path):
    diary, bag = Diary(tmp_path), tmp_path / "bag"
    arguments = (*diary.arguments, "--hardware", "--no-fitter", "--record", str(bag))
    with up(*arguments) as program, client_of(program) as client:
        client.listen(Status, "poise/status")
        assert client.newest["poise/status"].guard == "disarmed"
        refusal = subprocess.run([POISE, "home", "--json"], capture_output=True, text=True)
        assert refusal.returncode == 1 and not json.loads(refusal.stdout)["success"]
        assert diary.calls() == []

        client.wait_for(lambda: call(client, "arm", True).success)
        client.wait_for(lambda: client.newest["poise/status"].elapsed > 0)
        assert call(client, "arm", False).success
        assert diary.calls()[0] == "enable" and diary.calls()[-1] == "disable"
        client.wait_for(lambda: call(client, "arm", True).success)

        os.kill(program.pid_of("tracker"), signal.SIGKILL)
        guard_is(client, "tripped")
        written = len(diary.calls())
        client.wait_for(lambda: len(diary.calls()) > written + 20)
        assert set(diary.calls()[written:]) == {"write"}
        assert "poise/reset" in call(client, "arm", True).message

        program.interrupt()
        assert program.process.wait(PATIENCE) == 1
        assert diary.calls()[-1] == "disable" and not program.survivors()
        assert "tracker node ended" in program.output and "Traceback" not in program.output
    estimates = replay(bag).estimates
    assert estimates.compared > 10 and estimates.identical > estimates.compared / 2


def test_the_plant_outlasts_a_frozen_parent_and_switches_off_when_it_is_killed(
    tmp_path, monkeypatch
):
    """It also has nowhere to log, and a second `poise up` tries to take its robot."""
    diary = Diary(tmp_path, "hold", chatter=4000)
    with monkeypatch.context() as theirs:
        theirs.setenv("ROS_LOG_DIR", str(diary.path / "logs"))
        program = up(*diary.arguments, "--hardware", "--no-fitter")
    with program:
        with client_of(program) as client:
            client.wait_for(lambda: call(client, "arm", True).success)
            second = subprocess.run(
                [POISE, "up", *diary.arguments, "--hardware"], capture_output=True
            )
            assert second.returncode == 2 and "disable" not in diary.calls()
            program.process.send_signal(signal.SIGSTOP)
            # Several times what the pipe to the parent holds.
            written = len(diary.calls())
            wait_for(lambda: len(diary.calls()) > written + 60)
        program.process.kill()
        wait_for(lambda: not program.survivors())
        assert diary.calls()[-1] == "disable"


def test_shadow_mode_reports_and_never_calls_the_motors(tmp_path):
    diary = Diary(tmp_path)
    with up(*diary.arguments, "--shadow", "--json", "--parts", "plant") as program:
        with client_of(program) as client:
            assert "shadow" in call(client, "arm", True).message
        wait_for(lambda: "Shadow:" in program.output)
        os.kill(program.pid_of("plant"), signal.SIGSTOP)
        wait_for(lambda: "The plant sends no status" in program.output)
        os.kill(program.pid_of("plant"), signal.SIGCONT)
        program.interrupt()
        assert program.process.wait(PATIENCE) == 0
        assert json.loads(program.stdout)["shadow"] == {"ahead": 0.1, "seconds": 0, "joints": {}}
    assert not {"enable", "write"} & set(diary.calls())


@pytest.mark.parametrize(("gui", "sim_time"), [(True, False), (False, True)])
def test_the_simulator_s_options_are_refused(gui, sim_time):
    setup = Setup(load_task(TASK, [block(TASK)]), gui=gui, hardware=True)
    with pytest.raises(InputError, match="for the simulator"):
        Deployment(sim_time=sim_time).check(setup)


@pytest.mark.parametrize(
    ("found", "named", "hardware", "result"),
    [
        ("SUBNET", None, True, "LOCALHOST"),
        ("OFF", None, True, "OFF"),
        ("LOCALHOST", "subnet", True, "SUBNET"),
        ("SUBNET", None, False, "SUBNET"),
    ],
)
def test_only_the_option_widens_a_real_robot_s_discovery(
    monkeypatch, found, named, hardware, result
):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", found)
    assert set_discovery(named, hardware) == result == os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"]
