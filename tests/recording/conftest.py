import pytest

from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from poise.recording.writer import LockstepRecorder
from poise.tasks.task import load_task


def _record(folder, task, overrides=(), periods=40, seed=3, extras=None):
    """Return every message of a run that is recorded into `folder`. `extras` are by period."""
    setup, messages = Setup(load_task(task, overrides), seed), []
    with Lockstep(setup) as loop:
        for period in range(periods):
            messages += loop.step((extras or {}).get(period, ()))
    recorder = LockstepRecorder(setup, folder)
    for message in messages:
        recorder.write(message)
    recorder.close()
    return messages


@pytest.fixture(scope="session")
def record():
    return _record


@pytest.fixture(scope="session")
def cart(tmp_path_factory):
    """A recording of the cart-pole, and its messages. Its period is no whole nanosecond count."""
    folder = tmp_path_factory.mktemp("cart") / "bag"
    return folder, _record(folder, "cartpole_balance", ["rate=70"], periods=140)
