"""What the hardware benchmarks share: `poise up --hardware` as a process, on an emulated rig."""

import gc
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from poise.emulators.log import Log
from poise.emulators.registry import emulator_for
from poise.ros.environment import prepare
from poise.ros.interfaces import load_interfaces
from poise.ros.visitor import spin_until, visitor
from poise.tasks.task import load_task

DRIVERS = ("ros2_control", "odrive", "dynamixel")
POISE = Path(sys.executable).with_name("poise")
PATIENCE = 180


class Broken(Exception):
    """The run did not get as far as what it should show."""


def hardware_block(driver, folder, actuators, safe_action, adds_gravity=False):
    """Return the override for `driver`. `actuators` has each moving joint's gears and pulleys."""
    block = {"driver": driver, "adds_gravity": adds_gravity, "safe_action": safe_action}
    block["actuators"] = actuators = {name: dict(each) for name, each in actuators.items()}
    if driver == "ros2_control":
        block["command_topic"] = "effort_controller/commands"
    else:
        block["port"] = str(folder / "port")
        for number, actuator in enumerate(actuators.values(), start=1):
            actuator["id"] = number
    if driver == "odrive":
        block["endpoints"] = str(folder / "endpoints.json")
    if driver == "dynamixel":
        for actuator in actuators.values():
            actuator |= {"torque_constant": 1.8, "encoder": "absolute"}
    return f"hardware={json.dumps(block)}"


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def _users_environment():
    """Return this process's, without the transport that its own nodes have chosen."""
    kept = {key: value for key, value in os.environ.items() if "DEFAULT_PROFILES_FILE" not in key}
    return kept | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


class Rig:
    """The emulator runs in this process. Whatever is left of Poise is killed with the block."""

    def __init__(self, task, overrides, seed, folder, options=(), environment=None):
        prepare()
        load_interfaces()
        from poise_interfaces.msg import Status
        from std_srvs.srv import SetBool

        self.task, self.status, self._samples = load_task(task, overrides), None, []
        self._output, self._request = folder / "output", SetBool.Request(data=True)
        command = [POISE, "up", task, "--hardware", f"--seed={seed}", *options]
        command += [f"--set={override}" for override in overrides]
        with ExitStack() as closing, self._output.open("w") as output:
            # A full collection would stop the emulator for as long as the guard waits.
            gc.disable()
            closing.callback(gc.enable)
            emulator = emulator_for(self.task, seed, self._samples.append)
            self.emulator = closing.enter_context(emulator).start()
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=_users_environment() | (environment or {}),
                # Not a session: Linux would then schedule it without regard to `nice`.
                preexec_fn=os.setpgrp,
            )
            closing.callback(self._kill)
            self._node = node = closing.enter_context(visitor("benchmark", []))
            self._service = node.create_client(SetBool, "poise/arm")
            node.create_subscription(
                Status, "poise/status", lambda status: setattr(self, "status", status), 10
            )
            self._closing = closing.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._closing.close()

    @property
    def log(self):
        """What has really happened at the motors so far."""
        return Log.of(self._samples)

    @property
    def now(self):
        return self._samples[-1]

    @property
    def output(self):
        return self._output.read_text()

    @property
    def pids(self):
        found = re.findall(r"(\w+) \(pid (\d+)\)", self.output)
        return {"parent": self.process.pid} | {name: int(pid) for name, pid in found}

    def arm(self):
        """Return the time of the emulator's last step before the call that armed the robot."""
        self.wait_for(lambda: self.status and self._service.service_is_ready(), "the plant")
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            asked = self.now.time
            if (answer := self._ask_to_arm(3.0)) and answer.success:
                return asked
            if self.status.guard == "tripped":
                break
            time.sleep(0.03)
        raise Broken(f"arming was refused: {answer and answer.message}\n{self.output}")

    def rearms(self):
        """Return whether a call to arm succeeds. A plant that has ended, or is ending, cannot."""
        answer = self.pids["plant"] in self.survivors() and self._ask_to_arm(0.3)
        return bool(answer and answer.success)

    def _ask_to_arm(self, seconds):
        call = self._service.call_async(self._request)
        spin_until(self._node, call.done, seconds)
        return call.result()

    def wait_for(self, condition, what, seconds=PATIENCE):
        spin_until(self._node, lambda: condition() or self.process.poll() is not None, seconds)
        if not condition():
            raise Broken(f"waited in vain for {what}\n{self.output}")

    def listen(self, seconds):
        spin_until(self._node, lambda: False, seconds)

    def signal_group(self, number):
        """Do what the terminal does, as for Ctrl-C."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def survivors(self):
        """Return the processes that still run in a group that `poise up` or a node leads."""
        found, leaders = [], self.pids.values()
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, group = stat.read_text().rpartition(")")[2].split()[:3]
                if int(group) in leaders and state != "Z":
                    found.append(int(stat.parent.name))
        return found

    def _kill(self):
        for pid in self.survivors():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
