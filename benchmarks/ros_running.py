"""What the real-time benchmarks share: `poise up` as a process, and a node that watches it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from poise.ros.environment import prepare
from poise.ros.interfaces import load_interfaces
from poise.ros.visitor import arguments_for, spin_until, visitor

POISE = Path(sys.executable).with_name("poise")
NAMESPACE = f"benchmark_{os.getpid()}"
PATIENCE = 180


def add_overrides(parser):
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a change to the task; the published figures use none",
    )


class Loop:
    """`poise up --json` in `NAMESPACE`, run through the command `prefix`, until the block ends."""

    def __init__(self, task, *options, overrides=(), prefix=()):
        command = [*prefix, POISE, "up", task, "--json", "--namespace", NAMESPACE, *options]
        command += [f"--set={override}" for override in overrides]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.communicate()
        self._folder.cleanup()

    def check(self):
        """Exit with the loop's output if it has ended."""
        if self._process.poll() is not None:
            sys.exit(self._log.read_text())

    def pids(self):
        """Return each node's process id, once the nodes have started."""
        while not (found := re.findall(r"(\w+) \(pid (\d+)\)", self._log.read_text())):
            self.check()
            time.sleep(0.02)
        return {name: int(pid) for name, pid in found}

    def report(self):
        """Return the outcome of an `--episode`, once it has ended."""
        report = json.loads(self._process.communicate(timeout=PATIENCE)[0] or "{}")
        if "first_command_at" not in report:
            sys.exit(self._log.read_text())
        return report


@contextmanager
def watcher():
    """Yield a node in `NAMESPACE`. Poise's message types can be imported from then on."""
    prepare()
    load_interfaces()
    with visitor("benchmark", arguments_for(NAMESPACE)) as node:
        yield node


def statuses_of(node, loop):
    """Return a list that gains each status while `node` spins, once the robot has been let go."""
    from poise_interfaces.msg import Status

    statuses = []
    node.create_subscription(Status, "poise/status", statuses.append, 10)
    spin_until(node, lambda: loop.check() or (statuses and statuses[-1].elapsed))
    return statuses
