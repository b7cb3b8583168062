import itertools
from contextlib import closing

import pytest

from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from poise.recording.writer import LockstepRecorder
from poise.tasks.task import load_task


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Records an episode. `meddle` gets the loop and the time, and returns extra messages."""

    def record(task, *overrides, seed=1, meddle=lambda loop, t: ()):
        folder = tmp_path_factory.mktemp("run") / "bag"
        setup = Setup(load_task(task, overrides), seed)
        with Lockstep(setup) as loop, closing(LockstepRecorder(setup, folder)) as recorder:
            for period in itertools.count():
                sent = loop.step(meddle(loop, period / setup.task.rate) or ())
                for message in sent:
                    recorder.write(message)
                if any(getattr(message, "verdict", "running") != "running" for message in sent):
                    return folder

    return record
