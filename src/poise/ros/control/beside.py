"""Runs the watchdog beside a command that is one process, and is that watchdog's entry point."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from poise.core.errors import InputError
from poise.ros.control.driver import Ros2Control
from poise.ros.control.options import NAMESPACE
from poise.ros.environment import prepare, ros_prefix
from poise.tasks.drivers import checked_driver
from poise.tasks.learned import Learned
from poise.tasks.schema import TaskSettings
from poise.tasks.task import Task

_GRACE = 4.0
_READY = "ready\n"


class _Orders(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    settings: TaskSettings
    path: Path
    learned: bytes | None
    namespace: str
    parent: int


@contextmanager
def watchdog_beside(task: Task, namespace: str = "") -> Iterator[int | None]:
    """Yield the id of the watchdog's process, or None if the task's driver needs none.

    Connect and close the driver inside the block, where relative topics lie in `namespace`. The
    watchdog ends with the block, or with the calling thread, once it has left the robot safe.
    """
    if not issubclass(checked_driver(task).kind, Ros2Control):
        yield None
        return
    prepare()
    ros_prefix()
    learned = task.learned
    orders = _Orders(
        settings=task.settings,
        path=task.path,
        learned=learned.to_bytes() if learned else None,
        namespace=namespace,
        parent=os.getpid(),
    )
    # Not forked: this process may have the middleware's threads already.
    command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        token = NAMESPACE.set(namespace)
        try:
            assert process.stdin and process.stdout
            process.stdin.write(orders.model_dump_json(exclude_unset=True))
            process.stdin.close()
            if (answer := process.stdout.readline()) != _READY:
                raise InputError(answer + process.stdout.read() or "The watchdog did not start.")
            yield process.pid
        finally:
            NAMESPACE.reset(token)
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE)
            process.kill()


def _main() -> None:
    from poise.ros.control.watchdog import watch

    orders = _Orders.model_validate_json(sys.stdin.buffer.read())
    # The answer has the pipe to itself: the middleware prints on standard output.
    with os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1) as answer:
        os.dup2(2, 1)
        try:
            learned = Learned.from_bytes(orders.learned) if orders.learned else None
            task = Task(orders.settings, orders.path, learned)
            watch(task, orders.namespace, orders.parent, lambda: answer.write(_READY))
        except InputError as error:
            answer.write(str(error))


if __name__ == "__main__":
    _main()
