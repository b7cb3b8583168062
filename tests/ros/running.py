"""Poise's programs as real processes, and a client in plain rclpy."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

POISE = str(Path(sys.executable).with_name("poise"))

# Over ten times the defaults, so that a busy machine does not trip the guard.
MARGINS = ("--set", "guard.timeout=1.5", "--set", "planner.lifetime=5")

# Long enough for a cold cache on a busy machine. No passing test waits it out.
PATIENCE = 180

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Program:
    """A command in a session of its own, which is killed whole when the block ends."""

    def __init__(self, *command):
        self._folder = tempfile.TemporaryDirectory()
        self._paths = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        with self._paths[0].open("w") as stdout, self._paths[1].open("w") as stderr:
            self.process = subprocess.Popen(
                command, stdout=stdout, stderr=stderr, start_new_session=True
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        print(self.output)
        self._folder.cleanup()

    @property
    def stdout(self):
        return self._paths[0].read_text()

    @property
    def output(self):
        return "".join(path.read_text() for path in self._paths)

    def interrupt(self):
        """Do what Ctrl-C does: signal the whole group."""
        os.killpg(self.process.pid, signal.SIGINT)

    def pid_of(self, node):
        return int(re.search(rf"{node} \(pid (\d+)\)", self.output)[1])

    def survivors(self):
        """Return the session's processes that still run."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, _, session = stat.read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.process.pid and state != "Z":
                    found.append(int(stat.parent.name))
        return found


def up(*arguments):
    return Program(POISE, "up", *arguments)


def goal(*arguments):
    return Program(POISE, "goal", *arguments)


def wait_for(condition, timeout=PATIENCE, pause=time.sleep):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still not true after {timeout} s"
        pause(0.02)


class Client:
    """Talks to `program` as any other rclpy program would."""

    def __init__(self, program, node, executor):
        self.program, self.node, self._executor = program, node, executor
        self.newest = {}

    def listen(self, kind, topic, qos=NEWEST):
        """Keep the topic's last message in `newest`; return the subscription once there is one."""
        subscription = self.node.create_subscription(
            kind, topic, lambda m: self.newest.update({topic: m}), qos
        )
        self.wait_for(lambda: topic in self.newest)
        return subscription

    def parameter(self, node, name):
        service = self.node.create_client(GetParameters, f"{node}/get_parameters")
        self.wait_for(service.service_is_ready)
        answer = service.call_async(GetParameters.Request(names=[name]))
        self._executor.spin_until_future_complete(answer, PATIENCE)
        return answer.result().values[0]

    def publish_once(self, topic, message):
        """Publish as `ros2 topic pub --once` does: default QoS, after the first subscriber."""
        publisher = self.node.create_publisher(type(message), topic, 10)
        self.wait_for(publisher.get_subscription_count)
        publisher.publish(message)

    def wait_for(self, condition, timeout=PATIENCE):
        wait_for(condition, timeout, self._listen_for)

    def _listen_for(self, seconds):
        assert self.program.process.poll() is None, self.program.output
        time.sleep(seconds)
        for _ in self.node.subscriptions:
            self._executor.spin_once(timeout_sec=0)


@contextmanager
def client_of(program, namespace=""):
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("client", namespace=namespace, context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield Client(program, node, executor)
    finally:
        node.destroy_node()
        context.try_shutdown()
